"""Try the user's functions, scripts and classes on a small sample, before the search begins."""

import json
import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from ...reports.metrics import lower_is_better
from ..corpora.corpus import CONTEXT_FEATURES
from ..errors import InputError
from ..ledger.snapshot import Snapshot
from ..study.corpus_plan import study_errors
from ..study.gpu_default import HasGpu, no_gpu
from ..study.planning import PlannedSearch, StudyPlan, make_plan
from ..study.rows import Row
from ..study.study_file import LoadedStudy
from ..system.threads import limited_threads
from ..training.external.samples import sample
from ..training.fit_request import FinalRunCheck, FitRequest
from ..training.fold_data import labelled_types
from .configurations import default_point

log = logging.getLogger("discotune")

SIZE = 100  # training relations
MAX_SECONDS = 120


def small_request(
    plan: StudyPlan, planned: PlannedSearch, size: int, change: Mapping[str, Any] | None = None
) -> FitRequest:
    """Return the search's first trial, with `change`, on a sample of about `size` relations."""
    row, minutes = planned.row, plan.study.search.trial_minutes
    first = default_point(row.space, {**row.fixed, **(row.start_from or [{}])[0]})
    recipe = plan.recipe(row, {**first, **(change or {})}, 0)
    request = recipe.request(plan.data(planned.setting, planned.fold), tests={}, quiet=True)
    data = sample(request.data, size, request.needs)
    gpu = row.resources.gpus_per_trial and torch.cuda.device_count()
    seconds = min(MAX_SECONDS, 60 * minutes) if minutes else MAX_SECONDS
    return replace(request, data=data, device="cuda" if gpu else "cpu", seconds=seconds)


def checked_plan(loaded: LoadedStudy, folder: Path, has_gpu: HasGpu = no_gpu) -> StudyPlan:
    """Return the study's plan, after trying those of the user's models that are new."""
    plan = make_plan(loaded, has_gpu)
    # Only a model without weights trains differently in a final run: it labels the test sets too.
    # A class is tried only if it names files, which may be a cache.
    own = (row for row in plan.rows if not row.model.stores_weights or row.model.reads_own_files)
    codes = {row.name: row.model.ledger_digest() for row in own}
    searches = [planned for planned in plan.searches if planned.row.name in codes]
    proven = _proven(folder) if searches else set()
    tried: set[object] = set()
    asked: set[str] = set()  # the rows whose probabilities were checked
    for planned in searches:
        row = planned.row
        settings = plan.test_labels(planned.setting) or [planned.setting]
        if any((row.name, setting, codes[row.name]) in proven for setting in settings):
            continue
        unseen = dict(_unseen(plan, planned))
        if lower_is_better(plan.metric) and row.name not in asked:
            asked.add(row.name)
            with study_errors(plan.study, "models", row.group):
                _check_probabilities(plan, planned)
        if (unseen or row.model.reads_own_files) and (row.name, *unseen) not in tried:
            tried.add((row.name, *unseen))
            digests = {digest for name, _, digest in proven if name == row.name}
            with study_errors(plan.study, "models", row.group):
                _try_final_run(plan, planned, unseen, digests)
    return plan


def _proven(folder: Path) -> set[tuple[str, str, str]]:
    """Return the model, setting and code digest of each stored search with a complete trial."""
    try:
        snapshot = Snapshot(folder)
    except InputError:  # a new study; a damaged ledger is refused when it is opened for the run
        return set()
    return {
        (search["model"], search["setting"], json.loads(search["definition"])["code"])
        for search in snapshot.searches
        if any(trial["state"] == "complete" for trial in snapshot.trials_of[search["id"]])
    }


def _check_probabilities(plan: StudyPlan, planned: PlannedSearch) -> None:
    """Refuse a model that gives only labels, since the study's metric scores probabilities."""
    row = planned.row
    trials = (small_request(plan, planned, SIZE, one) for one in ({}, *row.single_choices()))
    try:
        with limited_threads(row.resources.cpus_per_trial), row.model.isolated():
            row.model.check_probabilities([_small_runs(row, trial, {})[1] for trial in trials])
    except TimeoutError as error:
        log.warning(f"The probabilities of {row.name} could not be checked on a sample: {error}.")


def _small_runs(
    row: Row, trial: FitRequest, unseen: Mapping[str, str]
) -> tuple[FitRequest, FitRequest]:
    """Return a trial on one half of dev, and a final run that is tested on the other half."""
    dev, test = trial.dev[::2], trial.dev[1::2] or trial.dev
    trial = replace(trial, data=replace(trial.data, dev=dev))
    test[0] = replace(test[0], extra={**test[0].extra, **unseen})
    tests = {"test": row.model.shown(test, trial.data, trial.params)}
    labels = {"test": trial.data.labels} if row.train_on else {}
    return trial, replace(trial, tests=tests, test_labels=labels)


def _try_final_run(
    plan: StudyPlan, planned: PlannedSearch, unseen: dict[str, str], stored_digests: set[str]
) -> None:
    """Run a small final run, and raise InputError if it fails.

    If a trial on the same sample fails too, nothing is raised, since the sample may be the cause.
    The real trials will record any error.
    """
    row = planned.row
    trial, final = _small_runs(row, small_request(plan, planned, SIZE), unseen)
    log.info(f"Trying a final run of {row.name} on a small sample.")
    try:
        with limited_threads(row.resources.cpus_per_trial):
            cause = row.model.try_final_run(FinalRunCheck(row.name, trial, final, stored_digests))
    except TimeoutError as error:
        log.warning(f"A final run of {row.name} could not be tried on a sample: {error}.")
        return
    if cause:
        hint = f" The test set has values of {', '.join(unseen)} that training lacks."
        raise InputError(
            f"it works as a trial, but would fail in every final run.{hint if unseen else ''} "
            f"On a small sample, {cause}"
        )


def _unseen(plan: StudyPlan, planned: PlannedSearch) -> Iterator[tuple[str, str]]:
    """Yield each feature that has a value which only a test set holds, with that value."""
    types = {kind for step in planned.row.steps() for kind in labelled_types(step.needs)}
    # Context is free text, so dev already has values that training lacks.
    for name in (name for name in plan.study.features if name not in CONTEXT_FEATURES):
        for fold in planned.final_folds:
            train = [r for r in plan.data(planned.setting, fold).train if r.type in types]
            tests = [r for test in plan.tests(planned.setting, fold).values() for r in test]
            if new := {r.extra[name] for r in tests} - {r.extra[name] for r in train}:
                yield name, min(new)
                break
