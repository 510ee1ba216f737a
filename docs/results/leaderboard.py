"""Rank the shipped and the submitted models of one task."""

import math
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

from claims import PLAN
from inputs import CORPORA, shipped, table
from submissions import checked, submitted_files

from discotune.harness.references.report_input import results_of
from discotune.reports import Report, compare
from discotune.reports.formats.markdown import escape
from discotune.reports.scales import PERCENT
from discotune.reports.wording import MISSING

TASKS = ("level1", "level2")


def report(task: str, corpora: Collection[str]) -> Report:
    sources = {"discotune": list(shipped(task).values())}
    sources |= {f"submissions/{path.name}": checked(path) for path in submitted_files()}
    results = []
    for name, matches in sources.items():
        kept = [m for m in matches if m.part.task == task and m.key.setting.tested_on in corpora]
        results += [results_of(name, kept)] if kept else []
    rows = Counter(row for own in results for row in own.repeats)
    for model, setting in (row for row, times in rows.items() if times > 1):
        raise SystemExit(f"Two files have a model {model!r} in {setting}. Rename the new one.")
    return compare(results)


def ranks_of(found: Report) -> dict[str, Any]:
    return {row.model: row for row in found.ranking.itertuples()}


def place(rank: Any) -> str:
    return "\N{EN DASH}".join(map(str, dict.fromkeys([rank.rank_low, rank.rank_high])))


def score_with_rank(rank: Any) -> str:
    return f"{PERCENT.score(rank.mean)}<sup>({place(rank)})</sup>"


def minutes(rank: Any) -> str:
    return MISSING if math.isnan(rank.minutes) else f"{rank.minutes:.0f}"


def ranking_table(task: str, figure: Path | None) -> str:
    """Return the table of a task. With `figure`, also draw its scores against their cost."""
    ranked = report(task, PLAN["corpora"])
    each = {
        title: ranks_of(report(task, [corpus]))
        for corpus, title in CORPORA.items()
        if corpus in shipped(task)
    }

    def cells(rank: Any, position: str, mean: str, cost: str) -> list[str]:
        model = rank.model
        scores = [score_with_rank(own[model]) if model in own else MISSING for own in each.values()]
        return [position, f"`{model}`", escape(rank.supervision), mean, *scores, cost]

    rows = {
        model: cells(rank, place(rank), PERCENT.score(rank.mean), minutes(rank))
        for model, rank in ranks_of(ranked).items()
    }
    for title, ranks in each.items():  # models without an overall rank come last
        for model, rank in ranks.items():
            rows.setdefault(model, cells(rank, MISSING, MISSING, f"{minutes(rank)} on {title}"))
    if figure:
        with tempfile.TemporaryDirectory() as scratch:
            (drawn,) = (p for p in ranked.save_figures(scratch, "png") if "cost" in p.stem)
            shutil.copy(drawn, figure)
    return table(["Rank", "Model", "Supervision", "Mean", *each, "Minutes"], list(rows.values()))
