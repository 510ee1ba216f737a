"""How many trials of one search run at once, and that this never changes a result."""

import json
import sqlite3

import pytest

from discotune.harness import compare, status
from discotune.harness.errors import InputError
from discotune.search_spaces import SearchOptions

from ..helpers import essence, simulate, toy, toy_study
from ..simulated_cluster import run_simulated


@pytest.mark.parametrize(
    ("options", "lag"),
    [
        ({}, 4),
        ({"trials": 39}, 4),
        ({"trials": 200}, 25),
        ({"trials": 200, "lag": 4}, 4),
        ({"trials": 200, "sampler": "cmaes"}, 4),
        ({"trials": 200, "pretrain_trials": 48}, 6),
        ({"minutes": 600.0}, 4),
    ],
)
def test_the_default_lag_follows_the_budget(options, lag):
    assert SearchOptions(**options).lag == lag


@pytest.mark.parametrize(
    ("options", "at_once"),
    [
        ({"trials": 80, "startup_trials": 1}, 10),
        ({"trials": 24, "startup_trials": 15}, 15),
        ({"trials": 24, "sampler": "random"}, 24),
        ({"trials": 24, "sampler": "random", "pruner": "asha"}, 6),  # it needs three results
    ],
)
def test_a_trial_waits_only_for_results_that_it_uses(toy_data, tmp_path, options, at_once):
    outcome = run_simulated(toy_study(toy_data, **options), tmp_path, 32, lambda job: 5.0)
    assert outcome.most_at_once == at_once


@pytest.mark.slow
def test_one_slot_and_24_give_the_same_json(toy_data, tmp_path):
    common = {"max_epochs": 3, "noise": 0.2}
    models = {"bowl": toy(**common), "tower": toy("Tower", x=0.6, **common), "majority": None}
    study = toy_study(toy_data, models, trials=40, pruner="asha")
    for slots in (1, 24):
        simulate(study, tmp_path / str(slots), slots=slots, order=slots)
    one, many = (compare(tmp_path / name).render("json") for name in ("1", "24"))
    assert (one, essence(tmp_path / "1")) == (many, essence(tmp_path / "24"))
    searches = json.loads(many)["searches"]
    assert {(s["lag"], s["sampler"], s["pruner"]) for s in searches} == {(5, "tpe", "asha")}


def test_a_larger_budget_keeps_the_lag_and_that_lag_repeats_it(toy_data, tmp_path, caplog):
    def study(trials, **more):
        return toy_study(toy_data, trials=trials, startup_trials=2, seeds=1, **more)

    grown = tmp_path / "grown"
    run_simulated(study(10), grown, 2)
    with sqlite3.connect(grown / "ledger.sqlite") as db:  # as every earlier release stored it
        assert "lag" not in db.execute("SELECT definition FROM searches").fetchone()[0]
    assert run_simulated(study(48), grown, 8).most_at_once == 4
    assert "keeps search.lag: 4" in caplog.text
    run_simulated(study(48, lag=4), tmp_path / "same", 1)
    run_simulated(study(48), tmp_path / "new", 8)
    assert essence(grown) == essence(tmp_path / "same") != essence(tmp_path / "new")
    for folder, lag in ((grown, 4), (tmp_path / "new", 6)):
        [search] = json.loads(compare(folder).render("json"))["searches"]
        assert (search["lag"], search["guided_trials"]) == (lag, 48 - lag - 1)
    assert len(run_simulated(study(56), tmp_path / "new", 8).spans) in (8, 9)  # and a new winner
    with pytest.raises(InputError, match=r"search\.lag"):
        run_simulated(study(48, lag=6), grown, 8)


def test_replacing_one_model_of_a_grown_study_keeps_the_others(toy_data, tmp_path):
    run_simulated(toy_study(toy_data, {"a": toy(), "b": toy()}, trials=1), tmp_path, 1)
    changed = toy_study(toy_data, {"a": toy(), "b": toy(depth=2)}, trials=40)
    run_simulated(changed, tmp_path, 8, replace=True)
    with sqlite3.connect(tmp_path / "ledger.sqlite") as db:
        replaced = db.execute("SELECT model FROM searches WHERE standing = 'replaced'").fetchall()
    assert (replaced, len(status(tmp_path)["trials"])) == ([("b",)], 80)
