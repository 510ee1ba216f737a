"""Turn each model of a study into table rows, with every name and value checked."""

import itertools
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...models.errors import ModelError
from ...reports.inputs.results import ModelInfo
from ...search_spaces import (
    Choice,
    Dimension,
    Entry,
    Origin,
    Range,
    Resources,
    SpecError,
    Study,
    Sweep,
    Value,
    default_space,
    read_entries,
)
from ...search_spaces.row_options import RENAME
from ..errors import InputError, unknown
from ..training.devices import names_pretrained_network
from ..training.lookup import describe_entry
from ..training.model_spec import ModelSpec
from ..training.stages import Step
from .adapter_defaults import adapter_defaults
from .corpus_plan import study_errors
from .encoder_defaults import takes_encoder_rates, with_encoder_rates
from .study_file import LoadedStudy
from .untyped_parameters import first_values, typed_range

MAX_ROWS_PER_MODEL = 1000
_NEVER_TUNED = {
    "selection": "its trials would be scored on different dev relations",
    "labelled_fraction": "more labels would simply win",
}

Fail = Callable[[str, str], SpecError]  # (parameter, problem) -> a located error


@dataclass(frozen=True)
class Row:
    """One model at one point of its sweep, with its fixed values and its search space."""

    name: str
    group: str
    model: ModelSpec
    sweep: Mapping[str, Value]
    fixed: Mapping[str, Value]  # every parameter; a searched one holds its default
    space: Mapping[str, Dimension]  # a conditional dimension follows those it depends on
    start_from: Sequence[Mapping[str, Value]] = ()  # of searched parameters; others take defaults
    resources: Resources = field(default_factory=Resources)
    description: str = ""
    train_on: Sequence[str] = ()  # the corpora that it learns from, if not each setting's own

    def configuration(self, searched: Mapping[str, Value]) -> dict[str, Any]:
        return self.model.resolve({**self.fixed, **searched})

    def single_choices(self) -> list[dict[str, Value]]:
        """Return `{parameter: value}` for each value of each categorical dimension."""
        choices = ((name, d.choices) for name, d in self.space.items() if isinstance(d, Choice))
        return [{name: value} for name, values in choices for value in values]

    def variations(self) -> list[dict[str, Value]]:
        """Return the fixed values, then those with one choice changed at a time.

        Together, these configurations need every file and all the data that any trial can need.
        """
        changes = [{}, *self.single_choices()]
        if isinstance(context := self.space.get("context"), Range) and self.model.declares_types:
            changes.append({"context": context.nearest(context.high)})  # 0 asks for no context
        return [{**self.fixed, **change} for change in changes]

    def steps(self) -> list[Step]:
        """Return the stages of all variations."""
        return [step for params in self.variations() for step in self.model.steps(params)]

    @property
    def has_pretrained_network(self) -> bool:
        """Whether any of its trials has a Hugging Face model."""
        return any(names_pretrained_network(step.model, step.params) for step in self.steps())

    def info(self) -> ModelInfo:
        variations = self.variations()
        rules = {self.model.selection(params) for params in variations}
        # A user's code may read dev as it likes. A built-in model needs a search or epochs for it.
        has_epochs = any(step.params.get("max_epochs") for step in self.steps())
        uses_dev = bool(self.space) or has_epochs or not self.model.is_built_in
        if rules == {"source-dev"}:
            selection = "source-dev"
        elif uses_dev:
            selection = "target-dev"
        else:
            selection = ""
        return ModelInfo(
            name=self.name,
            registered=self.model.name,
            group=self.group,
            sweep=dict(self.sweep),
            deterministic=all(map(self.model.deterministic, variations)),
            trains_on_target_labels=any(map(self.model.trains_on_target_labels, variations)),
            selection=selection,
            description=self.description,
            trained_on=list(self.train_on),
            label_share=max(step.needs.implicit for step in self.steps()),
            trains_on_explicit_labels=any(step.needs.explicit for step in self.steps()),
        )


def model_space(model: ModelSpec) -> dict[str, Entry]:
    """Return a model's default search space: the one in its class, or else the built-in one."""
    if model.space:
        return read_entries(model.space, Origin(f"the default space of {model.name}"))
    return default_space(model.name)


