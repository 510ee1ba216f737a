"""In an existing folder, a key that the study leaves out keeps the value that it was begun with."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...search_spaces import CorpusEntry, Origin, SearchOptions, Study
from ..corpora.loading import is_built_in
from ..ledger.stored_defaults import StoredDefaults, read_stored_defaults
from .study_file import LoadedStudy

log = logging.getLogger("discotune")


def with_stored_defaults(loaded: LoadedStudy, folder: Path, *, afresh: bool) -> LoadedStudy:
    """Fill in the keys that the study leaves out with the values that its folder began with.

    Budgets, settings and parameters are filled in later, when the study is planned. With `afresh`,
    models and search options take today's defaults.
    """
    stored, study = read_stored_defaults(folder, replace=afresh), loaded.study
    if not stored.corpora:
        return loaded
    first = next(iter(stored.corpora.values()))
    kept = {k: v for k, v in stored.facts.items() if k in ("scoring", "baseline", "margin")}
    kept["metric"] = first["metric"]
    kept = {key: value for key, value in kept.items() if key not in study.given}
    corpora = {name: _corpus(study, name, entry, stored) for name, entry in study.corpora.items()}
    study = replace(study, search=_search(study, stored), corpora=corpora, **kept)
    return replace(loaded, study=study, stored=stored)


def _search(study: Study, stored: StoredDefaults) -> SearchOptions:
    given = study.search.model_dump(exclude_unset=True)
    budget = next(iter(stored.budgets.values()), None)
    if budget and not {"trials", "minutes"} & given.keys():
        given |= {"trials": budget.trials, "minutes": budget.minutes}
    origin = Origin("the study, with the search options that its folder was begun with")
    options = SearchOptions.read({**stored.search, **given}, origin, ["search"])
    if "lag" in given or (lag := stored.lags.get(options.sampler)) is None:
        return options
    grown = budget and (options.trials or 0) > (budget.trials or 0)
    if grown and lag < options.default_lag and options.waits_for_results:
        log.warning(
            f"This folder keeps search.lag: {lag}, so at most {lag} trials of a search run at "
            f"once. A new folder would take {options.default_lag}, and so try other trials."
        )
    return options.model_copy(update={"lag": lag})


def _corpus(study: Study, name: str, entry: CorpusEntry, stored: StoredDefaults) -> CorpusEntry:
    path = entry.path if is_built_in(entry.path) else str(Path(entry.path).expanduser().absolute())
    sample = path.replace("disrpt:", "disrpt-sample:", 1)
    if stored.corpus(name, sample).get("source", {}).get("source") == sample != path:
        path, entry = sample, entry.model_copy(update={"path": sample})
    facts = stored.corpus(name, path)
    if not facts:
        return entry
    kept: dict[str, Any] = {"cut_connectives": facts["cut_connectives"]}
    if not facts.get("only_tested"):  # a transfer's target takes these from its source
        kept |= {"task": facts.get("source", {}).get("task"), "relations": facts["relations"]}
    left_out = (key for key in kept if getattr(entry, key) is None and getattr(study, key) is None)
    return entry.model_copy(update={key: kept[key] for key in left_out})
