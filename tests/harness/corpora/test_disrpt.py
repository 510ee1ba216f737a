from dataclasses import replace

import pytest

from discotune.harness.corpora import data_stats, load_corpus, make_folds, make_task
from discotune.harness.errors import InputError

from .forms import RELS_2023, RELS_2024, RELS_GUM, sample, write_rels


@pytest.mark.parametrize(
    ("layout", "header"), [(RELS_2024, None), (RELS_GUM, None), (RELS_2024, RELS_GUM)]
)
def test_typed_editions_agree_with_the_pdtb_but_for_connectives(tmp_path, pdtb, layout, header):
    def content(corpus):
        return sorted((r.doc, r.type, r.arg1, r.arg2, r.senses) for r in corpus.relations)

    write_rels(tmp_path, sample(), layout, header=header)
    corpus = load_corpus(tmp_path)
    assert content(corpus) == content(pdtb)
    assert "explicit connectives inside the units" in corpus.warnings[0]


def test_dir_changes_nothing(tmp_path):
    write_rels(tmp_path / "a", sample([2]), direction="1<2")
    write_rels(tmp_path / "b", sample([2]), direction="1>2")
    assert load_corpus(tmp_path / "a").relations == load_corpus(tmp_path / "b").relations


def test_an_edition_without_types_is_never_called_implicit_silently(tmp_path):
    for section, part in enumerate(["train", "dev", "test"]):
        write_rels(tmp_path, sample([section]), RELS_2023, part=part)
    corpus = load_corpus(tmp_path)
    assert {r.type for r in corpus.relations} == {"unknown"}
    assert any("no relation type" in warning for warning in corpus.warnings)
    [fold] = make_folds(corpus, make_task(None, corpus), "official")
    assert [r.doc for r in fold.test] == ["wsj_0207"] * 5
    assert "Scores include explicit relations" in fold.warnings[0]
    counts = data_stats(tmp_path).to_json()["splits"]["test"]
    assert counts == {"explicit": 0, "implicit": 0, "unknown": 5}


def test_masked_text_is_named(tmp_path):
    masked = [replace(row, arg1=("___ _", "__"), arg2=("__ _",)) for row in sample([2])]
    write_rels(tmp_path, masked)
    with pytest.raises(InputError, match=r"no usable relation.*5 for masked text.*Restore"):
        load_corpus(tmp_path)
    write_rels(tmp_path, masked + sample([3]))
    assert (
        "Skipped 5 relations whose text the publisher masked" in load_corpus(tmp_path).warnings[1]
    )


def test_several_corpora_are_not_merged(tmp_path):
    write_rels(tmp_path, sample([2]))
    (tmp_path / "tur.pdtb.other_dev.rels").touch()
    with pytest.raises(InputError, match=r"eng\.pdtb\.own, tur\.pdtb\.other"):
        load_corpus(tmp_path)
