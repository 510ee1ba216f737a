import math

import pytest
from optuna.trial import TrialState
from scipy import stats

from discotune.harness.search.phase import Phase
from discotune.search_spaces import Choice, Range, SearchOptions

from ..toys import height

UNIT = Range(low=0, high=1)
FIXED = {"x": 0.5, "y": 0.5, "lr": 1e-3, "kind": "a", "depth": 2}
MIXED = {
    "kind": Choice(choices=["a", "b"]),
    "lr": Range(low=1e-5, high=1e-1, log=True),
    "x": UNIT,
    "y": UNIT,
    "depth": Range(low=1, high=4, integer=True, when={"kind": ["b"]}),
}
SAMPLERS = ["tpe", "random", "qmc", "cmaes", "gp", "grid"]


def search(space, count, recorded=(), **options):
    phase = Phase(space, FIXED, SearchOptions(**options))
    for trial in recorded:
        phase.restore(trial)
    while len(phase.trials) < count and not phase.exhausted:
        trial, _ = phase.propose()
        point = FIXED | trial.params
        trial.state, trial.value = "complete", height(point["x"], point["y"])
    return phase


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_every_sampler_starts_at_the_default_stays_in_the_space_and_resumes(sampler):
    count = 7 if sampler == "gp" else 30
    options = {"sampler": sampler, "startup_trials": 4, "lag": 2}
    trials = search(MIXED, count, **options).trials
    assert trials[0].params == {"kind": "a", "lr": 1e-3, "x": 0.5, "y": 0.5}
    assert len({repr(trial.params) for trial in trials}) == count
    for trial in trials:
        assert ("depth" in trial.params) == (trial.params["kind"] == "b")
        assert all(MIXED[name].nearest(value) == value for name, value in trial.params.items())
    assert search(MIXED, count, trials[: 2 * count // 3 + 1], **options).trials == trials
    assert search(MIXED, 4, seed=1, **options).trials != trials[:4]


def test_a_default_outside_the_space_moves_to_its_edge():
    space = {"x": Range(low=0.8, high=0.9), "kind": Choice(choices=["c", "d"])}
    assert search(space, 1).trials[0].params == {"x": 0.8, "kind": "c"}


def test_a_grid_visits_each_point_once_and_stops():
    space = {name: MIXED[name] for name in ("kind", "x", "depth")}
    trials = search(space, 100, sampler="grid", grid_points=2).trials
    assert sorted(tuple(trial.params.values()) for trial in trials) == [
        ("a", 0.0),
        ("a", 0.5),  # the default
        ("a", 1.0),
        *(("b", x, depth) for x in (0.0, 1.0) for depth in (1, 4)),
    ]


def test_an_empty_space_has_one_trial():
    assert [trial.params for trial in search({}, 10).trials] == [{}]


def test_a_log_range_is_uniform_in_the_exponent():
    trials = search({"lr": MIXED["lr"]}, 300, sampler="random").trials
    exponents = [math.log10(trial.params["lr"]) for trial in trials[1:]]
    assert stats.kstest(exponents, stats.uniform(-5, 4).cdf).pvalue > 0.01


def test_models_try_the_same_values_of_a_shared_parameter():
    alone, among = (search(space, 8).trials for space in ({"x": UNIT}, MIXED))
    assert [trial.params["x"] for trial in alone] == [trial.params["x"] for trial in among]


@pytest.mark.parametrize(
    ("sampler", "count"), [("tpe", 40), pytest.param("cmaes", 100, marks=pytest.mark.slow)]
)
def test_learning_samplers_beat_random_search_on_a_known_objective(sampler, count):
    def bests(name):
        space = {"x": UNIT, "y": UNIT}
        return [search(space, count, sampler=name, seed=seed).best().value for seed in range(15)]

    assert stats.wilcoxon(bests(sampler), bests("random"), alternative="greater").pvalue < 0.05


def test_optuna_hears_how_each_trial_ended():
    phase = Phase({"x": UNIT}, FIXED, SearchOptions(startup_trials=4, lag=1))
    for state, value in [("complete", 0.5), ("pruned", 0.9), ("diverged", None), ("failed", None)]:
        trial, _ = phase.propose()
        trial.state, trial.value, trial.scores = state, value, [0.1, 0.9]
    phase.propose()
    heard = phase.sampler.study.trials
    assert [trial.state for trial in heard[:4]] == [
        TrialState.COMPLETE,
        TrialState.PRUNED,
        TrialState.FAIL,
        TrialState.FAIL,
    ]
    assert heard[1].intermediate_values == {2: 0.9}
    assert phase.best().number == 0


def test_tpe_resumes_exactly_in_a_conditional_space():
    space = {"kind": MIXED["kind"], "x": UNIT, "y": Range(low=0, high=1, when={"kind": ["b"]})}
    for seed in range(25):
        options = {"startup_trials": 3, "seed": seed}
        trials = search(space, 12, **options).trials
        for cut in (7, 9):
            assert search(space, 12, trials[:cut], **options).trials == trials
