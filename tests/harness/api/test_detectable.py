"""What a dry run says that a study could detect, and what a further look costs."""

import json
import random
import re

import pytest
from scipy import stats

from discotune.harness import compare, run

from ..cli.conftest import cli  # noqa: F401
from ..helpers import simulate, toy, write_study

MODELS = {"a": toy(noise=0.3), "b": toy(noise=0.3, depth=2)}


def corpus(path, test=30, rest=30, size=6):
    """A table with so many test documents, and `rest` each for train and dev."""
    rng, lines = random.Random(path.name), ["doc,arg1,arg2,label,split"]
    for split, documents in (("train", rest), ("dev", rest), ("test", test)):
        for n in range(documents * size):
            label = "ab"[n % 2]
            lines.append(f"{split}_{n % documents:04},{label},{n} {rng.random()},{label},{split}")
    path.write_text("\n".join(lines))
    return str(path)


def study(data, **keys):
    return {"data": data, "metric": "accuracy", "search": {"trials": 1}, "models": MODELS} | keys


def plan(folder, source, **options):
    return run(source, out=folder / "out", dry_run=True, **options).plan


def test_json_is_all_that_stdout_has(cli, tmp_path):  # noqa: F811
    (tmp_path / "loud.py").write_text("print('imported')\nfrom tests.harness.toys import Bowl\n")
    models = {"a": toy(), "b": {"model": "loud.py:Bowl"}}
    write_study(tmp_path / "s.yaml", study(corpus(tmp_path / "c.csv"), models=models))
    result = cli("run", "s.yaml", "--dry-run", "--json")
    found = json.loads(result.out)
    assert list(found) == ["minutes", "detectable"]
    assert 0 < found["minutes"][0] < found["minutes"][1] < 5
    assert 3 < found["detectable"][0] < found["detectable"][1] < 30
    assert "imported" in result.err
    assert cli("run", "s.yaml", "--json").code == 2


@pytest.mark.slow
def test_a_small_test_set_needs_folds_or_more_data(tmp_path):
    tiny = plan(tmp_path, study(corpus(tmp_path / "tiny.csv", test=4)))
    assert tiny.detectable is None
    assert "too small for a verdict: 4 documents.\nCross-validation" in str(tiny)
    hopeless = plan(tmp_path, study(corpus(tmp_path / "few.csv", test=3, rest=3)))
    assert "Only more test documents would make a verdict possible" in str(hopeless)
    small = study(corpus(tmp_path / "small.csv", test=8, rest=90))
    fixed, folds = plan(tmp_path, small), plan(tmp_path, small, settings=["cv"])
    assert "Cross-validation (--settings cv) would narrow it most" in str(fixed)
    assert folds.detectable[1] < 0.6 * fixed.detectable[1]
    assert "One final run cannot" in str(plan(tmp_path, small, repeats=1, seeds=1))


def test_several_corpora_and_one_model(tmp_path):
    data = {name: corpus(tmp_path / f"{name}.csv") for name in "xy"}
    found = plan(tmp_path, study(data, models={"a": toy()}))
    ranges = re.findall(r"^    (.+): ([\d.]+) to ([\d.]+) points", str(found), re.M)
    assert [name for name, *_ in ranges] == ["x:official", "y:official", "the mean over 2 corpora"]
    assert found.detectable == (float(ranges[2][1]), float(ranges[0][2]))
    assert "against a model with the same budget" in str(found)


def test_a_distance_is_in_its_own_unit(tmp_path):
    rows = (f"d{n % 40},x{n},y{n},a:0.{n % 9 + 1}; b:0.{9 - n % 9}" for n in range(400))
    (tmp_path / "c.csv").write_text("\n".join(["doc,arg1,arg2,label", *rows]))
    found = plan(
        tmp_path, study(str(tmp_path / "c.csv"), metric="js_distance", models=["majority"])
    )
    assert 0.005 < found.detectable[0] < found.detectable[1] < 0.2
    assert "points" not in str(found)


@pytest.mark.slow
def test_a_folder_gives_its_variances_and_the_cost_of_a_look(tmp_path, caplog):
    source, out = study(corpus(tmp_path / "c.csv")), tmp_path / "out"
    simulate(source, out)
    row, same = compare(out).comparisons.iloc[0], plan(tmp_path, source)
    assert same.detectable == pytest.approx([100 * row.detectable] * 2, abs=0.1)
    assert "by the variances in this folder." in str(same)
    assert "look" not in caplog.text

    assert plan(tmp_path, source, repeats=12).detectable[0] < same.detectable[0]
    cost = stats.norm.ppf([1 - 0.05 / 4, 0.8]).sum() / stats.norm.ppf([0.975, 0.8]).sum() - 1
    assert f"below 0.05/2, and a difference must be at least {cost:.0%} larger" in caplog.text
    assert compare(out).comparisons.looks[0] == 1
    caplog.clear()
    added = plan(tmp_path, source | {"models": MODELS | {"majority": None}})
    assert "for 1 of 2 comparisons" in str(added)
    assert "look" not in caplog.text
    simulate(source, out, repeats=4)
    plan(tmp_path, source, repeats=5)
    assert "so it is look 3" in caplog.text


@pytest.mark.slow
def test_a_third_corpus_is_a_look_at_the_overall_verdict(tmp_path, caplog):
    data = {name: corpus(tmp_path / f"{name}.csv", test=8, rest=4) for name in "xyz"}
    source = study(data, seeds=1, search={"trials": 1, "repeats": 2})
    simulate(source, tmp_path / "out", settings=["x:official", "y:official"])
    plan(tmp_path, source, settings=["x:official", "y:official", "x:holdout"])
    assert "look" not in caplog.text
    plan(tmp_path, source)
    assert "adds z:official after an overall verdict was shown" in caplog.text


def test_joint_rows_transfers_and_the_f1_of_one_class(tmp_path):
    data = {name: corpus(tmp_path / f"{name}.csv", test=10, rest=10) for name in "xyz"}
    settings = ["x:official", "y:cv", {"name": "over", "from": "x:official", "test_on": "z"}]
    models = {"majority": None, "joint": {"model": "majority", "train_on": ["x"]}, "a": toy()}
    source = study(data, settings=settings, models=models, task="a-vs-rest", metric="f1")
    text = str(plan(tmp_path, source))
    assert re.search(r"over: [\d.]+ to .*\n    the mean over 3 corpora: [\d.]+ to", text)
