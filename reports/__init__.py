"""Metrics, statistics, tables and plots: functions of stored predictions."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .errors import ReportError
    from .predictions import read_predictions
    from .report import Report, compare
    from .results import Results

__all__ = ["Report", "ReportError", "Results", "compare", "read_predictions"]

_HOMES = {
    "Report": "report",
    "ReportError": "errors",
    "Results": "results",
    "compare": "report",
    "read_predictions": "predictions",
}


def __getattr__(name: str) -> object:
    # Lazy, so that the training loop can import `metrics` without pandas, scipy or matplotlib.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
