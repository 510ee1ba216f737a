"""The parts of a reference that fit the studies beside it, as the input of a report."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from ...reports.errors import ReportError
from ...reports.inputs.results import PREDICTION_COLUMNS, Results, SettingInfo
from ...reports.wording import listed
from ..ledger.report_input import setting_info
from ..ledger.snapshot import Snapshot
from .parts import PREFIX, ReferencePart, read_reference


@dataclass(frozen=True)
class Match:
    part: ReferencePart
    setting: SettingInfo
    tests: Sequence[Sequence[tuple[str, str, Sequence[str]]]]  # each fold's ids, documents, gold


def reference_beside(name: str, studies: Sequence[Snapshot]) -> Results:
    parts, source = read_reference(name), PREFIX + name
    matches: dict[str, Match] = {}
    problems = []
    for study in studies:
        for setting in dict.fromkeys(search["setting"] for search in study.searches):
            found = _fitting(parts, study, setting)
            if isinstance(found, str):
                problems.append(f"setting {setting!r} of {study.folder}: {found}.")
                continue
            tests = [json.loads(fold["test"]) for fold in study.folds_of(setting)]
            info = replace(setting_info(study, setting), own_seeds=True, tuned_once=False)
            matches.setdefault(setting, Match(found, info, tests))
    if not studies:
        offered = listed(f"{part.corpus} ({part.task}, {part.setting})" for part in parts)
        raise ReportError(
            f"{source} has no gold labels. Name beside it the folder of a study on {offered}."
        )
    if not matches:
        raise ReportError(f"{source} does not fit {' Nor does it fit '.join(problems[:3])}")
    results = reference_results(source, list(matches.values()))
    left_out = (f"{source} is left out of {problem}" for problem in problems)
    return replace(results, warnings=[*results.warnings, *left_out])


def _fitting(parts: Sequence[ReferencePart], study: Snapshot, setting: str) -> ReferencePart | str:
    """Or else the first thing that differs."""
    facts = study.corpus(setting)
    corpus, task, relations = facts["corpus"], facts["task"], facts.get("relations", "implicit")
    if not (own := [part for part in parts if part.digest == corpus["digest"]]):
        return (
            f"its corpus, {corpus['name']}, differs in content from the reference's "
            f"{listed(dict.fromkeys(part.corpus for part in parts))}, read with default options"
        )
    if not (alike := [p for p in own if (p.task, list(p.labels)) == (task, facts["labels"])]):
        tasks = listed(dict.fromkeys(part.task for part in own))
        return f"its task is {task}, and on that corpus the reference has {tasks}"
    if not (alike := [part for part in alike if part.relations == relations]):
        return f"it scores {relations} relations, and the reference {own[0].relations} ones"
    folds = [fold["digest"] for fold in study.folds_of(setting)]
    settings = listed(repr(part.setting) for part in alike)
    different = f"its folds are not those of the reference, which has the setting {settings}"
    return next((part for part in alike if list(part.folds) == folds), different)


def reference_results(source: str, matches: Sequence[Match]) -> Results:
    first = matches[0].part
    each = [(match.setting.name, entrant) for match in matches for entrant in match.part.entrants]
    searches = [replace(s, setting=name) for name, entrant in each for s in entrant.searches]
    by_repeat = sorted(searches, key=lambda search: search.repeat)
    models = {entrant.model.name: entrant.model for _, entrant in each}
    return Results(
        source=source,
        predictions=pd.DataFrame(
            [row for match in matches for row in _rows(match)],
            columns=[*PREDICTION_COLUMNS, "repeat"],
        ),
        metric=first.metric if len({m.part.metric for m in matches}) == 1 else None,
        scoring=first.scoring,
        seeds=first.seeds,
        models=list(models.values()),
        settings=[match.setting for match in matches],
        searches=searches,
        runs=[replace(run, setting=name) for name, entrant in each for run in entrant.runs],
        warnings=[
            f"{listed(models, 8)} come from {source}, whose sizes and budgets were cut to suit a "
            "CPU. The tables of search spaces give them."
        ],
        repeats={(s.model, s.setting): s.repeat + 1 for s in by_repeat},
        extendable=False,
    )


def _rows(match: Match) -> Iterator[tuple[object, ...]]:
    part = match.part
    for entrant in part.entrants:
        for run, predicted in zip(entrant.runs, entrant.predicted, strict=True):
            label = dict(zip(part.ids[run.fold], predicted, strict=True))
            where = run.model, match.setting.name, run.fold, run.seed
            for id_, doc, gold in match.tests[run.fold]:
                yield *where, id_, doc, ";".join(gold), part.labels[label[id_]], run.repeat
