"""Models that are subclasses of `Model`: the built-in ones and the user's."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

from ...models import Model, ModelError, Trained
from ...models.registry import MODELS
from .external.dependencies import named_inputs
from .external.named_files import file_digests
from .fit_request import FinalRunCheck, FitRequest
from .fold_data import TrainData, digest_of
from .migration import former_class_digests
from .model_spec import ModelSpec, ParameterInfo, Recipe, TrialOfSize, is_built_in, model_bases
from .own_code import OwnCode
from .python_spec import PythonSpec, find_member, first_line
from .run import Run
from .stage_run import StageRun
from .stages import Step, check_class, checked, unroll
from .stale_caches import refuse_stale_caches

TIMED_SIZES = (32, 96, 288)  # training relations; the first size is only a warm-up
_LIMITS = ("low", "high", "above", "below")


class ClassSpec(ModelSpec):
    """A built-in model class."""

    runs_user_code = False

    def model_class(self) -> type[Model]:
        return _import_class(self.target)

    def resolve(self, overrides: Mapping[str, Any]) -> dict[str, Any]:
        values, declared = super().resolve(overrides), self.model_class().hyperparameters
        own = (key for key in values if key not in self.options)
        return values | {key: checked(self.name, key, declared[key], values[key]) for key in own}

    def own_steps(self, params: Mapping[str, Any]) -> list[Step]:
        return unroll(self.model_class(), {**params, **self.fixed})

    def code_of(self, model: type[Model]) -> list[Any]:
        own = self.source_digest or ""
        return [
            ("" if is_built_in(b) else own, b.__qualname__, b.version) for b in model_bases(model)
        ]

    def start(
        self, recipe: Recipe, request: FitRequest, index: int, earlier: Trained | None
    ) -> Run:
        return StageRun(recipe, request.data, index, earlier, request.device)

    def time_stages(
        self, recipe: Recipe, data: TrainData, sample: TrialOfSize
    ) -> list[tuple[float, float]]:
        timings, earlier = [], None
        shares = [min(1.0, size / len(data.train)) for size in TIMED_SIZES]
        with self.isolated():
            for index in range(len(self.steps(recipe.params))):
                for _ in range(2):  # the first time also imports and compiles
                    start = time.perf_counter()
                    run = StageRun(recipe, data, index, earlier, "cpu")
                    setup = time.perf_counter() - start
                _, small, large = map(run.time_epoch, shares)
                rate = (large - small) / (shares[2] - shares[1]) if shares[2] > shares[1] else 0.0
                # A line through two noisy points may be flat, or steeper than proportional.
                rate = min(max(rate, large / shares[2] / 4), large / shares[2])
                timings.append((setup, large + rate * (1 - shares[2])))
                earlier = run.trained()
        return timings


@dataclass(frozen=True, kw_only=True, repr=False)
class OwnClassSpec(PythonSpec, ClassSpec):
    """A model class that the user wrote."""

    runs_user_code = True

    def model_class(self) -> type[Model]:
        found: type[Model] = find_member(self.target, self.source.load())
        return found

    def ledger_digest(self) -> str:
        inputs = named_inputs(self.source)
        return digest_of(self.digest, file_digests(inputs)) if inputs else self.digest

    def try_final_run(self, check: FinalRunCheck) -> None:
        """Only look for a cache, since a class's final run trains as its trials do."""
        inputs = named_inputs(self.source)
        refuse_stale_caches(self.source, inputs, lambda: self._train_one_epoch(check.trial))

    def _train_one_epoch(self, request: FitRequest) -> None:
        recipe, earlier = Recipe(self, request.params, 0, request.metric, "any"), None
        for index in range(len(self.steps(recipe.params))):
            run = self.start(recipe, request, index, earlier)
            run.step()
            earlier = run.trained()


def describe_built_in(name: str, target: str) -> ClassSpec:
    spec = ClassSpec(name=name, target=target, **_declarations(name, _import_class(target)))
    spec.steps({})  # refuses a class that cannot be trained, such as a base class
    return spec


def describe_class(name: str, target: str, source: OwnCode) -> OwnClassSpec:
    declared = _declarations(name, find_member(target, source.load()))
    spec = OwnClassSpec(
        name=name, target=target, source=source, source_digest=source.digest, **declared
    )
    stages = [model_bases(step.model) for step in spec.steps({})]
    own = [[(b.__qualname__, b.version) for b in stage if not is_built_in(b)] for stage in stages]
    former = former_class_digests(stages, source)
    digest, has_inputs = digest_of(source.digest, own), bool(named_inputs(source))
    return replace(spec, digest=digest, former_digests=former, reads_own_files=has_inputs)


def _declarations(name: str, model: type[Model]) -> dict[str, Any]:
    """Return the fields of a spec that come from the class, or from its entry in the registry."""
    check_class(model)
    entry = MODELS.get(name)
    defaults, fixed = (entry.defaults, dict(entry.fixed)) if entry else ({}, {})
    parameters = {
        key: ParameterInfo(
            type(p.default),
            defaults.get(key, p.default),
            p.description,
            p.reader is not None,
            {limit: getattr(p, limit) for limit in _LIMITS if getattr(p, limit) is not None},
        )
        for key, p in model.hyperparameters.items()
        if key not in fixed
    }
    summary, space = entry.summary if entry else first_line(model), dict(model.space)
    return {"summary": summary, "parameters": parameters, "fixed": fixed, "space": space}


def _import_class(target: str) -> type[Model]:
    try:
        found: type[Model] = find_member(target, import_module(target.rpartition(":")[0]))
    except ModuleNotFoundError as error:
        raise ModelError(f"{target}: {error}.") from None
    return found
