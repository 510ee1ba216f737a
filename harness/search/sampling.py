"""Optuna's ask and tell, arranged so that a proposal depends only on what it has been told."""

import hashlib
import itertools
import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import optuna
from optuna import samplers
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState

from ...search_spaces import Choice, Dimension, SearchOptions, Value
from ..errors import InputError
from ..ledger.records import TrialRecord

MAX_GRID = 100_000

OPTUNA_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED}

Space = Mapping[str, Dimension]


@contextmanager
def quiet_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Choice):
        return CategoricalDistribution(dimension.choices)
    if dimension.integer:
        return IntDistribution(int(dimension.low), int(dimension.high), log=dimension.log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.log)


def default_point(space: Space, fixed: Mapping[str, Value]) -> dict[str, Value]:
    """The model's defaults, moved into the space where it excludes them."""
    point: dict[str, Value] = {}
    for name, dimension in space.items():
        if dimension.applies({**fixed, **point}):
            point[name] = dimension.nearest(fixed[name])
    return point


def grid(space: Space, fixed: Mapping[str, Value], options: SearchOptions) -> list[dict[str, Any]]:
    """The default, then every other point in a seeded order, so that a cut-off grid is unbiased."""
    axes = [dimension.points(options.grid_points) for dimension in space.values()]
    if math.prod(map(len, axes)) > MAX_GRID:
        raise InputError(
            f"the grid over {', '.join(space)} has more than {MAX_GRID:,} points. "
            "Fix some parameters, lower search.grid_points or use another sampler."
        )
    points = {}
    for values in itertools.product(*axes):
        point = default_point(space, {**fixed, **dict(zip(space, values, strict=True))})
        points[_seed(options.seed, point), repr(point)] = point
    first = default_point(space, fixed)
    return [first, *(points[key] for key in sorted(points) if points[key] != first)]


class Sampler:
    """Proposes the trials of one space in order. Trial `first` is the default configuration."""

    def __init__(
        self, space: Space, fixed: Mapping[str, Value], options: SearchOptions, first: int = 0
    ) -> None:
        self._space, self._fixed, self._options, self._first = space, fixed, options, first
        exhaustive = options.sampler == "grid" or not space
        self._grid = grid(space, fixed, options) if exhaustive else None
        self._storage = optuna.storages.InMemoryStorage()
        self._ids: list[int] = []
        with quiet_optuna():
            self.study = optuna.create_study(storage=self._storage, direction="maximize")

    @property
    def size(self) -> int | None:
        """How many trials it can propose, if that is limited."""
        return None if self._grid is None else len(self._grid)

    def learns_at(self, number: int) -> bool:
        """Whether this trial's parameters depend on earlier results."""
        adaptive = self._grid is None and self._options.sampler in ("tpe", "cmaes", "gp")
        return adaptive and number - self._first >= self._options.startup_trials

    def ask(self) -> dict[str, Any]:
        index = len(self._ids)
        if index == 0 or self._grid is not None:
            given = self._grid[index] if self._grid else default_point(self._space, self._fixed)
            self.restore(given)
            return given
        trial = self._open()
        point: dict[str, Value] = {}
        with quiet_optuna():
            for name, dimension in self._space.items():
                if not dimension.applies({**self._fixed, **point}):
                    continue
                if isinstance(dimension, Choice):
                    point[name] = trial.suggest_categorical(name, dimension.choices)
                elif dimension.integer:
                    low, high = int(dimension.low), int(dimension.high)
                    point[name] = trial.suggest_int(name, low, high, log=dimension.log)
                else:
                    low_high = dimension.low, dimension.high
                    point[name] = trial.suggest_float(name, *low_high, log=dimension.log)
        return point

    def restore(self, params: Mapping[str, Any]) -> None:
        """Take the next trial's parameters as given, and end as `ask` would have."""
        # These draws leave more behind than their parameters, so they are made again: QMC counts
        # them, CMA-ES files its state, and TPE keeps the values that a condition left unused.
        conditional = any(dimension.when for dimension in self._space.values())
        kinds = ("qmc", "cmaes", "tpe") if conditional else ("qmc", "cmaes")
        stateful = self._options.sampler in kinds and self._grid is None and bool(self._ids)
        trial = self._open(sampling=stateful)
        if stateful:
            with quiet_optuna():
                _ = trial.relative_params
        for name in filter(params.__contains__, self._space):
            shape = distribution(self._space[name])
            self._storage.set_trial_param(
                self._ids[-1], name, shape.to_internal_repr(params[name]), shape
            )

    def tell(self, trial: TrialRecord) -> None:
        trial_id = self._ids[trial.number - self._first]
        state = OPTUNA_STATES.get(trial.state, TrialState.FAIL)
        if state == TrialState.PRUNED:  # TPE ranks these by how far they got, then by this value
            assert trial.value is not None
            self._storage.set_trial_intermediate_value(trial_id, len(trial.scores), trial.value)
        values = None if trial.value is None else [trial.value]
        self._storage.set_trial_state_values(trial_id, state, values)

    def _open(self, *, sampling: bool = True) -> optuna.Trial:
        number = self._first + len(self._ids)
        with quiet_optuna():
            independent = _PerParameterRandom(self._options.seed, number)
            self.study.sampler = self._sampler(number, independent) if sampling else independent
            trial = self.study.ask()
        self._ids.append(trial._trial_id)
        return trial

    def _sampler(self, number: int, independent: samplers.BaseSampler) -> samplers.BaseSampler:
        """A new sampler with its own seed for each trial, so none carries hidden state."""
        kind, seed = self._options.sampler, _seed(self._options.seed, number)
        rest: dict[str, Any] = {
            "independent_sampler": independent,
            "warn_independent_sampling": False,
        }
        if kind == "qmc":
            return _WholeSpaceQMC(self._space, seed=self._options.seed, scramble=True, **rest)
        if not self.learns_at(number):
            return independent
        if kind == "cmaes":
            return samplers.CmaEsSampler(seed=seed, consider_pruned_trials=True, **rest)
        if kind == "gp":
            return samplers.GPSampler(seed=seed, n_startup_trials=2, **rest)
        return samplers.TPESampler(seed=seed, n_startup_trials=2)


class _WholeSpaceQMC(samplers.QMCSampler):
    """Optuna infers the space from trials, and starts afresh when a condition adds to it."""

    def __init__(self, space: Space, **options: Any) -> None:
        super().__init__(**options)
        self._whole = {name: distribution(dimension) for name, dimension in space.items()}

    def infer_relative_search_space(
        self, study: optuna.Study, trial: optuna.trial.FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return self._whole


class _PerParameterRandom(samplers.RandomSampler):
    """Seeds each draw by trial and parameter name.

    Models with a parameter in common then try the same values of it. That takes luck out of the
    comparison, and lets ablations share their pre-training.
    """

    def __init__(self, seed: int, number: int) -> None:
        super().__init__(seed=0)
        self._key = seed, number

    def sample_independent(
        self,
        study: optuna.Study,
        trial: optuna.trial.FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        draw = samplers.RandomSampler(seed=_seed(*self._key, param_name))
        return draw.sample_independent(study, trial, param_name, param_distribution)


def _seed(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:4], "big")
