"""`llm` and adapters in a study: their default spaces, and a folder that predicts."""

import gc
import shutil

import numpy as np
import pandas as pd
import pytest

from discotune.harness import predict, predictions
from discotune.harness.corpora import load_corpus
from discotune.harness.study.rows import make_rows
from discotune.harness.study.study_file import Overrides, load_study
from discotune.models import ModelError
from discotune.search_spaces import SpecError
from tests.harness.helpers import simulate
from tests.models.small import DATA
from tests.models.tiny_encoders import tiny_decoder


def rows_of(**models):
    return make_rows(load_study({"data": "demo", "models": models}, Overrides()))


def rate(row):
    return row.fixed["lr"], row.space["lr"].low, row.space["lr"].high


def test_the_learning_rate_suits_the_rank_unless_the_study_sets_it():
    ranks = {"lora_rank": {"sweep": [0, 8]}}
    rows = rows_of(transformer=ranks, llm=ranks)
    assert list(map(rate, rows)) == [(2e-5, 5e-6, 2e-4), (2e-4, 5e-5, 2e-3)] * 2
    assert list(map(rate, rows_of(transformer={}, llm={}))) == list(map(rate, rows[:2]))
    (own,) = rows_of(transformer={"lora_rank": 8, "lr": 0.01})
    assert (own.fixed["lr"], "lr" in own.space) == (0.01, False)


def test_a_row_without_search_or_epochs_is_not_marked_as_selected_on_dev():
    prompted = {"model": "llm", "max_epochs": 0, "prompt": "plain"}
    explicit = {"model": "linear", "domain": "explicit", "c": 1, "max_ngram": 1, "min_count": 1}
    rows = rows_of(
        fixed=prompted | {"calibrate": True},
        searched=prompted,
        untuned=explicit | {"balanced": True},
        tuned=explicit,
        stopped={"model": "source-only", "lr": 1e-3, "batch_size": 8},
    )
    assert [row.info().selected_on_target for row in rows] == [False, True, False, True, True]
    # Its dev scores are still on explicit relations, which `predict` must know.
    (row,) = rows_of(untuned=explicit | {"balanced": True, "selection": "source-dev"})
    assert row.info().selection == "source-dev"


def test_an_untrained_row_searches_no_learning_rate():
    untrained, tuned = rows_of(llm={"max_epochs": {"sweep": [0, 2]}})
    assert (set(untrained.space), set(tuned.space)) == ({"prompt", "calibrate"}, {"prompt", "lr"})


@pytest.fixture
def study(tmp_path):
    parts = {"train": DATA.train[:30], "dev": DATA.dev[:9], "test": DATA.dev[9:18]}
    lines = [
        f"{r.arg1} walrus {r.id},{r.arg2},{r.senses[0]},{split}"
        for split, relations in parts.items()
        for r in relations
    ]
    (tmp_path / "pairs.csv").write_text("\n".join(["arg1,arg2,label,split", *lines]))
    return {
        "data": str(tmp_path / "pairs.csv"),
        "search": {"trials": 1, "repeats": 1},
        "seeds": 1,
        "shared": {"encoder": tiny_decoder(), "max_epochs": 1},
    }


def test_an_unknown_field_in_any_searched_prompt_is_refused(study, tmp_path):
    prompts = {"choices": ["plain", "{arg1} {arg2} {sense}"]}
    with pytest.raises(SpecError, match=r"unknown field \{sense\}"):
        simulate(study | {"models": {"llm": {"prompt": prompts}}}, tmp_path / "study")


def test_a_folder_without_text_or_backbone_predicts(study, tmp_path):
    models = {
        "zero": {"model": "llm", "max_epochs": 0},
        "few": {"model": "llm", "shots": 2, "prompt": "plain"},
        "transformer": {"lora_rank": 2},  # the same folder, read as an encoder
    }
    folder = tmp_path / "study"
    simulate(study | {"models": models}, folder)
    assert not [f for f in folder.rglob("*") if f.is_file() and b"walrus" in f.read_bytes()]
    gc.collect()
    for name in models:
        frame = predict(folder, [("rain", "music")], model=name)
        assert frame.filter(like="p:").to_numpy().sum() == pytest.approx(1)
    (tmp_path / "pairs.csv").unlink()
    with pytest.raises(ModelError, match="Restore the corpus"):
        predict(folder, [("rain", "music")], model="few")


@pytest.mark.parametrize(
    "row",
    [
        {"model": "llm", "lr": 0.02, "context": 4, "train_on": "all"},
        {"model": "llm", "max_epochs": 0, "shots": 3, "calibrate": True, "train_on": ["b"]},
        {"model": "transformer", "lora_rank": 2, "lr": 0.02, "context": 4},
    ],
    ids=["adapter", "few-shot", "encoder"],
)
def test_predict_repeats_the_test_probabilities_with_a_moved_backbone(study, tmp_path, row):
    table = pd.read_csv(study["data"]).assign(context_before=lambda t: t.arg2[::-1].tolist())
    table.to_csv(tmp_path / "a.csv", index=False)
    other = table.assign(arg1=table.arg1.str[::-1], arg2=table.arg2.str[::-1])
    other.to_csv(tmp_path / "b.csv", index=False)
    first, moved = shutil.copytree(tiny_decoder(), tmp_path / "first"), tmp_path / "moved"
    study["shared"]["encoder"], study["search"]["default_spaces"] = str(first), False
    study |= {"data": {name: str(tmp_path / f"{name}.csv") for name in "ab"}}
    simulate(study | {"models": {"row": row}, "settings": ["a:official"]}, tmp_path / "study")
    stored = predictions(tmp_path / "study")
    by_id = {r.id: r for r in load_corpus(tmp_path / "a.csv").relations}
    pairs = [(r.arg1, r.arg2, r.extra) for r in map(by_id.get, stored.id)]
    first.rename(moved)
    gc.collect()
    with pytest.raises(ModelError, match=r"is missing.*--encoder"):
        predict(tmp_path / "study", pairs)
    found = predict(tmp_path / "study", pairs, encoder=moved).filter(like="p:")
    np.testing.assert_allclose(found, pd.DataFrame(list(stored.probabilities)), atol=2e-5)
    assert found.std().max() > 1e-3