def make_rows(loaded: LoadedStudy) -> list[Row]:
    study = loaded.study
    paths = [Path(corpus.path).expanduser() for corpus in study.corpora.values()]
    private = [Path(os.path.normpath(path.absolute())) for path in (*paths, loaded.file) if path]
    models = {}
    for name, entry in study.models.items():
        _refuse_namesakes(study, name, re.findall(r"(?<!{){(\w+)}", str(entry.command)))
        with study_errors(study, "models", name):
            models[name] = describe_entry(entry, loaded.folder, study.shared, private)
    if set(study.models) >= set(loaded.written.models):
        known = {key for model in models.values() for key in model.parameters}
        for key in study.shared:
            if key not in known:
                raise study.origin.error(("shared", key), unknown("parameter", key, known))
    rows = [row for name, model in models.items() for row in _rows(loaded, name, model)]
    name, times = Counter(row.name for row in rows).most_common(1)[0]
    if times > 1:
        problem = f"{times} rows would be named {name!r}. Give each its own name, with `model:`."
        raise study.origin.error(["models"], problem)
    return rows


def _refuse_namesakes(study: Study, name: str, parameters: Collection[str]) -> None:
    """Refuse an option of a row if the row's model has a parameter of the same name."""
    for key in sorted(study.models[name].options.model_fields_set):
        if key in parameters and key not in study.shared:
            problem = f"this is an option of every row, so the model would not get it. {RENAME}"
            raise study.origin.error(("models", name, key), problem)


def _resources(study: Study, name: str, model: ModelSpec) -> Resources:
    resources = study.models[name].options.resources_over(study.resources)
    if resources.gpus_per_trial > 1 and model.trains_with_torch:
        raise study.origin.error(
            ("models", name),
            f"gpus_per_trial is {resources.gpus_per_trial:g}, but only a function or a script can "
            "use more than one GPU. Give this model `resources: {gpus_per_trial: 1}`.",
        )
    return resources


def _rows(loaded: LoadedStudy, name: str, model: ModelSpec) -> Iterator[Row]:
    study = loaded.study
    _refuse_namesakes(study, name, model.parameters)
    options = _resources(study, name, model), study.models[name].options.description
    own = study.models[name].params
    shared = {key: entry for key, entry in study.shared.items() if key in model.parameters}
    model = with_encoder_rates(model) if takes_encoder_rates(model, {**shared, **own}) else model
    defaults = model_space(model) if study.search.default_spaces else {}
    kept: dict[str, Value] = {}
    stored = loaded.stored.models.get(name)
    # The defaults of the user's own model are in its code, where a change is an edit.
    if stored and stored.registered == model.name and model.is_built_in:
        kept = {key: value for key, value in stored.values.items() if key in model.parameters}
        if study.search.default_spaces:
            defaults = read_entries(stored.space, Origin(f"the stored space of {name}"))

    def path(key: str) -> tuple[str, ...]:
        return ("shared", key) if key in shared and key not in own else ("models", name, key)

    def fail(key: str, problem: str) -> SpecError:
        return study.origin.error(path(key), problem)

    entries = {**defaults, **shared, **own}
    for key, entry in entries.items():
        if key not in model.parameters:
            raise fail(key, model.unknown_parameter(key))
        if isinstance(entry, Range) and not model.declares_types:
            kind = model.parameters[key].type
            entries[key] = typed_range(entry, kind, path(key) in study.whole_ranges)
    for key in sorted(model.required - entries.keys()):
        raise fail(key, "has no default. Give it a value, a range or choices.")
    entries = {key: _checked(model, key, e, loaded.folder, fail) for key, e in entries.items()}
    space = _ordered(model, entries, fail)
    sweeps = {key: entry.sweep for key, entry in entries.items() if isinstance(entry, Sweep)}
    fixed = {
        key: entry for key, entry in entries.items() if not isinstance(entry, Dimension | Sweep)
    }
    starts = [
        {key: _start(model, key, value, space, loaded.folder, fail) for key, value in start.items()}
        for start in study.models[name].start_from
    ]
    for count, values in enumerate(itertools.product(*sweeps.values()), start=1):
        if count > MAX_ROWS_PER_MODEL:
            raise fail(next(iter(sweeps)), f"sweeps make over {MAX_ROWS_PER_MODEL} rows.")
        point = dict(zip(sweeps, values, strict=True))
        with study_errors(study, "models", name):
            params = model.resolve(kept | first_values(space, model.required) | fixed | point)
        shown = {
            key: Path(str(value)).name if model.parameters[key].is_path else value
            for key, value in point.items()
        }
        suffix = ",".join(f"{key}={value}" for key, value in shown.items())
        title = f"{name}[{suffix}]" if suffix else name
        given, by_default = {**shared, **own}, study.search.default_spaces
        params, own_space = adapter_defaults(model, params, space, given, by_default)
        yield Row(title, name, model, shown, params, own_space, starts, *options)


