"""Match a study against what its folder already holds: resume it, extend it or refuse."""

import json
import logging
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..errors import InputError
from .database import dumps
from .records import Budget

log = logging.getLogger("discotune")

_ELSEWHERE = "Results would be mixed: choose another --out"


@dataclass(frozen=True)
class FoldEntry:
    setting: str
    fold: int
    digest: str
    sizes: Sequence[int]
    test: Sequence[tuple[str, str, Sequence[str]]]


@dataclass(frozen=True)
class SearchEntry:
    model: str
    setting: str
    fold: int
    definition: Mapping[str, Any]  # its "code" entry is the digest of the model's code
    info: Mapping[str, Any]
    budget: Budget


@dataclass(frozen=True)
class Enrolled:
    search: int
    budget: Budget


def enrol(
    db: sqlite3.Connection,
    facts: Mapping[str, Any],
    folds: Sequence[FoldEntry],
    searches: Sequence[SearchEntry],
    *,
    replace_changed: bool,
) -> list[Enrolled]:
    """One transaction, so that a refused study changes nothing."""
    notices: dict[str, None] = {}
    with db:
        _facts(db, facts)
        for fold in folds:
            _fold(db, fold)
        mark_interrupted(db)
        enrolled = [_search(db, entry, replace_changed, notices) for entry in searches]
        _arrange(db, [item.search for item in enrolled], notices)
    for notice in notices:
        log.warning(notice)
    return enrolled


def mark_interrupted(db: sqlite3.Connection) -> None:
    for table in ("trials", "runs"):
        db.execute(f"UPDATE {table} SET state = 'interrupted' WHERE state = 'running'")


def is_finished(db: sqlite3.Connection, search: sqlite3.Row) -> bool:
    """Whether nothing is left to try. Its runs may still have failed."""
    if search["winner"] is None:
        return bool(search["state"] == "failed")
    (ended,) = db.execute(
        "SELECT count(*) FROM runs WHERE search = ? AND trial = ? "
        "AND state NOT IN ('running', 'interrupted')",
        (search["id"], search["winner"]),
    ).fetchone()
    return bool(ended >= search["seeds"] * len(json.loads(search["info"])["final_folds"]))


def _facts(db: sqlite3.Connection, facts: Mapping[str, Any]) -> None:
    stored = {row["key"]: json.loads(row["value"]) for row in db.execute("SELECT * FROM study")}
    if stored:
        if stored["corpus"]["digest"] != facts["corpus"]["digest"]:
            raise InputError(
                f"the corpus differs from the one this folder's study used "
                f"({stored['corpus']['name']}). {_ELSEWHERE}."
            )
        for key in ("labels", "positive", "metric", "scoring"):
            if stored[key] != facts[key]:
                raise InputError(
                    f"this folder's study has {key} {stored[key]!r}, not {facts[key]!r}. "
                    f"{_ELSEWHERE}."
                )
        # Those of settings that this run leaves out still hold for the report.
        facts = {**facts, "warnings": [*dict.fromkeys(stored["warnings"] + facts["warnings"])]}
    db.executemany(
        "INSERT OR REPLACE INTO study VALUES (?, ?)", [(k, dumps(v)) for k, v in facts.items()]
    )


def _fold(db: sqlite3.Connection, fold: FoldEntry) -> None:
    key = (fold.setting, fold.fold)
    row = db.execute("SELECT digest FROM folds WHERE setting = ? AND fold = ?", key).fetchone()
    if row is None:
        values = (*key, fold.digest, dumps(fold.sizes), dumps(fold.test))
        db.execute("INSERT INTO folds VALUES (?, ?, ?, ?, ?)", values)
    elif row["digest"] != fold.digest:
        raise InputError(
            f"setting {fold.setting!r} now splits the corpus differently. {_ELSEWHERE}, "
            "or give the setting a new name."
        )


