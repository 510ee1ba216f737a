"""The readers on real files, against counts that were made independently of them."""

from collections import Counter

import pytest

from discotune.harness.corpora import data_stats, export_relations, load_corpus
from discotune.harness.errors import InputError


def test_gdtb(corpora, table):
    stats = data_stats(corpora / "gum", setting="official")
    data = stats.to_json()
    assert data["splits"] == {
        "train": {"explicit": 5937, "implicit": 3346},
        "dev": {"explicit": 916, "implicit": 556},
        "test": {"explicit": 932, "implicit": 571},
    }
    assert list(data["classes"]["test"]["implicit"].values()) == [22, 155, 308, 86]
    assert data["skipped"]["bad sense (under none of the four PDTB classes)"] == 6
    assert "masked" in data["warnings"][0]
    used = sum(count for part in data["splits"].values() for count in part.values())
    assert used + sum(data["skipped"].values()) + sum(data["unused"].values()) == 16293
    exported = "\n".join(export_relations(corpora / "gum" / "rst" / "gdtb" / "pdtb"))
    assert table(exported, "gdtb.jsonl").digest == data["digest"]


def test_gdtb_out_of_domain(corpora):
    data = data_stats(corpora / "gum", setting="official-ood").to_json()
    assert data["splits"]["test"] == {"explicit": 471, "implicit": 305}


def test_gdtb_as_latin_1_is_caught(corpora):
    with pytest.raises(InputError, match="offsets do not fit"):
        load_corpus(corpora / "gum", encoding="latin-1")


@pytest.mark.parametrize(("language", "counts"), [("English", (289, 194)), ("Turkish", (315, 202))])
def test_ted_mdb(corpora, language, counts):
    corpus = load_corpus(corpora / "ted-mdb" / language)
    types = Counter(r.type for r in corpus.relations)
    assert (types["explicit"], types["implicit"]) == counts
    assert len({r.doc for r in corpus.relations}) == 6
    assert not any("Offsets" in warning for warning in corpus.warnings)


def test_ted_mdb_languages_are_not_merged(corpora):
    with pytest.raises(InputError, match=r"English.*Turkish"):
        load_corpus(corpora / "ted-mdb")


def test_the_disrpt_copy_agrees_with_the_stand_off_files(corpora):
    def labels(path):
        return Counter((r.doc, r.type, r.senses[0]) for r in load_corpus(path).relations)

    assert labels(corpora / "disrpt") == labels(corpora / "ted-mdb" / "English")
