"""discotune's Python API. The names in `__all__` are public; its submodules are not."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .api.catalogue import describe_models
    from .api.inspection import predictions, runs, status, trials
    from .api.optuna_export import export_optuna
    from .api.predicting import predict
    from .api.reporting import compare
    from .api.running import StudyRun, run
    from .api.single import train
    from .api.template import init_study
    from .corpora import data_stats, export_relations, fetch_corpus
    from .errors import RunError
    from .training import check_model

__all__ = [
    "RunError",
    "StudyRun",
    "check_model",
    "compare",
    "data_stats",
    "describe_models",
    "export_optuna",
    "export_relations",
    "fetch_corpus",
    "init_study",
    "predict",
    "predictions",
    "run",
    "runs",
    "status",
    "train",
    "trials",
]

_HOMES = {
    "api.catalogue": ["describe_models"],
    "api.inspection": ["predictions", "runs", "status", "trials"],
    "api.optuna_export": ["export_optuna"],
    "api.predicting": ["predict"],
    "api.reporting": ["compare"],
    "api.running": ["StudyRun", "run"],
    "api.single": ["train"],
    "api.template": ["init_study"],
    "corpora": ["data_stats", "export_relations", "fetch_corpus"],
    "errors": ["RunError"],
    "training": ["check_model"],
}


def __getattr__(name: str) -> object:
    # Lazy, so that a command imports torch and Ray only if it needs them.
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
