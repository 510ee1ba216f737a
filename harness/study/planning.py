"""Check a study against its corpus and models, and list the searches that it asks for."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ...models.errors import ModelError
from ...search_spaces import Study
from ..corpora import Fold, Relation
from ..errors import InputError, unknown
from ..ledger.records import Budget
from ..training import Recipe, TrainData, check_data, plan_stages
from ..training.fold_data import digest_of, of_type
from ..training.stage_plan import check_context
from .budgets import budget_of
from .corpus_plan import (
    CorpusPlan,
    PlannedCorpus,
    common_metric,
    plan_corpora,
    refuse_single_domain,
    study_errors,
)
from .features import check_features
from .gpu_default import HasGpu, no_gpu, with_default_gpu
from .joint_data import JointData
from .parameter_files import ParameterFiles
from .rows import Row, make_rows
from .study_file import LoadedStudy
from .train_on import ALL, JointPlanner
from .transfers import Transfer

log = logging.getLogger("discotune")


@dataclass(frozen=True)
class PlannedSearch:
    row: Row
    setting: str  # for a row with `train_on`, the name of its `JointData`
    fold: int
    final_folds: Sequence[int]  # its own, or every fold where tuning is done once
    pretraining: Sequence[str]  # in a staged search, the parameters that are tuned first
    several_folds: bool
    budget: Budget


@dataclass(frozen=True)
class StudyPlan:
    name: str
    study: Study
    sources: CorpusPlan
    metric: str
    rows: Sequence[Row]
    files: ParameterFiles
    loaded: LoadedStudy
    warnings: Sequence[str] = ()  # of features; those of the corpora are in `sources`
    joint: Mapping[str, Sequence[JointData]] = field(default_factory=dict)  # by `Row.group`
    searches: list[PlannedSearch] = field(default_factory=list)
    _data: dict[tuple[str, int], TrainData] = field(default_factory=dict)
    _files: dict[tuple[str, int], dict[str, Any]] = field(default_factory=lambda: defaultdict(dict))

    @cached_property
    def folds(self) -> dict[str, Sequence[Fold]]:
        return {name: setting.folds for name, setting in self.sources.settings.items()}

    @cached_property
    def joint_data(self) -> dict[str, JointData]:
        return {data.name: data for own in self.joint.values() for data in own}

    def training_folds(self, setting: str) -> Sequence[Fold]:
        """Return the folds of a setting, or of the joint data with this name."""
        return self.joint_data[setting].folds if setting in self.joint_data else self.folds[setting]

    def transfers(self, setting: str, fold: int) -> list[Transfer]:
        """Return the transfers that this fold's final runs are also tested on."""
        return [item for item in self.sources.transfers if (item.source, 0) == (setting, fold)]

    def data(self, setting: str, fold: int) -> TrainData:
        if (setting, fold) not in self._data:
            parts, joint = self.training_folds(setting)[fold], self.joint_data.get(setting)
            source = joint.corpora[0] if joint else self.sources.settings[setting].source
            self._data[setting, fold] = TrainData(
                joint.labels if joint else source.task.labels,
                source.task.positive,
                parts.train,
                parts.dev,
                self._files[setting, fold],
                self.study.features,
                joint.supplied if joint else source.corpus.supplied,
                corpus_labels=joint.corpus_labels if joint else {},
            )
        return self._data[setting, fold]

    def read_files(self, row: Row, setting: str, fold: int) -> None:
        """Read the files that the row needs into the fold's `data`."""
        self.files.read(row, self.training_folds(setting)[fold].train, self._files[setting, fold])

    def tests(self, setting: str, fold: int) -> dict[str, Sequence[Relation]]:
        """Return the scored relations of the fold's test set, and then those of each transfer."""
        if setting in self.joint_data:
            return self.joint_data[setting].tests(fold)
        transfers = {item.name: item.test for item in self.transfers(setting, fold)}
        return {setting: implicit(self.folds[setting][fold].test), **transfers}

    def tested_corpora(self, setting: str, fold: int) -> dict[str, PlannedCorpus]:
        """Return the corpus of each of the `tests`."""
        if setting in self.joint_data:
            return {column.name: column.corpus for column in self.joint_data[setting].columns}
        targets = {t.name: self.sources.corpora[t.target] for t in self.transfers(setting, fold)}
        return {setting: self.sources.settings[setting].source, **targets}

    def test_labels(self, setting: str) -> dict[str, Sequence[str]]:
        """Return the labels of each test set, where they may differ from those of training."""
        columns = self.joint_data[setting].columns if setting in self.joint_data else ()
        return {column.name: column.task.labels for column in columns}

    def recipe(self, row: Row, searched: Mapping[str, Any], seed: int) -> Recipe:
        return Recipe(row.model, row.configuration(searched), seed, self.metric, self.study.scoring)


def implicit(relations: Sequence[Relation]) -> list[Relation]:
    return of_type(relations, "implicit")


def fold_digest(fold: Fold) -> str:
    return digest_of(*([r.id for r in part] for part in (fold.train, fold.dev, fold.test)))


def make_plan(loaded: LoadedStudy, has_gpu: HasGpu = no_gpu) -> StudyPlan:
    """Check a study and list its searches. Bad input is refused here, before Ray starts."""
    plan = outline(loaded)
    plan = replace(plan, rows=[with_default_gpu(row, loaded.stored, has_gpu) for row in plan.rows])
    for row in plan.rows:
        with study_errors(plan.study, "models", row.group):
            plan.searches.extend(_searches(plan, row))
    return plan


