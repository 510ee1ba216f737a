import json

import pytest

from discotune.harness import compare, status
from discotune.harness.errors import InputError

from ..helpers import plan_of, simulate, toy, toy_study


def silent(corpus, **keys):
    """A study that says nothing of its budgets."""
    return {"data": str(corpus), "metric": "accuracy", "models": {"bowl": toy()}} | keys


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, {"official": (3, 2)}),
        ({"settings": ["official", "cv"]}, {"official": (3, 2), "cv": (1, 1)}),
        ({"settings": ["cv"], "search": {"tune": "once"}}, {"cv": (3, 1)}),
        ({"settings": ["official", "cv"], "seeds": 4}, {"official": (3, 4), "cv": (1, 4)}),
        ({"search": {"repeats": 1}}, {"official": (1, 2)}),
    ],
)
def test_repeats_and_seeds_depend_on_the_setting(toy_data, keys, expected):
    searches = plan_of(silent(toy_data, **keys)).searches
    assert {s.setting: (s.budget.repeats, s.budget.seeds) for s in searches} == expected


def test_a_study_that_says_nothing_gets_verdicts_about_methods(toy_data, tmp_path):
    study = silent(toy_data, settings=["official", "cv"], models={"a": toy(), "b": toy(depth=2)})
    simulate(study, tmp_path, trials=2)
    assert list(compare(tmp_path).comparisons.scope) == ["methods", "methods"]


def test_a_folder_keeps_the_budgets_that_it_began_with(toy_data, tmp_path):
    simulate(silent(toy_data), tmp_path, trials=2, repeats=1, seeds=1)
    assert simulate(silent(toy_data), tmp_path) == []
    jobs = simulate(silent(toy_data, models={"bowl": toy(), "late": toy(depth=2)}), tmp_path)
    assert [job.kind for job in jobs] == ["trial", "trial", "run"]


def test_a_folder_keeps_its_metric_scoring_and_search_options(toy_data, tmp_path):
    study = toy_study(toy_data, trials=2, seed=7, sampler="random") | {"scoring": "first"}
    simulate(study, tmp_path)
    assert simulate({"data": study["data"], "models": study["models"]}, tmp_path) == []


def test_a_folder_keeps_its_baseline_and_margin(toy_data, tmp_path):
    def chosen(**keys):
        simulate(silent(toy_data, **keys), tmp_path, trials=1, repeats=1, seeds=1)
        report = json.loads(compare(tmp_path).render("json"))
        return report["baseline"], report["margin"]

    rows = {"a": toy(), "b": toy(depth=2)}
    assert chosen(models=rows, baseline="b", margin=2) == ("b", 0.02)
    assert chosen(models=rows) == chosen(models={"a": toy()}) == ("b", 0.02)
    assert chosen(models=rows, baseline="a", margin=None) == ("a", None)


def test_a_built_in_model_keeps_its_parameters_until_it_is_replaced(toy_data, tmp_path):
    def study(params=None, **search):
        return toy_study(toy_data, {"linear": params or {}}, trials=2, seeds=1, **search)

    simulate(study({"min_count": 1, "c": {"low": 1, "high": 2}}, default_spaces=False), tmp_path)
    jobs = simulate(study(), tmp_path, trials=3)
    assert {job.recipes[0].params["min_count"] for job in jobs} == {1}
    assert [1 <= trial["params"]["c"] <= 2 for trial in status(tmp_path)["trials"]] == [True] * 3
    jobs = simulate(study(default_spaces=False), tmp_path, replace=True)
    assert {job.recipes[0].params["min_count"] for job in jobs} == {2}


def test_a_row_never_holds_two_versions_of_a_model(toy_data, tmp_path):
    study = toy_study(toy_data, trials=1, seeds=1) | {"settings": ["official", "holdout"]}
    simulate(study, tmp_path)
    changed = study | {"models": {"bowl": toy(depth=2)}}
    simulate(changed, tmp_path, settings=["holdout"], replace=True)
    assert set(compare(tmp_path).summary.setting) == {"holdout"}


def test_turning_default_spaces_off_is_a_change_of_the_search(toy_data, tmp_path):
    def study(**search):
        return toy_study(toy_data, {"linear": {}}, trials=1, seeds=1, **search)

    simulate(study(default_spaces=True), tmp_path)
    with pytest.raises(InputError, match="the search for 'linear' differs"):
        simulate(study(default_spaces=False), tmp_path)