def _search(
    db: sqlite3.Connection, entry: SearchEntry, replace_changed: bool, notices: dict[str, None]
) -> Enrolled:
    live = "model = ? AND setting = ? AND standing != 'replaced'"
    key = (entry.model, entry.setting)
    row = db.execute(f"SELECT * FROM searches WHERE {live} AND fold = ?", (*key, entry.fold))
    stored = row.fetchone()
    if stored is not None:
        changes = dict(_differences(json.loads(stored["definition"]), entry.definition))
        if not changes:
            return _extend(db, stored, entry, notices)
        edited = changes.pop("code", None) and "model" not in changes
        listed = "; ".join(f"{name} {change}" for name, change in list(changes.items())[:4])
        # A search that never produced a score has nothing to mix in: its fix needs no flag.
        scored = "SELECT 1 FROM trials t JOIN searches ON id = search WHERE t.state = 'complete'"
        if db.execute(f"{scored} AND {live}", key).fetchone():
            if not (edited or replace_changed):
                raise InputError(
                    f"the search for {entry.model!r} differs from the one in this folder: "
                    f"{listed}. {_ELSEWHERE}, or add --replace to search that model afresh."
                )
            cause = "its code changed" if edited else listed
            notices[f"{entry.model} is searched afresh: {cause}."] = None
        db.execute(f"UPDATE searches SET standing = 'replaced' WHERE {live}", key)
    budget = entry.budget
    cursor = db.execute(
        "INSERT INTO searches (model, setting, fold, definition, info, position, standing, trials, "
        "minutes, seeds) VALUES (?, ?, ?, ?, ?, -1, 'current', ?, ?, ?)",
        (*key, entry.fold, dumps(entry.definition), dumps(entry.info), *vars(budget).values()),
    )
    assert cursor.lastrowid is not None
    return Enrolled(cursor.lastrowid, budget)


def _extend(
    db: sqlite3.Connection, stored: sqlite3.Row, entry: SearchEntry, notices: dict[str, None]
) -> Enrolled:
    """A budget may shrink, but not below what was spent: no result is hidden after the fact."""
    search = stored["id"]
    (trials,) = db.execute("SELECT count(*) FROM trials WHERE search = ?", (search,)).fetchone()
    (seed,) = db.execute("SELECT max(seed) FROM runs WHERE search = ?", (search,)).fetchone()
    budget = entry.budget
    if budget.trials is not None and trials > budget.trials:
        notices[f"{entry.model} keeps the trials that it already has beyond this budget."] = None
        budget = replace(budget, trials=trials)
    if seed is not None and seed >= budget.seeds:
        notices[f"{entry.model} keeps the seeds that it already has beyond this number."] = None
        budget = replace(budget, seeds=seed + 1)
    if (budget.trials, budget.minutes) != (stored["trials"], stored["minutes"]):
        db.execute("UPDATE searches SET state = 'open', winner = NULL WHERE id = ?", (search,))
    if stored["state"] == "failed":  # its cause may be gone: more memory, a missing package
        db.execute("UPDATE searches SET state = 'open' WHERE id = ?", (search,))
        db.execute(
            "UPDATE trials SET state = 'interrupted' WHERE search = ? AND state = 'failed'",
            (search,),
        )
    db.execute(
        "UPDATE searches SET standing = 'current', info = ?, trials = ?, minutes = ?, seeds = ? "
        "WHERE id = ?",
        (dumps(entry.info), *vars(budget).values(), search),
    )
    return Enrolled(search, budget)


def _arrange(db: sqlite3.Connection, wanted: Sequence[int], notices: dict[str, None]) -> None:
    """Finished models that this run leaves out stay in the report; unfinished ones step aside."""
    rows = db.execute("SELECT * FROM searches WHERE standing = 'current'")
    listed = set(wanted)
    others = [row for row in rows.fetchall() if row["id"] not in listed]
    unfinished = {
        (row["model"], row["setting"])
        for row in others
        if row["winner"] is None or not is_finished(db, row)
    }
    for model, setting in sorted(unfinished):
        notices[f"{model} is unfinished on {setting} and is set aside until it is run."] = None
        db.execute(
            "UPDATE searches SET standing = 'set-aside' "
            "WHERE model = ? AND setting = ? AND standing = 'current'",
            (model, setting),
        )
    # The first model is the default baseline, so a run of only some of them moves none. A new
    # search takes the place of the one that it replaces, or else goes last.
    if others:
        places = db.execute(
            "SELECT id, (SELECT max(position) FROM searches old WHERE old.model = new.model AND "
            "old.setting = new.setting AND old.fold = new.fold) AS place FROM searches new "
            "WHERE standing = 'current' ORDER BY place < 0, place, id"
        )
        wanted = [row["id"] for row in places.fetchall()]
    db.executemany("UPDATE searches SET position = ? WHERE id = ?", enumerate(wanted))


def _differences(old: Any, new: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in sorted({*old, *new}):
            yield from _differences(old.get(key, ...), new.get(key, ...), f"{path}.{key}")
    elif old != new:
        was, now = ("not set" if side is ... else dumps(side) for side in (old, new))
        yield path.lstrip("."), f"was {was} and is now {now}"
