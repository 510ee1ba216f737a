"""Look into a study folder, also while it is running. Needs neither torch nor Ray."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..ledger.snapshot import Snapshot

if TYPE_CHECKING:
    import pandas as pd

Folder = str | os.PathLike[str]


def status(folder: Folder) -> dict[str, Any]:
    """Every trial and final run with its state, as JSON values.

    `state` is `running`, `interrupted` or `finished`. `value` and `dev` are dev scores.
    """
    snapshot = Snapshot(Path(folder).expanduser())
    over = "finished" if snapshot.finished else "interrupted"

    def record(row: Any, *keys: str, **values: Any) -> dict[str, Any]:
        return {
            **{key: row[key] for key in ("model", "setting", "fold", *keys)},
            "state": snapshot.state(row),
            **values,
            **{key: row[key] for key in ("seconds", "starts", "error")},
            "environment": json.loads(row["details"] or "{}"),
        }

    return {
        "state": "running" if snapshot.running else over,
        "corpus": snapshot.facts["corpus"],
        "metric": snapshot.facts["metric"],
        "searches": [
            {key: row[key] for key in ("model", "setting", "fold", "state", "winner")}
            | {
                "trials": row["trials"] if snapshot.info[row["id"]]["space"] else 1,
                "minutes": row["minutes"],
                "runs": row["seeds"] * len(snapshot.info[row["id"]]["final_folds"]),
                "fixed": {
                    name: value
                    for name, value in snapshot.info[row["id"]]["fixed"].items()
                    if name not in snapshot.info[row["id"]]["space"]
                },
            }
            for row in snapshot.searches
        ],
        "trials": [
            record(
                row,
                "number",
                params=json.loads(row["params"]),
                value=row["value"],
                seeds=json.loads(row["seeds"]),
                pretraining=bool(row["pretraining"]),
            )
            for row in snapshot.trials
        ],
        "runs": [record(row, "seed", "trial", dev=row["value"]) for row in snapshot.runs],
    }


def trials(folder: Folder) -> "pd.DataFrame":
    """One row for each trial, with a `params.NAME` column for each searched parameter."""
    return _frame(status(folder)["trials"], "model setting fold number state value")


def runs(folder: Folder) -> "pd.DataFrame":
    """One row for each final run of a winner."""
    return _frame(status(folder)["runs"], "model setting fold seed state dev")


def predictions(folder: Folder) -> "pd.DataFrame":
    """One row for each test relation of each final run, in the columns of a prediction file."""
    return Snapshot(Path(folder).expanduser()).predictions()


def _frame(records: list[dict[str, Any]], first: str) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.json_normalize(records)
    return frame.reindex(columns=list(dict.fromkeys([*first.split(), *frame.columns])))
