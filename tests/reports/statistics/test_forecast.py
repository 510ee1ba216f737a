"""The forecast of detectable differences, against what studies then find."""

from dataclasses import replace

import numpy as np
import pytest

from discotune.reports.statistics.forecast import forecast, likely_range
from discotune.reports.statistics.narrowing import what_would_narrow

from .. import forecast_coverage
from ..forecast_coverage import coverage, design_of, found
from ..worlds import POINT, World, draw_pair

FIXED = World(seeds=2, search_sd=POINT)
FOLDS = World(seeds=1, folds=10, own_seeds=True, relations=200, documents=16)


@pytest.mark.parametrize("simulation", ["simulate", "simulate_extension"])
def test_the_range_holds_most_simulated_studies(simulation):
    covered, ratio = getattr(forecast_coverage, simulation)(40, draws=150)
    assert covered >= 0.8
    assert ratio < 4


@pytest.mark.slow
@pytest.mark.usefixtures("corpora")
def test_the_range_holds_most_of_the_benchmarks_comparisons():
    settings = forecast_coverage.benchmark()
    for names in (["gdtb"], ["ted-cdb"], ["gdtb", "ted-cdb"]):
        covered, ratio = coverage(forecast_coverage.benchmark_cases(settings, names))
        assert covered >= 0.8
        assert ratio < 4.5


@pytest.mark.parametrize(
    ("world", "repeats"),
    [(FIXED, 3), (replace(FIXED, deterministic=True), 3), (FOLDS, 1), (FOLDS, 2)],
)
def test_a_finished_study_is_forecast_exactly(world, repeats):
    pair = draw_pair(np.random.default_rng(0), world, repeats)
    ends = likely_range(forecast([design_of(pair, earlier=pair)], 20))
    assert ends == pytest.approx([found([pair])] * 2)


@pytest.mark.parametrize(
    ("world", "expected"),
    [
        (replace(FIXED, search_sd=8 * POINT), "More repeats (--repeats 10) would narrow it most"),
        (replace(FIXED, search_sd=0, seed_sd=0, suits_document_sd=1), "Nothing would narrow it"),
    ],
)
def test_the_advice_follows_the_largest_variance(world, expected):
    pair = draw_pair(np.random.default_rng(0), world, 3)
    design = design_of(pair, earlier=pair)
    first, margin = what_would_narrow([design], [design], {}, 0.005)
    assert first.startswith(expected)
    assert margin == "No number of repeats is likely to detect the margin of 0.5 points."
