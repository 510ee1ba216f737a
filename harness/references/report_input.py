"""Join references with gold labels, so that a report can score them like a study."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeVar

import pandas as pd

from ...reports.errors import ReportError
from ...reports.inputs.results import (
    PREDICTION_COLUMNS,
    Look,
    Results,
    Run,
    SearchRecord,
    repeats_of,
)
from ...reports.metrics import NO_ANSWER, lower_is_better
from ...reports.wording import listed
from ..corpora import Corpus, load_corpus
from ..corpora.releases import is_download
from ..errors import InputError
from ..ledger.snapshot import Snapshot, probabilities_by_label
from .answer_keys import AnswerKey, key_of_corpus, keys_of_study
from .earlier_release import with_identity
from .matching import Match, match
from .reference_file import PREFIX, ReferenceModel, ReferencePart, read_reference

_Record = TypeVar("_Record", SearchRecord, Run)


def reference_results(
    references: Mapping[str, Sequence[ReferencePart]],
    studies: Sequence[Snapshot],
    data: Sequence[str] = (),
    distributions: bool = False,
) -> dict[str, Results]:
    """Return the results of each reference. One that only repeats the studies' rows has none.

    Args:
        references: The parts of each reference, by its name in messages.
        studies: They give the settings and their gold labels. Without a study, the settings are
            those of the reference files, and the gold labels come from the corpora.
        data: Where those corpora are. Otherwise an open corpus is downloaded.
        distributions: Whether the report scores probabilities.
    """
    if not references:
        return {}
    keys = [key for study in studies for key in keys_of_study(study)]
    if not studies:
        files = [p for name, own in references.items() if not name.startswith(PREFIX) for p in own]
        keys = keys_of_corpora(files, data)
    found = {}
    for source, parts in references.items():
        if not keys:
            raise ReportError(
                f"{source} has no gold labels. Name beside it the folder or the reference file of "
                f"a study on {listed(part.title for part in parts)}."
            )
        matches, notes = _matches(source, parts, keys)
        if matches := [m for m in (_without_rows_of(studies, m) for m in matches) if m.part.models]:
            results = results_of(source, matches, distributions)
            found[source] = replace(results, warnings=[*results.warnings, *notes])
    return found


def keys_of_corpora(parts: Sequence[ReferencePart], data: Sequence[str]) -> list[AnswerKey]:
    """Make one answer key for each corpus, task and setting of `parts`."""

    @cache
    def read(place: str, task: str) -> Corpus:
        return load_corpus(place, task=task)

    keys: dict[tuple[str, str, str], AnswerKey] = {}
    for part in parts:
        if (design := (part.digest, part.task, part.setting)) in keys:
            continue
        given = [read(place, part.task) for place in data]
        if (corpus := next((c for c in given if c.digest == part.digest), None)) is None:
            advice = f"Give its place with --data, or name the folder of a study on {part.title}."
            if given:
                names = listed(f"{c.name} ({c.release})" if c.release else c.name for c in given)
                raise ReportError(
                    f"the reference was made on {part.release or part.corpus}, which differs in "
                    f"content from {names}. {advice}"
                )
            if not (name := _public_name(part)):
                raise ReportError(
                    f"a reference has no gold labels, so it needs its corpus. {advice}"
                )
            try:
                corpus = read(name, part.task)
            except InputError as error:
                raise InputError(f"{error} {advice}") from None
        keys[design] = key_of_corpus(corpus, part)
    return list(keys.values())


def _public_name(part: ReferencePart) -> str:
    """Return the name that downloads a part's corpus. A file may never make us read a path."""
    shipped = (p.source or p.corpus for p in read_reference("benchmark") if p.digest == part.digest)
    name = part.source or next(shipped, "")
    return name if name == "demo" or (is_download(name) and Path(name).name == name) else ""


def _matches(
    source: str, parts: Sequence[ReferencePart], keys: Sequence[AnswerKey]
) -> tuple[list[Match], list[str]]:
    """Return the parts that fit the keys, and lines for the audit. Refuse if none fits."""
    matches: dict[str, Match] = {}
    problems = []
    for key in keys:
        if isinstance(found := match(parts, key), str):
            problems.append(f"{key.origin}: {found}.")
        else:
            matches.setdefault(key.setting.name, found)
    if not matches:
        raise ReportError(f"{source} does not fit {' Nor does it fit '.join(problems[:3])}")
    notes = [text for own in matches.values() for text in own.differences(source)]
    notes += [f"{source} is left out of {problem}" for problem in problems]
    unused = [p.title for p in parts if all(p is not own.part for own in matches.values())]
    if unused and not source.startswith(PREFIX):
        notes.append(f"{source} also has {listed(unused)}, which fits no setting of this report.")
    return list(matches.values()), notes


