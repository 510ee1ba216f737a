"""One training run in this process, without Ray."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from ...reports.metrics import DISTRIBUTION_METRICS, lower_is_better
from ...search_spaces import Origin
from ..errors import InputError, RunError
from ..study.corpus_plan import refuse_single_domain
from ..study.planning import implicit, outline
from ..study.study_file import Overrides, load_study
from ..system.threads import limited_threads
from ..training import Diverged, fit
from ..training.answers import DEV, UNANSWERED
from ..training.devices import check_device, cpu_facts, default_device, gpu_facts
from ..training.lookup import entry_from_options
from ..training.scoring import scores_by_corpus, shown_score

log = logging.getLogger("discotune")


def train(
    model: str,
    data: str | os.PathLike[str],
    *,
    task: str | None = None,
    setting: str | None = None,
    seed: int = 0,
    threads: int = 1,
    params: Mapping[str, Any] | None = None,
    metric: str | None = None,
    scoring: Literal["any", "first"] = "any",
    device: str | None = None,
    columns: Mapping[str, str] | None = None,
    relations: str | None = None,
    cut_connectives: bool | None = None,
    features: Sequence[str] = (),
    encoding: str | None = None,
) -> dict[str, Any]:
    """Train one model once, on the first fold of a setting, and score dev and test.

    With a winner's parameters, seed and number of threads, and with the study's `metric` and
    `scoring`, this repeats that final run.

    Args:
        model: A built-in name, `file.py:Class`, `file.py:function` or `script`.
        data: The path or the built-in name of a corpus.
        task: The labels to predict, such as `level2`. The default depends on the corpus.
        setting: How the corpus is split. The default depends on the corpus.
        seed: The random seed, at least 0.
        threads: The number of CPU threads.
        params: Values for the model's parameters. For `script`, this also holds the `command`,
            which runs from the current folder.
        metric: The dev metric that picks the best epoch: `accuracy`, `macro_f1`, `weighted_f1`,
            `f1`, `js_distance` or `cross_entropy`.
        scoring: `any` accepts any of a relation's senses, and `first` only its first sense.
        device: `cpu` or `cuda`. By default, a Hugging Face model takes a GPU if there is one.
        columns: A table's own column names, as in `{"arg1": "first"}`.
        relations: The types of relation that are scored, such as `implicit`.
        cut_connectives: Whether to cut explicit connectives out of the arguments.
        features: The names of further columns to offer to the model.
        encoding: The corpus's text encoding, such as `cp1252`, if it is not UTF-8.

    Returns:
        `{"dev": {"accuracy", "macro_f1"}, "test": {...}}`, with `f1` too for one class against the
        rest. `js_distance` and `cross_entropy` are added if the corpus has distributions and the
        model gives probabilities. `unanswered` counts the relations of dev and test that got no
        answer. Further keys say what was trained.
    """
    if seed < 0 or threads < 1:
        raise InputError("the seed must be at least 0, and threads at least 1.")
    check_device(device)
    entry = entry_from_options(model, params or {})
    study = {"scoring": scoring, "search": {"default_spaces": False}, "models": [model]}
    study["features"] = [features] if isinstance(features, str) else list(features)
    overrides = Overrides(
        data,
        task,
        settings=[setting] if setting else None,
        columns=columns,
        relations=relations,
        cut_connectives=cut_connectives,
        encoding=encoding,
    )
    loaded = load_study(study, overrides)
    models, origin = {model: entry}, Origin("the options given")
    plan = outline(replace(loaded, study=replace(loaded.study, models=models, origin=origin)))
    setting, planned = next(iter(plan.sources.settings.items()))
    corpus, labels, fold = planned.source.corpus, planned.source.task, planned.folds[0]
    for warning in (*corpus.warnings, *fold.warnings):
        log.warning(warning)
    metrics = ["accuracy", "macro_f1", *(["f1"] if labels.positive else [])]
    known = [*metrics, "weighted_f1", *DISTRIBUTION_METRICS]
    metrics += ["weighted_f1"] * (metric == "weighted_f1")
    if metric is not None and metric not in known:
        raise InputError(f"the metric must be one of {', '.join(known)}, not {metric!r}.")
    recipe = replace(plan.recipe(plan.rows[0], {}, seed), metric=metric or plan.metric)
    refuse_single_domain(plan.sources, recipe.model.name, plan.rows[0].steps())
    plan.read_files(plan.rows[0], setting, 0)
    device = device or default_device(plan.rows[0].has_pretrained_network)

    def log_epoch(epoch: int, value: float) -> bool:
        log.info(f"epoch {epoch}: dev {recipe.metric} {shown_score(recipe.metric, value)}")
        return True

    seen = plan.data(setting, 0)
    parts = {"dev": implicit(fold.dev), "test": implicit(fold.test)}
    pairs = {part: recipe.model.shown(own, seen, recipe.params) for part, own in parts.items()}
    tests = {"test": pairs["test"]}
    try:
        with limited_threads(threads):
            result = fit(recipe, seen, device=device, keep_going=log_epoch, tests=tests)
            found = {p: result.answers(p if p in tests else DEV, pairs[p]) for p in parts}
    except Diverged as error:
        raise RunError(f"{model} diverged: {error}") from None
    is_soft = lower_is_better(recipe.metric) or any(r.distribution for r in parts["test"])
    if is_soft and all(own.probabilities is not None for own in found.values()):
        metrics += DISTRIBUTION_METRICS
    scores = {
        part: {m: scores_by_corpus(seen, scored, found[part], m, scoring)[0] for m in metrics}
        for part, scored in parts.items()
    }
    return {
        **scores,
        "unanswered": {part: own.predicted.count(UNANSWERED) for part, own in found.items()},
        "model": model,
        "corpus": corpus.name,
        "synthetic": corpus.synthetic,
        "task": labels.name,
        "relations": labels.relations,
        "setting": setting,
        "seed": seed,
        "params": {**recipe.params, **entry.params},
        "notes": result.notes,
        "device": device,
        **(gpu_facts(recipe, seen) if device == "cuda" else cpu_facts(recipe)),
    }
