"""Find and read a study file, and apply the caller's overrides."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...search_spaces import (
    CorpusEntry,
    ModelEntry,
    Origin,
    Study,
    builtin_studies,
    parse_yaml,
    read_study,
)
from ..corpora.loading import is_built_in
from ..errors import InputError, unknown
from ..ledger.stored_defaults import StoredDefaults
from ..tables.text_file import read_text
from .corpus_plan import with_reading
from .set_option import with_changes

StudySource = str | os.PathLike[str] | Mapping[str, Any]


@dataclass(frozen=True)
class Overrides:
    data: str | os.PathLike[str] | None = None
    task: str | None = None
    models: Sequence[str] | None = None
    settings: Sequence[str] | None = None
    trials: int | None = None
    seeds: int | None = None
    gpus_per_trial: float | None = None
    reproducible: bool | None = None
    wait_for_nodes: bool | None = None
    repeats: int | None = None
    changes: Mapping[str, Any] | None = None
    columns: Mapping[str, str] | None = None
    relations: str | None = None
    cut_connectives: bool | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class LoadedStudy:
    name: str
    folder: Path  # paths in the study are relative to it
    study: Study  # with the overrides applied
    written: Study
    stored: StoredDefaults = field(default_factory=StoredDefaults)
    file: Path | None = None


def load_study(source: StudySource, overrides: Overrides) -> LoadedStudy:
    path = None
    if isinstance(source, Mapping):
        name, folder, raw, origin = "study", Path.cwd(), dict(source), Origin("the study")
    else:
        path = _find(source)
        file = read_text(path, max_bytes=4_000_000, hint="")
        raw, origin = parse_yaml(file.data.decode(), os.fspath(source))
        name, folder = path.stem, path.absolute().parent
    if changes := dict(overrides.changes or {}):
        if isinstance(data := changes.get("data"), str) and not is_built_in(data):
            changes["data"] = str(Path(data).expanduser().absolute())
        raw = with_changes(raw, changes)
        kept = {p: n for p, n in origin.lines.items() if ".".join(map(str, p)) not in changes}
        origin = Origin(f"{origin.source} with --set", kept)
    written = read_study(raw, origin)
    corpora = _corpora(written, folder, overrides.data, changes)
    study = replace(_with_budgets(raw, written, overrides), origin=origin, corpora=corpora)
    study = with_reading(
        study, overrides.columns, overrides.relations, overrides.cut_connectives, overrides.encoding
    )
    if overrides.task is not None:
        # Only the F1 of the positive class says anything about one class against the rest.
        binary = overrides.task.endswith("-vs-rest") or study.metric == "f1"
        corpora = {name: entry.model_copy(update={"task": None}) for name, entry in corpora.items()}
        metric = None if binary else study.metric
        study = replace(study, task=overrides.task, metric=metric, corpora=corpora)
    if overrides.models is not None:
        names = _names("models", overrides.models)
        entries = {name: study.models.get(name, ModelEntry(name, {})) for name in names}
        study = replace(study, models=entries)
    if overrides.settings is not None:
        custom = {item.name: item for item in study.settings if not isinstance(item, str)}
        names = _names("settings", overrides.settings)
        study = replace(study, settings=[custom.get(name, name) for name in names])
    return LoadedStudy(name, folder, study, written, file=path and path.absolute())


def _find(source: str | os.PathLike[str]) -> Path:
    path = Path(source).expanduser()
    if path.is_file():
        return path
    built_in = builtin_studies()
    if source in built_in:
        return built_in[str(source)]
    problem = unknown("built-in study", os.fspath(source), built_in)
    raise InputError(f"no study file at {path}, and {problem}")


def _with_budgets(raw: dict[str, Any], written: Study, overrides: Overrides) -> Study:
    """Apply the overrides of budgets and resources, validated by the same schema as the file."""

    def given(*keys: str) -> dict[str, object]:
        return {key: value for key in keys if (value := getattr(overrides, key)) is not None}

    search = given("trials", "reproducible", "repeats")
    resources = given("gpus_per_trial", "wait_for_nodes")
    changes = given("seeds")
    changes["search"] = written.search.model_dump(exclude_unset=True) | search
    changes["resources"] = written.resources.model_dump(exclude_unset=True) | resources
    return read_study(raw | changes, Origin("the options given"))


def _corpora(
    study: Study, folder: Path, override: str | os.PathLike[str] | None, changed: Collection[str]
) -> dict[str, CorpusEntry]:
    def at(entry: CorpusEntry, path: str) -> CorpusEntry:
        return entry.model_copy(update={"path": path})

    named = {
        name: entry
        if is_built_in(entry.path, folder)
        else at(entry, str(folder / Path(entry.path).expanduser()))
        for name, entry in study.corpora.items()
        if entry.path
    }
    if override is None:
        if not named:
            raise study.origin.error(["data"], "name a corpus here, or pass --data PATH.")
        return named
    path = os.fspath(override)
    # A format, an encoding and columns describe the corpus that the file names, and no other.
    same = "" in named and Path(named[""].path).resolve() == Path(path).expanduser().resolve()
    entry = study.corpora.get("", CorpusEntry.model_construct(path=""))
    if named and not same:  # only what --set gave is meant for the corpus of --data
        keys = {"format", "encoding", "columns"} & {key.partition(".")[0] for key in changed}
        entry = CorpusEntry.model_construct(path="", **{key: getattr(entry, key) for key in keys})
    return {"": at(entry, path)}


def _names(kind: str, names: Sequence[str]) -> list[str]:
    listed = names.split(",") if isinstance(names, str) else names
    distinct = list(dict.fromkeys(name.strip() for name in listed if name.strip()))
    if not distinct:
        raise InputError(f"the list of {kind} is empty.")
    return distinct
