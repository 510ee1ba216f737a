"""The schedule's logic under chosen orders of events. tests/harness/cluster runs it on Ray."""

import json
import pickle
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given, settings, strategies as st

from discotune.harness import compare, export_relations, predict, predictions, status
from discotune.harness.corpora import load_corpus
from discotune.harness.ledger.snapshot import Snapshot
from discotune.harness.search.jobs import execute

from ..helpers import essence, open_schedule, plan_of, read_log, simulate, toy, toy_study
from ..toys import height


def rich_study(corpus, **search):
    common = {"max_epochs": 3, "noise": 0.2}
    models = {"bowl": toy(**common), "tower": toy("Tower", **common), "majority": None}
    options = {"trials": 11, "pruner": "asha", "startup_trials": 4, "lag": 3, **search}
    return toy_study(corpus, models, **options)


@pytest.fixture(scope="module")
def undisturbed(toy_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    simulate(rich_study(toy_data), folder)
    assert {trial["state"] for trial in status(folder)["trials"]} == {"complete", "pruned"}
    return essence(folder), compare(folder).render("json")


@settings(max_examples=4)
@given(
    crashes=st.lists(st.tuples(st.integers(1, 8), st.integers(0, 15)), max_size=3),
    slots=st.integers(1, 8),
    order=st.integers(0, 99),
    cache_gb=st.sampled_from([0, 1]),
)
def test_slots_order_crashes_and_the_cache_change_nothing(
    toy_data, tmp_path_factory, undisturbed, crashes, slots, order, cache_gb
):
    folder = tmp_path_factory.mktemp("disturbed")
    study = rich_study(toy_data) | {"resources": {"cache_gb": cache_gb}}
    for width, jobs in crashes:
        simulate(study, folder, slots=width, order=order, stop_after=jobs)
    simulate(study, folder, slots=slots, order=order)
    assert (essence(folder), compare(folder).render("json")) == undisturbed


@pytest.mark.slow
def test_growing_a_study_ends_where_the_large_one_does(toy_data, tmp_path, undisturbed):
    study = rich_study(toy_data)
    simulate(study, tmp_path, trials=1, seeds=1, models=["bowl"])
    before = status(tmp_path)
    simulate(study, tmp_path, slots=3)
    after = status(tmp_path)
    assert essence(tmp_path) == undisturbed[0]
    assert {trial["starts"] for trial in after["trials"]} == {1}
    assert before["searches"][0]["winner"] != after["searches"][0]["winner"]
    assert simulate(study, tmp_path) == []


def test_more_seeds_add_only_those_seeds(toy_data, tmp_path):
    simulate(toy_study(toy_data), tmp_path)
    jobs = simulate(toy_study(toy_data), tmp_path, seeds=4)
    assert [(job.kind, job.recipes[0].seed) for job in jobs] == [("run", 2), ("run", 3)]


def test_the_best_completed_trial_wins_and_is_tested_on_fresh_seeds(toy_data, tmp_path):
    jobs = simulate(toy_study(toy_data, trials=10), tmp_path)
    state = status(tmp_path)
    for trial in state["trials"]:
        assert trial["value"] == pytest.approx(height(**trial["params"]), abs=0.003)
    best = max(state["trials"], key=lambda trial: trial["value"])
    assert {run["trial"] for run in state["runs"]} == {best["number"]}
    seeds = {kind: {j.recipes[0].seed for j in jobs if j.kind == kind} for kind in ("trial", "run")}
    assert seeds["run"] == {0, 1}
    assert seeds["run"].isdisjoint(seeds["trial"])
    frame = predictions(tmp_path)
    assert len(frame) == 400
    assert (frame.gold == frame.predicted).mean() == pytest.approx(best["value"])


def test_no_test_text_reaches_a_trial(toy_data, tmp_path):
    study = toy_study(toy_data, {"tower": toy("Tower")}, trials=2)
    jobs = simulate(study, tmp_path)
    assert b"7 test" not in pickle.dumps(plan_of(study).data("official", 0))
    assert {job.kind for job in jobs if b"7 test" in pickle.dumps(job)} == {"run"}


def test_a_trial_can_average_seeds(toy_data, tmp_path):
    log = tmp_path / "log"
    models = {"bowl": toy(noise=0.5, log=str(log))}
    simulate(toy_study(toy_data, models, trials=1, seeds_per_trial=3), tmp_path)
    lucks = [line["luck"] for line in read_log(log)[:3]]
    expected = sum(height(0.5, 0.5) * (1 - 0.5 * luck) for luck in lucks) / 3
    assert len(set(lucks)) == 3
    assert status(tmp_path)["trials"][0]["value"] == pytest.approx(expected, abs=0.003)


def test_a_shared_stage_is_trained_once_also_when_trials_start_together(toy_data, tmp_path):
    log = tmp_path / "log"
    tower = toy("Tower", x=0.6, log=str(log), noise=0.3)
    simulate(toy_study(toy_data, {"a": tower, "b": tower | {"depth": 2}}), tmp_path, slots=8)
    # One for the tuning seed and one for each final seed.
    assert Counter(line["model"] for line in read_log(log)) == {"Ground": 3, "Tower": 16}
    assert "paired" in compare(tmp_path).comparisons.test[0]


def test_a_staged_search_tunes_the_second_stage_on_the_first_ones_winner(toy_data, tmp_path):
    study = toy_study(toy_data, {"tower": toy("Tower")}, trials=9, pretrain_trials=5)
    simulate(study, tmp_path, slots=3, stop_after=12)
    simulate(study, tmp_path, slots=2)
    state = status(tmp_path)
    first, second = state["trials"][:5], state["trials"][5:]
    assert all(t["pretraining"] and list(t["params"]) == ["x"] for t in first)
    best = min((t["params"]["x"] for t in first), key=lambda x: abs(x - 0.7))
    assert [(t["pretraining"], t["params"]["x"]) for t in second] == [(False, best)] * 4
    assert second[0]["params"]["y"] == 0.5
    assert state["searches"][0]["winner"] >= 5


@pytest.mark.parametrize("kind", ["Bowl", "Tower"])
@pytest.mark.parametrize(
    ("fault", "state", "cause"),
    [
        ("raise", "failed", "RuntimeError: a planted fault"),
        ("nan", "diverged", "loss"),
        ("memory", "failed", "larger gpus_per_trial"),
    ],
)
def test_a_fault_is_recorded_and_never_wins(toy_data, tmp_path, kind, fault, state, cause):
    models = {"m": toy(kind, fault=fault, faulty_above=0.55)}
    simulate(toy_study(toy_data, models, trials=12), tmp_path, slots=3)
    found = status(tmp_path)
    faulty = [trial for trial in found["trials"] if trial["params"]["x"] > 0.55]
    assert faulty
    assert all((t["state"], t["value"]) == (state, None) and cause in t["error"] for t in faulty)
    assert found["trials"][found["searches"][0]["winner"]]["state"] == "complete"
    assert [run["state"] for run in found["runs"]] == ["complete"] * 2


@pytest.mark.parametrize("kind", ["Bowl", "Tower"])
def test_a_model_whose_first_trials_fail_is_stopped_and_others_go_on(toy_data, tmp_path, kind):
    models = {"good": toy(), "bad": toy(kind, fault="raise", x=0.5)}
    simulate(toy_study(toy_data, models, trials=20), tmp_path)
    state = status(tmp_path)
    assert Counter(trial["model"] for trial in state["trials"]) == {"good": 20, "bad": 4}
    assert state["state"] == "finished"
    assert any("bad" in warning for warning in compare(tmp_path).warnings)
    models["bad"]["fault"] = ""
    simulate(toy_study(toy_data, models, trials=20), tmp_path)
    assert [run["state"] for run in status(tmp_path)["runs"]] == ["complete"] * 4


def test_a_time_budget_ends_the_search_and_can_grow(toy_data, tmp_path):
    def spent(minutes):
        study = toy_study(toy_data, {"bowl": toy(seconds=0.02)}, trials=None, minutes=minutes)
        simulate(study, tmp_path)
        return [trial["seconds"] for trial in status(tmp_path)["trials"]]

    for minutes in (0.002, 0.006):
        seconds = spent(minutes)
        assert sum(seconds[:-1]) < 60 * minutes <= sum(seconds)


def test_of_equally_advanced_searches_the_slowest_goes_first(toy_data, tmp_path):
    study = toy_study(
        toy_data, dict.fromkeys(["quick", "slow", "middle"], toy()), trials=1, seeds=1
    )
    seconds, order = {"quick": 1, "slow": 9, "middle": 5}, []
    with open_schedule(plan_of(study), tmp_path) as schedule:
        while item := schedule.next():
            order.append(item.config["model"])
            outcome = execute(item.current, item.data, item.cached, "cpu")
            schedule.finish(item, replace(outcome, seconds=seconds[order[-1]]))
    assert order == ["quick", "slow", "middle", "slow", "middle", "quick"]


def test_filling_slots_waits_for_no_result(toy_data, tmp_path):
    study = toy_study(toy_data, trials=12, pruner="asha", lag=2)
    for reproducible, running in ((True, 4), (False, 8)):
        folder = tmp_path / str(reproducible)
        simulate(study, folder, slots=8, stop_after=0, reproducible=reproducible)
        assert len(status(folder)["trials"]) == running


@pytest.mark.parametrize(("tune", "searches"), [("per-fold", 10), ("once", 1)])
def test_cross_validation_is_tuned_on_each_fold_or_flagged(toy_data, tmp_path, tune, searches):
    simulate(toy_study(toy_data, trials=2, seeds=1, tune=tune), tmp_path, settings=["cv"])
    state = status(tmp_path)
    assert (len(state["searches"]), len(state["trials"])) == (searches, 2 * searches)
    assert [run["fold"] for run in state["runs"]] == list(range(10))
    assert predictions(tmp_path).id.is_unique
    assert any("once" in warning for warning in compare(tmp_path).warnings) == (tune == "once")


def test_tasks_in_flight_keep_their_stages_however_small_the_cache(toy_data, tmp_path):
    study = toy_study(
        toy_data, {"tower": toy("Tower")}, seeds_per_trial=2, resources={"cache_gb": 0}
    )
    assert len(simulate(study, tmp_path, slots=4, order=None, stop_after=99)) == 6 * 3 + 2 * 2
    assert list((tmp_path / "cache").iterdir()) == []


def test_with_a_vector_file_a_setting_does_not_depend_on_the_others(tmp_path):
    words = sorted({w for r in load_corpus("demo").relations for w in f"{r.arg1} {r.arg2}".split()})
    corpus = tmp_path / "corpus.jsonl"
    extra = {"id": "x", "doc": "synthetic_2399", "type": "implicit", "senses": ["Temporal"]}
    rare = json.dumps(extra | {"arg1": "rare", "arg2": "rare"})  # trained on by ji-adapt alone
    corpus.write_text("\n".join([*export_relations("demo"), rare]))
    lines = [f"{word} {i % 7} {i % 3}" for i, word in enumerate(words[::2])] + ["rare 900 900"]
    (tmp_path / "v.txt").write_text("\n".join(lines) + "\n")
    small = {"vectors": str(tmp_path / "v.txt"), "embedding_dim": 2, "hidden_size": 2}
    study = toy_study(corpus, {"implicit-only": small | {"max_epochs": 1}}, trials=1, seeds=1)

    def curves(folder, *settings):
        simulate(study, tmp_path / folder, settings=settings)
        return [run["curve"] for run in Snapshot(tmp_path / folder).runs]

    alone = curves("grown", "ji")
    assert curves("grown", "ji", "ji-adapt") == curves("whole", "ji", "ji-adapt")
    assert curves("whole", "ji")[:1] == alone


def test_labels_that_look_alike_are_reported_as_they_are(tmp_path):
    rows = [f"a {n},b,{['01', '1.0'][n % 2]}" for n in range(100)]
    (tmp_path / "own.csv").write_text("\n".join(["arg1,arg2,label", *rows]))
    simulate(toy_study(tmp_path / "own.csv", {"majority": None}), tmp_path)
    report = compare(tmp_path)
    assert report.complete
    assert any("no doc column" in warning for warning in report.warnings)


def test_a_lost_job_is_given_out_three_times_and_then_fails(toy_data, tmp_path):
    with open_schedule(plan_of(toy_study(toy_data)), tmp_path) as schedule:
        lost = []
        for _ in range(4):
            lost.append(schedule.next())
            schedule.retry(lost[-1], "the node went away")
    assert [item.key for item in lost] == [0, 0, 0, 1]
    first = status(tmp_path)["trials"][0]
    assert (first["state"], first["error"].endswith("the node went away")) == ("failed", True)


@pytest.mark.parametrize("slots", [1, 3])
def test_a_built_in_model_without_randomness_is_trained_once_for_all_seeds(tmp_path, slots):
    models = {"majority": None, "share": {"model": "linear", "labelled_fraction": 0.1}}
    study = {"data": "demo", "settings": ["ji"], "search": {"trials": 1}, "seeds": 3}
    jobs = simulate(study | {"models": models}, tmp_path, slots=slots, repeats=1)
    trained = [job.recipes[0].model.name for job in jobs if job.kind == "run"]
    assert sorted(trained) == ["linear"] * 3 + ["majority"]
    runs = predictions(tmp_path).groupby(["model", "seed"]).predicted.agg(tuple)
    assert (len(runs["majority"]), runs["majority"].nunique(), runs["share"].nunique()) == (3, 1, 3)
    assert len(predict(tmp_path, [("a", "b")], model="majority")) == 1
    assert simulate(study | {"models": models}, tmp_path) == []
