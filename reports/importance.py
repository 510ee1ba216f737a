"""Which parameters mattered in a search."""

import warnings
from collections.abc import Mapping
from math import isfinite
from typing import TYPE_CHECKING, Any

from .results import Search, Trial

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution

MIN_TRIALS = 8


def scored_trials(search: Search) -> list[Trial]:
    """Pruned trials count with their last score: without them only the good would be left."""
    return [
        trial
        for trial in search.trials
        if trial.state in ("complete", "pruned")
        and not trial.pretraining
        and trial.value is not None
        and isfinite(trial.value)
    ]


def importances(search: Search) -> dict[str, float]:
    """Optuna's PED-ANOVA shares, largest first. Empty where the trials cannot tell."""
    trials = scored_trials(search)
    if len(trials) < MIN_TRIALS or len({trial.value for trial in trials}) < 2:
        return {}
    columns = {name: [trial.params.get(name) for trial in trials] for name in search.space}
    varied = {n: v for n, v in columns.items() if None not in v and len(set(map(repr, v))) > 1}
    if len(varied) < 2:
        return {}
    import optuna

    distributions = {name: _distribution(search.space[name], v) for name, v in varied.items()}
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))
        for trial in trials:
            params = {name: trial.params[name] for name in varied}
            study.add_trial(
                optuna.create_trial(value=trial.value, params=params, distributions=distributions)
            )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            # The best quarter: the default tenth of a small search is one or two trials.
            evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
            return optuna.importance.get_param_importances(study, evaluator=evaluator)
    finally:
        optuna.logging.set_verbosity(verbosity)


def _distribution(space: Mapping[str, Any], seen: list[Any]) -> "BaseDistribution":
    from optuna.distributions import CategoricalDistribution, FloatDistribution

    # The first trial is the model's default, which may lie outside the space.
    if "choices" in space:
        return CategoricalDistribution(list(dict.fromkeys([*space["choices"], *seen])))
    low, high = min(space["low"], *seen), max(space["high"], *seen)
    return FloatDistribution(low, high, log=bool(space.get("log")) and low > 0)
