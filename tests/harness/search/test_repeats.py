"""Independent repeats of a search, the seeds of folds, and the looks that growing a study takes."""

import pytest

from discotune.harness import predictions, runs, status, train
from discotune.harness.ledger.snapshot import Snapshot

from ..helpers import TOYS, essence, simulate, toy, toy_study


@pytest.fixture
def study(toy_data):
    return toy_study(toy_data, {"bowl": toy(noise=0.3), "tower": toy("Tower", noise=0.3)}, trials=3)


def of(rows, **wanted):
    return [row for row in rows if wanted.items() <= row.items()]


@pytest.mark.slow
def test_each_repeat_and_fold_has_its_own_samples_and_seeds_which_models_share(study, tmp_path):
    simulate(study, tmp_path, repeats=2, settings=["cv"], trials=2, seeds=1)
    state = status(tmp_path)
    bowl, tower = (of(state["trials"], model=name, number=1) for name in ("bowl", "tower"))
    assert len({trial["params"]["x"] for trial in bowl}) == len(bowl) > 4
    assert [(t["params"], t["seeds"]) for t in bowl] == [(t["params"], t["seeds"]) for t in tower]
    seeds = [t["seeds"][0] for t in bowl]
    seeds += [run["training_seed"] for run in of(state["runs"], model="bowl")]
    assert len(set(seeds)) == 2 * len(bowl)
    assert (seeds[0], seeds[len(bowl)]) == (1_000_000, 0)


@pytest.mark.slow
def test_grown_or_interrupted_it_scores_as_if_run_straight_through(study, tmp_path):
    simulate(study, tmp_path / "straight", repeats=3)
    simulate(study, tmp_path / "grown")
    first = status(tmp_path / "grown")
    simulate(study, tmp_path / "grown", repeats=3, slots=3, stop_after=9)
    simulate(study, tmp_path / "grown", repeats=3, slots=2)
    assert essence(tmp_path / "grown") == essence(tmp_path / "straight")
    assert predictions(tmp_path / "grown").equals(predictions(tmp_path / "straight"))
    assert of(status(tmp_path / "grown")["runs"], repeat=0) == first["runs"]


def test_fewer_repeats_hide_none_that_has_begun(study, tmp_path):
    simulate(study, tmp_path, repeats=5, models=["bowl"], stop_after=1)
    simulate(study, tmp_path, repeats=1, models=["bowl"])
    assert [search["repeat"] for search in status(tmp_path)["searches"]] == [0, 1]
    assert status(tmp_path)["state"] == "finished"


@pytest.mark.slow
def test_a_new_repeat_gets_the_budget_that_the_others_have_spent(study, tmp_path):
    simulate(study, tmp_path, trials=4, seeds=3)
    simulate(study, tmp_path, repeats=2)
    assert {(s["trials"], s["runs"]) for s in status(tmp_path)["searches"]} == {(4, 3)}


def test_train_repeats_a_later_repeats_run_from_its_training_seed(study, toy_data, tmp_path):
    simulate(study, tmp_path, repeats=2, models=["bowl"])
    run = runs(tmp_path).iloc[-1]
    (winner,) = of(status(tmp_path)["trials"], repeat=1, number=run.trial)
    params, seed = winner["params"] | {"noise": 0.3}, int(run.training_seed)
    again = train(f"{TOYS}:Bowl", toy_data, params=params, seed=seed, metric="accuracy")
    assert again["dev"]["accuracy"] == run.dev


def test_a_look_is_counted_when_a_model_with_test_scores_grows(study, tmp_path):
    def looks(study=study, **options):
        simulate(study, tmp_path, **options)
        return [(sorted(look.shown), sorted(look.grown)) for look in Snapshot(tmp_path).looks]

    both = ["bowl", "tower"]
    assert looks(stop_after=2) == looks(trials=4) == looks() == looks(models=["majority"]) == []
    everyone = ["bowl", "majority", "tower"]
    assert looks(seeds=3, stop_after=1) == looks(seeds=3) == [(everyone, both)]
    assert looks(models=["bowl", "majority"], trials=5)[1:] == [(everyone, ["bowl"])]
    assert looks(repeats=2)[2:] == [(everyone, both)]
    changed = study | {"models": {"bowl": toy(depth=2)}}
    assert looks(changed, replace=True)[3:] == [(everyone, ["bowl"])]
