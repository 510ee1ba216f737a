"""How often the detectable difference that a study finds lies in the range that was forecast.

`python -m tests.reports.forecast_coverage` prints the figures in docs/reference/statistics.md.
Those of the benchmark need DISCOTUNE_CORPORA.
"""

import argparse
import runpy
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from discotune.harness.references.report_input import results_of
from discotune.reports.inputs.alignment import align
from discotune.reports.inputs.sources import combine
from discotune.reports.significance import Pair, Undefined, default_test
from discotune.reports.significance.mean_difference import SettingDifference, mean_difference
from discotune.reports.statistics.forecast import Design, Measured, forecast, likely_range
from discotune.reports.statistics.variance_priors import PlannedRuns

from .simulation import NULLS
from .worlds import POINT, World, draw_pair

METRICS = {"level1": "macro_f1", "level2": "accuracy"}


def design_of(pair, earlier=None):
    """What a dry run knows of the pair: its test sets and budgets, and any earlier results."""
    known = {}
    if earlier:
        variance = earlier.outcome(default_test(earlier)).variance
        known[pair.model.name, pair.baseline.name] = Measured(planned(earlier), variance)
    return Design(replace(pair.setting, models={}), pair.metric, [planned(pair)], known)


def planned(pair):
    return tuple(map(PlannedRuns.of, pair.sides))


def found(pairs):
    """The detectable difference of one pair, or of the mean over several."""
    outcomes = [pair.outcome(default_test(pair)) for pair in pairs]
    if len(pairs) == 1:
        return outcomes[0].detectable
    each = [
        SettingDifference(pair, outcome.difference, outcome.variance, (str(i), str(i)), True)
        for i, (pair, outcome) in enumerate(zip(pairs, outcomes, strict=True))
    ]
    return mean_difference(each).detectable


def coverage(cases):
    """The share of (range, value) cases that are covered, and the median of high over low."""
    low, high, value = np.transpose([(*ends, value) for ends, value in cases])
    return float(np.mean((low <= value) & (value <= high))), float(np.median(high / low))


def draw_world(rng):
    """A study of one of many sizes and designs, with quiet or noisy models."""
    folds, repeats = [(1, 3), (1, 3), (1, 5), (5, 1), (10, 1)][rng.integers(5)]
    relations = int(np.exp(rng.uniform(np.log(200), np.log(2000 if folds == 1 else 600))))
    return repeats, World(
        relations=relations,
        documents=int(rng.integers(12, 80)),
        folds=folds,
        own_seeds=folds > 1,
        seeds=2 if folds == 1 else 1,
        seed_sd=rng.uniform(0.5, 3) * POINT,
        search_sd=rng.uniform(0, 3) * POINT,
        suits_document_sd=rng.uniform(0.05, 0.3),
        deterministic=rng.random() < 0.3,
        metric=str(rng.choice(["macro_f1", "accuracy"])),
    )


def simulate(studies, corpora=1, draws=300, **changes):
    rng, cases = np.random.default_rng(corpora), []
    for _ in range(studies):
        repeats, world = draw_world(rng)
        pairs = [draw_pair(rng, replace(world, **changes), repeats) for _ in range(corpora)]
        cases.append((likely_range(forecast([*map(design_of, pairs)], draws)), found(pairs)))
    return coverage(cases)


def simulate_known_worlds(each):
    """The worlds in which the error rates were measured, with three units."""
    rng, cases = np.random.default_rng(0), []
    # A study gives each fold its own seeds.
    for world in (world for world in NULLS.values() if world.folds == 1 or world.own_seeds):
        pairs = [draw_pair(rng, world, 3) for _ in range(each)]
        for pair in (pair for pair in pairs if design_of(pair).has_enough_documents):
            cases.append((likely_range(forecast([design_of(pair)], 300)), found([pair])))
    return coverage(cases)


def first_repeats(pair, repeats):
    """The study as it stood with fewer repeats."""
    models = {}
    for entry in pair.sides:
        n = sum(int(repeat) < repeats for repeat in entry.repeats)
        own = {key: getattr(entry, key)[:n] for key in ("seeds", "repeats", "branches")}
        own |= {key: [fold[:n] for fold in getattr(entry, key)] for key in ("predicted", "losses")}
        models[entry.name] = replace(entry, counts=entry.counts[:, :n], **own)
    return Pair(replace(pair.setting, models=models), pair.metric, *models.values())


def simulate_extension(studies, draws=300):
    """A finished study gets three times its repeats."""
    rng, cases = np.random.default_rng(0), []
    for _ in range(studies):
        repeats, world = draw_world(rng)
        pair = draw_pair(rng, world, 3 * repeats)
        design = design_of(pair, earlier=first_repeats(pair, repeats))
        cases.append((likely_range(forecast([design], draws)), found([pair])))
    return coverage(cases)


def benchmark():
    """The settings of `reference:benchmark`, by corpus and task."""
    matches = runpy.run_path(Path(__file__).parents[2] / "docs/results/inputs.py")["shipped"]
    return {
        (corpus, task): align(combine([results_of("", [match])]), metric, "any", ())[0]
        for task, metric in METRICS.items()
        for corpus, match in matches(task).items()
    }


def benchmark_cases(settings, corpora, metrics=METRICS):
    """Every pair of models on these corpora, or on their mean if there are several."""
    ranges = {}
    for task, metric in metrics.items():
        own = [settings[corpus, task] for corpus in corpora if (corpus, task) in settings]
        models = [m for m in own[0].models if all(m in s.models for s in own)] if own else []
        for a, b in combinations(models, 2):
            pairs = [Pair(s, metric, s.models[a], s.models[b]) for s in own]
            x, y = sides = planned(pairs[0])
            kind = (
                task,
                x.stage and x.stage == y.stage,
                *((s.searched, s.deterministic) for s in sides),
            )
            if kind not in ranges:
                ranges[kind] = likely_range(forecast([*map(design_of, pairs)]))
            try:
                yield ranges[kind], found(pairs)
            except Undefined:
                continue


def held_out(settings, corpus):
    """The cases of one corpus, after the priors are scaled to fit the other corpora alone."""
    others = {name for name, _ in settings} - {corpus}
    for task, metric in METRICS.items():
        cases = [c for name in others for c in benchmark_cases(settings, [name], {task: metric})]
        scale = np.median([value / np.sqrt(low * high) for (low, high), value in cases])
        for ends, value in benchmark_cases(settings, [corpus], {task: metric}):
            yield np.multiply(ends, scale), value


def show(name, result):
    print(f"{name}: {result[0]:.0%} covered, high / low {result[1]:.1f}", flush=True)


def show_benchmark(settings):
    for corpus in ("gdtb", "ted-cdb", "discogem"):
        cases = list(benchmark_cases(settings, [corpus]))
        show(f"{corpus}, {len(cases)} pairs", coverage(cases))
        show(f"{corpus}, held out", coverage(held_out(settings, corpus)))
    show("Mean over gdtb and ted-cdb", coverage(benchmark_cases(settings, ["gdtb", "ted-cdb"])))


def show_simulations(studies):
    show("One corpus", simulate(studies))
    show("Three corpora", simulate(studies // 2, corpora=3))
    show("The worlds of the error rates", simulate_known_worlds(studies // 30))
    show("More repeats, from the folder's variances", simulate_extension(studies))
    for metric in ("js_distance", "cross_entropy"):
        show(metric, simulate(studies // 2, metric=metric))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=180)
    show_simulations(parser.parse_args().studies)
    show_benchmark(benchmark())