def _start(
    model: ModelSpec, key: str, value: Any, space: Mapping[str, Dimension], folder: Path, fail: Fail
) -> Any:
    if key not in space:
        raise fail("start_from", f"{unknown('searched parameter', key, space)}")
    value = value if isinstance(value, dict) else _checked(model, key, value, folder, fail)
    if not space[key].holds(value):
        raise fail("start_from", f"{key}: {value!r} is outside what is searched. Widen the space.")
    return value


def _checked(model: ModelSpec, key: str, entry: Entry, folder: Path, fail: Fail) -> Entry:
    """Validate `entry`, and return it with its values converted as the model will read them."""
    declared = model.declares_types
    if declared and key in _NEVER_TUNED and isinstance(entry, Range | Choice):
        raise fail(key, f"cannot be tuned: {_NEVER_TUNED[key]}. Compare with {{sweep: [...]}}.")
    parameter = model.parameters[key]

    def accepted(value: Value) -> Any:
        if parameter.is_path and isinstance(value, str):
            beside = folder / Path(value).expanduser()
            value = str(beside) if value and beside.exists() else value
        try:
            return model.resolve({key: value})[key]
        except (InputError, ModelError) as error:
            raise fail(key, str(error)) from None

    if isinstance(entry, Sweep):
        return Sweep(sweep=[accepted(value) for value in entry.sweep])
    if isinstance(entry, Choice):
        return entry.model_copy(update={"choices": [accepted(value) for value in entry.choices]})
    if not isinstance(entry, Range):
        return accepted(entry)  # type: ignore[no-any-return]
    if declared and parameter.type not in (int, float):
        raise fail(key, "is not a number, so it has no range. Use {choices: [...]}.")
    integer = (declared and parameter.type is int) or entry.integer
    if integer and entry.step and not entry.step.is_integer():
        raise fail(key, f"takes whole numbers, so its step cannot be {entry.step:g}.")
    for end in (entry.low, entry.high):
        if integer and not float(end).is_integer():
            raise fail(key, f"takes whole numbers, so its range cannot end at {end:g}.")
        accepted(int(end) if integer else end)
    return entry.model_copy(update={"integer": integer})


def _ordered(model: ModelSpec, entries: Mapping[str, Entry], fail: Fail) -> dict[str, Dimension]:
    """Return the search space sorted by name, with each condition before what depends on it.

    Thus the order of the lines in the study file changes no trial.
    """
    waiting = {
        key: entry for key, entry in sorted(entries.items()) if isinstance(entry, Range | Choice)
    }
    for key, dimension in waiting.items():
        for parent, values in dimension.when.items():
            if parent not in model.parameters:
                raise fail(key, f"when: {unknown('parameter', parent, model.parameters)}")
            options = entries.get(parent)
            if isinstance(options, Choice) and not set(values) & set(options.choices):
                raise fail(key, f"when: {parent} is never one of {values}.")
    space: dict[str, Dimension] = {}
    while waiting:
        ready = [key for key, entry in waiting.items() if not entry.when.keys() & waiting.keys()]
        if not ready:
            raise fail(next(iter(waiting)), "its `when` conditions form a circle.")
        space |= {key: waiting.pop(key) for key in ready}
    return space