def _without_rows_of(studies: Sequence[Snapshot], found: Match) -> Match:
    """Leave out the models that were exported from one of the studies, so that none is doubled."""
    setting = found.key.setting.name

    def is_from(study: Snapshot, entry: ReferenceModel) -> bool:
        # The file may have another name for the row, without the folders of a swept path.
        run = entry.runs[0]
        names = {own["model"] for own in study.runs if own["seconds"] == run.seconds}
        return any(
            json.loads(row["predicted"]) == list(entry.predicted[0])
            for row in study.scored
            if row["model"] in names and (row["setting"], row["fold"]) == (setting, run.fold)
        )

    others = [e for e in found.part.models if not any(is_from(study, e) for study in studies)]
    return replace(found, part=replace(found.part, models=others))


def results_of(source: str, matches: Sequence[Match], distributions: bool = False) -> Results:
    """Return the matched parts as one source of a report, with the keys' names for settings."""
    first = matches[0].part
    each = [(m, entry) for m in matches for entry in m.part.models]
    homes: dict[tuple[str, str], str] = {}  # the first setting here that has each search

    def placed(record: _Record, found: Match, entry: ReferenceModel) -> _Record:
        # Parts may come from several studies, whose settings can have one name such as `cv`.
        joint, setting = record.copy_of or record.setting, found.key.setting.name
        origin = joint if entry.model.trained_on else found.part.digest + found.part.title
        home = homes.setdefault((record.model, origin), setting)
        return replace(record, setting=setting, copy_of=None if home == setting else home)

    searches = [placed(with_identity(s), m, entry) for m, entry in each for s in entry.searches]
    corpora = {m.part.corpus: m.key.setting.tested_on for m in matches}
    described = (
        replace(e.model, trained_on=[corpora.get(c, c) for c in e.model.trained_on])
        for _, e in each
    )
    # One name can have several descriptions, as in a study that was changed between settings.
    models = list({repr(model): model for model in described}.values())
    names = list(dict.fromkeys(model.name for model in models))
    frame = pd.DataFrame(
        [row for own in matches for row in _rows(own)], columns=[*PREDICTION_COLUMNS, "repeat"]
    )
    if distributions or lower_is_better(first.metric):
        weights = [pair for own in matches for pair in _weights(own)]
        frame[["probabilities", "distribution"]] = pd.DataFrame(weights, dtype=object)
    return Results(
        source=source,
        predictions=frame,
        positive=first.positive,
        metric=first.metric if len({m.part.metric for m in matches}) == 1 else None,
        scoring=first.scoring,
        seeds=first.seeds,
        models=models,
        settings=[
            replace(
                m.key.setting,
                own_seeds=m.part.own_seeds,
                tuned_once=m.part.tuned_once,
                seeds=m.part.seeds,
                copies_removed=m.key.setting.copies_removed
                and list(m.part.folds) == [fold.digest for fold in m.key.setting.folds],
            )
            for m in matches
        ],
        searches=searches,
        runs=[placed(run, m, entry) for m, entry in each for run in entry.runs],
        warnings=list(_provenance(source, names, matches)),
        looks=[
            Look(m.key.setting.name, frozenset(look.shown), frozenset(look.grown), look.number)
            for m in matches
            for look in m.part.looks
        ],
        repeats=repeats_of(searches),
        extendable=False,
    )


def _provenance(source: str, models: Sequence[str], matches: Sequence[Match]) -> Iterator[str]:
    if source.startswith(PREFIX):
        yield (
            f"{listed(models, 8)} come from {source}, whose sizes and budgets were cut to suit a "
            "CPU. The tables of search spaces give them."
        )
    else:
        yield (
            f"{source} gives the predictions of {listed(models, 8)}. Their scores are computed "
            "here, but their budgets and times are as that file states them."
        )
    if retested := dict.fromkeys(name for m in matches for name in m.part.retested):
        yield (
            f"In {source}, {listed(retested)} had been scored on the test set before a change. If "
            "that score guided the change, this one is optimistic."
        )


def _rows(found: Match) -> Iterator[tuple[object, ...]]:
    part, key = found.part, found.key
    labels = [*part.labels, NO_ANSWER]  # the number -1 is no answer
    for entry in part.models:
        for run, predicted in zip(entry.runs, entry.predicted, strict=True):
            label = dict(zip(part.ids[run.fold], predicted, strict=True))
            where = run.model, key.setting.name, run.fold, run.seed
            for id_, doc, gold in key.tests[run.fold]:
                yield *where, id_, doc, ";".join(gold), labels[label[id_]], run.repeat


def _weights(found: Match) -> Iterator[tuple[object, object]]:
    """Yield the model's probabilities and the gold distribution for each of `_rows`."""
    part, key = found.part, found.key
    for entry in part.models:
        for index, (run, predicted) in enumerate(zip(entry.runs, entry.predicted, strict=True)):
            packed = entry.probabilities[index] if entry.probabilities else None
            rows = probabilities_by_label(packed, part.labels, predicted)
            own, test = dict(zip(part.ids[run.fold], rows, strict=True)), key.tests[run.fold]
            gold: Sequence[object] = key.distributions[run.fold] or [None] * len(test)
            yield from zip((own[relation[0]] for relation in test), gold, strict=True)