def outline(loaded: LoadedStudy) -> StudyPlan:
    """Return a plan that has the corpora, folds and rows, but no searches yet."""
    study = loaded.study
    rows = make_rows(loaded)
    for row in rows:
        _check_calls(study, row)
    names = {*loaded.written.models, *(name for row in rows for name in (row.name, row.group))}
    # A baseline that the folder supplies may be a row that only the folder still has.
    if loaded.written.baseline not in (None, *names):
        raise study.origin.error(["baseline"], unknown("model", str(study.baseline), names))
    sources = plan_corpora(study, loaded.written, loaded.stored)
    rows, joint = _with_train_on(loaded, sources, rows)
    folds = [fold for setting in sources.settings.values() for fold in setting.folds]
    folds += [fold for own in joint.values() for data in own for fold in data.folds]
    scored = [part for fold in folds for part in (fold.dev, fold.test)]
    scored += [tuple(transfer.test) for transfer in sources.transfers]
    corpora = [Path(entry.path).expanduser() for entry in study.corpora.values()]
    files = ParameterFiles(
        (relation for fold in folds for relation in fold.train),
        corpora,
        pins=loaded.stored.pins,
        scored=(relation for part in scored for relation in part),
    )
    metric, warnings = common_metric(study, sources), check_features(study, sources, rows)
    for warning in warnings:
        log.warning(warning)
    for name, own in joint.items():
        for warning in (warning for data in own for warning in data.warnings):
            log.warning(f"{name}: {warning}")
    if study.features and not any(s.needs.features for row in rows for s in row.steps()):
        log.warning("No model here asks for features, so `features` has no effect.")
    return StudyPlan(loaded.name, study, sources, metric, rows, files, loaded, warnings, joint)


def _with_train_on(
    loaded: LoadedStudy, sources: CorpusPlan, rows: list[Row]
) -> tuple[list[Row], dict[str, Sequence[JointData]]]:
    """Return the rows with their `train_on`, and the training data of each model that has one."""
    study, planner = loaded.study, None
    corpora: dict[str, Sequence[str]] = {}
    joint: dict[str, Sequence[JointData]] = {}
    for name, entry in study.models.items():
        listed = entry.options.train_on
        if listed is None or (listed == [ALL] and "" in study.corpora):  # its only corpus is all
            continue
        if "" not in study.corpora:
            planner = planner or JointPlanner(loaded, sources)
        with study_errors(study, "models", name, "train_on"):
            if planner is None:
                advice = "Name each under `data`, with a `name: corpus` line."
                raise InputError(f"unknown corpus {listed[0]!r}. {advice}")
            corpora[name] = planner.corpora(listed)
            joint[name] = planner.plan(corpora[name])
    return [replace(row, train_on=corpora.get(row.group, ())) for row in rows], joint


def _check_calls(study: Study, row: Row) -> None:
    """Refuse a model that cannot be called. If only some choices raise, their trials record it."""
    where, raised = ("models", row.group), []
    inside = {name: dimension.nearest(row.fixed[name]) for name, dimension in row.space.items()}
    tried = {
        repr(params := {**row.fixed, **inside, **one}): params
        for one in ({}, *row.single_choices())
    }
    for params in tried.values():
        try:
            row.model.check_call(params)
        except ModelError as error:
            raise study.origin.error(where, str(error)) from None
        except (Exception, SystemExit) as error:
            raised.append(f"calling it raised {type(error).__name__}: {error}")
    if len(raised) == len(tried) and not row.resources.gpus_per_trial:  # the driver may lack one
        raise study.origin.error(where, raised[0])


def _searches(plan: StudyPlan, row: Row) -> Iterator[PlannedSearch]:
    once = plan.study.search.tune == "once"
    refuse_single_domain(plan.sources, row.model.name, row.steps())
    joint = [data.name for data in plan.joint.get(row.group, ())]
    for setting in joint or plan.folds:
        folds = plan.training_folds(setting)
        indices = list(range(len(folds)))
        for index in indices:
            plan.read_files(row, setting, index)
            for params in row.variations():
                check_data(plan.recipe(row, params, 0), plan.data(setting, index))
        for source in plan.tested_corpora(setting, 0).values():
            for needs in (step.needs for step in row.steps()):
                check_context(row.model.name, needs, source.corpus.relations, source.name)
        early = _pretraining(plan, row, plan.data(setting, 0))
        columns, stored = list(plan.test_labels(setting)) or [setting], plan.loaded.stored
        transfers = any(plan.transfers(name, 0) for name in columns)
        column = next((name for name in columns if (row.name, name) in stored.budgets), columns[0])
        budget = budget_of(plan.study, stored, row.name, column, len(folds), transfers=transfers)
        for index in indices[:1] if once else indices:
            finals = indices if once else [index]
            yield PlannedSearch(row, setting, index, finals, early, len(folds) > 1, budget)


def _pretraining(plan: StudyPlan, row: Row, data: TrainData) -> list[str]:
    """Return the parameters that a staged search tunes first.

    The list is empty unless both the earlier stages and the last stage have something to tune.
    """
    if not plan.study.search.pretrain_trials:
        return []
    earlier = plan_stages(plan.recipe(row, {}, 0), data)[:-1]
    if not any(stage.seeded for stage in earlier):
        return []
    names = {name for stage in earlier for name in stage.parameters}
    for name in reversed(list(row.space)):  # a parameter's conditions are settled with it
        if name in names:
            names.update(row.space[name].when)
    early = [name for name in row.space if name in names]
    return early if len(early) < len(row.space) else []
