"""Turn a study's finished models into the parts of a reference."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from ... import reports
from ...reports.inputs.results import Results, SettingInfo
from ..corpora.releases import is_download
from ..errors import InputError
from ..ledger.report_input import to_results
from ..ledger.snapshot import Snapshot
from ..system.atomic_write import write_whole
from . import reference_file
from .reference_file import ReferenceLook, ReferenceModel, ReferencePart, file_content, read_parts

# The folders of an absolute path, which may be a whole value or one word of a command.
_FOLDERS = re.compile(
    r"""(?:^|(?<="))~?/[^"\n{]*/  # a whole value, or in double quotes
    | (?<=')~?/[^'"\n{]*/
    | (?:(?<=[\s=,:(\[])|file://)~?/(?!/)[^\s",:]*/""",
    re.VERBOSE,
)


def parts_of(snapshot: Snapshot) -> tuple[list[ReferencePart], list[str]]:
    """Return a part for each setting that has finished models, and name what was left out."""
    results = to_results(snapshot)
    finished = {
        info.name: list(_finished_models(snapshot, results, info))
        for info in results.settings
        if not info.trained_in
    }
    left_out = [f"the transfer {info.name}" for info in results.settings if info.trained_in]
    for setting, models in finished.items():
        begun = dict.fromkeys(s.model for s in results.searches if s.setting == setting)
        done, why = {entry.model.name for entry in models}, "unfinished, or a run failed"
        left_out += [f"{name} in {setting} ({why})" for name in begun if name not in done]
    if not any(finished.values()):
        raise InputError(f"{snapshot.folder} has no finished model. Run the study to its end.")
    scores = reports.compare([results]).summary.set_index(["setting", "model"])["mean"]
    parts = [
        _part(snapshot, results, info, [replace(m, score=scores[name, m.model.name]) for m in own])
        for info in results.settings
        if (own := finished.get(name := info.name))
    ]
    return _without_folders(parts, _swept_paths(results)), left_out


def publish(folder: Path, name: str) -> None:
    """Add the finished models of a study folder to the shipped reference `name`.

    A model that is already there is kept, because replacing it would be a second look at the test
    scores.
    """
    snapshot = Snapshot(folder)
    if any(look.grown & look.shown for look in snapshot.looks) or snapshot.retested:
        raise InputError(f"{folder} was extended after it had shown test scores. Run it afresh.")
    for part in parts_of(snapshot)[0]:
        path = reference_file.HOME / name / part.file_name
        (stored,) = read_parts(path) if path.exists() else [replace(part, models=[])]
        design = ["digest", "relations", "labels", "metric", "scoring", "seeds", "folds"]
        design += ["own_seeds", "tuned_once"]
        if unlike := [key for key in design if getattr(stored, key) != getattr(part, key)]:
            raise InputError(f"{part.title} of {folder} differs in {unlike[0]} from {path.name}.")
        have = {entry.model.name for entry in stored.models}
        if new := [entry for entry in part.models if entry.model.name not in have]:
            grown = replace(stored, models=[*stored.models, *new], looks=())
            write_whole(path, file_content([grown], packed=True))


def _part(
    snapshot: Snapshot, results: Results, info: SettingInfo, models: list[ReferenceModel]
) -> ReferencePart:
    facts, folds = snapshot.corpus(info.name), snapshot.folds_of(info.name)
    source = facts.get("source", {}).get("source", "")
    return ReferencePart(
        corpus=snapshot.corpus_name(info.name),
        digest=facts["corpus"]["digest"],
        task=facts["task"],
        relations=facts.get("relations", "implicit"),
        labels=facts["labels"],
        setting=info.name.rpartition(":")[2],
        metric=facts["metric"],
        scoring=snapshot.facts["scoring"],
        seeds=info.seeds or 1,
        folds=[fold["digest"] for fold in folds],
        ids=[[relation[0] for relation in json.loads(fold["test"])] for fold in folds],
        models=models,
        source=source if source == "demo" or is_download(source) else "",
        release=facts.get("release", ""),
        positive=facts["positive"],
        own_seeds=info.own_seeds,
        tuned_once=info.tuned_once,
        looks=[
            ReferenceLook(look.number, sorted(look.shown), sorted(look.grown))
            for look in results.looks
            if look.setting == info.name
        ],
        retested=[m.model.name for m in models if m.model.name in snapshot.retested],
    )


def _finished_models(
    snapshot: Snapshot, results: Results, info: SettingInfo
) -> Iterator[ReferenceModel]:
    """Yield the models that have a search for every fold and repeat, and all their final runs."""
    scored = {
        (row["model"], row["repeat"], row["fold"], row["seed"]): row
        for row in snapshot.scored
        if row["setting"] == info.name
    }
    described = {
        search["model"]: (snapshot.info[search["id"]], search["seeds"])
        for search in snapshot.searches
        if info.name in snapshot.settings_of(search["id"])
    }
    for model in {m.name: m for m in results.models if m.name in described}.values():
        own, (here, seeds) = (model.name, info.name), described[model.name]
        searches = [s for s in results.searches if (s.model, s.setting) == own]
        runs = [r for r in results.runs if (r.model, r.setting) == own and r.state == "complete"]
        if not runs or len(runs) != len(info.folds) * results.repeats.get(own, 1) * seeds:
            continue
        rows = [scored[run.model, run.repeat, run.fold, run.seed] for run in runs]
        # An error's message may quote the corpus.
        searches = [replace(s, trials=[replace(t, error=None) for t in s.trials]) for s in searches]
        # A study that was changed between settings describes one name in several ways.
        model = replace(model, **{key: here.get(key, ()) for key in ("features", "encoders")})
        yield ReferenceModel(
            model,
            searches,
            runs,
            predicted=[json.loads(row["predicted"]) for row in rows],
            probabilities=[row["probabilities"] for row in rows if snapshot.lower_is_better],
            seeds=seeds,
        )


def _swept_paths(results: Results) -> dict[str, str]:
    """Give each swept path a short name of its own, since it is part of a row's name."""
    values = (value for model in results.models for value in model.sweep.values())
    names, seen = {}, Counter[str]()
    for path in dict.fromkeys(v for v in values if isinstance(v, str) and _FOLDERS.match(v)):
        seen[name := Path(path).name] += 1
        names[path] = name + f"#{seen[name]}" * (seen[name] > 1)
    return dict(sorted(names.items(), key=lambda item: -len(item[0])))  # one may start another


def _without_folders(value: Any, known: Mapping[str, str]) -> Any:
    """Shorten every absolute path to its file name, since it may show who ran the study."""
    if isinstance(value, str):
        for path, name in known.items():
            value = value.replace(path, name)
        return _FOLDERS.sub("", value)
    if isinstance(value, Mapping):
        return dict(_without_folders(item, known) for item in value.items())
    if isinstance(value, list | tuple):
        return type(value)(_without_folders(item, known) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        names = {field.name for field in fields(value)} - {"ids", "labels", "predicted"}
        return replace(value, **{n: _without_folders(getattr(value, n), known) for n in names})
    return value
