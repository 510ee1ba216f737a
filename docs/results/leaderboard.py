"""Rank the shipped and the submitted models of one task."""

import math
import shutil
import tempfile
from collections import ChainMap, Counter
from collections.abc import Collection
from itertools import chain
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
    corpora = [corpus for corpus in CORPORA if corpus in shipped(task)]
    overall, each = ranks_of(ranked), [ranks_of(report(task, [corpus])) for corpus in corpora]
    anywhere = ChainMap(overall, *each)
    rows = []
    for model in dict.fromkeys(chain(overall, *each)):
        scores = [score_with_rank(own[model]) if model in own else MISSING for own in each]
        about = [f"`{model}`", escape(anywhere[model].supervision)]
        if rank := overall.get(model):
            rows.append([place(rank), *about, PERCENT.score(rank.mean), *scores, minutes(rank)])
        else:
            first = next(c for c, own in zip(corpora, each, strict=True) if model in own)
            cost = f"{minutes(anywhere[model])} on {CORPORA[first]}"
            rows.append([MISSING, *about, MISSING, *scores, cost])
    if figure:
        with tempfile.TemporaryDirectory() as scratch:
            (drawn,) = (p for p in ranked.save_figures(scratch, "png") if "cost" in p.stem)
            shutil.copy(drawn, figure)
    header = ["Rank", "Model", "Supervision", "Mean", *map(CORPORA.get, corpora), "Minutes"]
    return table(header, rows)
