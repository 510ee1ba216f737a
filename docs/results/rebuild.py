"""Rebuild the tables and figures of docs/results.md and docs/leaderboard.md.

    python docs/results/rebuild.py [STUDY_FOLDER ...]

The finished models of any folders are added to `reference:benchmark` first.
"""

import hashlib
import re
import sys
from collections.abc import Mapping
from pathlib import Path

import claims
import leaderboard
import questions
from inputs import HERE
from submissions import submitted_files

from discotune.harness.references.exporting import publish
from discotune.harness.references.reference_file import HOME

RESULTS, LEADERBOARD = HERE.parent / "results.md", HERE.parent / "leaderboard.md"


def stamp() -> str:
    """Return a digest of the ranked files, which shows a stale page even without the corpora."""
    digest = hashlib.sha256()
    for path in (*sorted((HOME / "benchmark").glob("*.json.gz")), *submitted_files()):
        digest.update(path.name.encode() + path.read_bytes())
    return f"<!-- inputs: {digest.hexdigest()[:16]} -->"


def results_page(draw: bool = False) -> str:
    families = claims.families()
    if draw:
        done = [claim for own in families.values() for claim in own if claim.overall is not None]
        claims.draw(done, HERE / "claims.png")
    tables = {"claims": claims.claims_table(families), "questions": questions.questions_table()}
    return _with_tables(RESULTS, tables)


def leaderboard_page(draw: bool = False) -> str:
    tables = {
        task: leaderboard.ranking_table(task, HERE / f"{task}.png" if draw else None)
        for task in leaderboard.TASKS
    }
    return re.sub(r"<!-- inputs: \w+ -->", stamp(), _with_tables(LEADERBOARD, tables))


def _with_tables(page: Path, tables: Mapping[str, str]) -> str:
    return re.sub(
        r"(<!-- rebuilt: (\w+) -->\n)(?:\|.*\n)*",
        lambda match: f"{match[1]}{tables[match[2]]}\n",
        page.read_text(encoding="utf-8"),
    )


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        publish(Path(folder), "benchmark")
    RESULTS.write_text(results_page(draw=True), encoding="utf-8")
    LEADERBOARD.write_text(leaderboard_page(draw=True), encoding="utf-8")
