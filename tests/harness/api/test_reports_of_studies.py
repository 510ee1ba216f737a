"""What a report learns from a study's folder, and what it gives back to `run`."""

import json
import shlex

import pandas as pd
import pytest
from typer.testing import CliRunner

from discotune.harness import compare, predictions, status
from discotune.harness.cli import app
from discotune.harness.study.set_option import read_changes

from ..helpers import simulate, toy, toy_corpus, toy_study


def command(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def two(toy_data, tmp_path):
    other = pd.read_csv(toy_corpus(tmp_path / "other.csv", " again"))
    other = other.assign(doc="o" + other.doc, genre=["news", "news", "talk", "blog"] * 150)
    other.to_csv(tmp_path / "other.csv", index=False)
    models = {"majority": None, "bowl": toy(noise=0.3), "linear": None}
    study = toy_study(toy_data, models, trials=2, repeats=2)
    return study | {"data": {"one": str(toy_data), "two": str(tmp_path / "other.csv")}}


def test_the_line_in_the_audit_widens_the_range_and_keeps_the_trials(toy_data, tmp_path):
    models = {"my bowl": toy(x={"low": 0.1, "high": 0.4, "step": 0.1}, y=0.2)}
    study = toy_study(toy_data, models, trials=4, sampler="grid")
    simulate(study, tmp_path)
    before = status(tmp_path)["trials"]
    (warning,) = (w for w in compare(tmp_path).warnings if "edge" in w)
    _, change, _, trials = shlex.split(warning.partition("ran the study: ")[2])
    simulate(study, tmp_path, changes=read_changes([change]), trials=int(trials))
    after = status(tmp_path)["trials"]
    assert after[:4] == before
    assert [trial["params"]["x"] for trial in after[4:]] == [0.5]
    assert "we widened the space of my bowl after 4 trials" in compare(tmp_path).methods


@pytest.mark.slow
def test_exported_predictions_give_the_studys_scores(two, tmp_path):
    simulate(two | {"settings": ["one:cv", "two:official"]}, tmp_path / "s")
    command("export", tmp_path / "s", "predictions", "--out", tmp_path / "p.jsonl")
    command("export", tmp_path / "s", "predictions", "--out", tmp_path / "p.csv")
    stored, written = predictions(tmp_path / "s"), pd.read_csv(tmp_path / "p.csv")
    assert set(written.repeat) == {0, 1}
    assert json.loads(written.probabilities.iloc[-1]) == stored.probabilities.iloc[-1]
    own = compare(tmp_path / "s")
    for name in ("p.jsonl", "p.csv"):
        read = compare(tmp_path / name, metric="accuracy", deterministic=["majority"])
        ours, theirs = (r.summary.set_index(["setting", "model"]) for r in (own, read))
        assert theirs["mean"].to_dict() == pytest.approx(ours["mean"].to_dict())
        assert list(read.overall.difference) == pytest.approx(list(own.overall.difference))


def test_extending_every_corpus_at_once_is_one_more_look_overall(two, tmp_path):
    two["models"].pop("linear")
    simulate(two, tmp_path / "s")
    simulate(two, tmp_path / "s", seeds=3)
    report = json.loads(command("report", tmp_path / "s", "--by", "genre", "--format", "json"))
    assert [(row["looks"], row["scope"]) for row in report["overall"]] == [(2, "methods")]
    sizes = {(row["setting"], row["value"]): row["relations"] for row in report["groups"]}
    assert sizes == {("two:official", g): n for g, n in (("blog", 50), ("news", 100), ("talk", 50))}


def test_the_methods_give_the_parts_of_a_split_of_ones_own(toy_data, tmp_path):
    parts = {"train": ["train0", "train1"], "dev": "dev0", "test": ["test0", "test1"]}
    study = toy_study(toy_data, {"majority": None}) | {"data": {"one": str(toy_data)}}
    simulate(study | {"settings": [{"name": "mine", **parts}]}, tmp_path)
    simulate(study | {"settings": ["official"]}, tmp_path)
    said = "train has train0 and train1; dev has dev0; test has test0 and test1."
    assert compare(tmp_path).methods.count(said) == 1
