"""The models, and the interface for writing one. See docs/own-models.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import ModelError
from .parameters import File, Parameter, training_parameters

if TYPE_CHECKING:
    from .base import Example, Model, Needs, Pair, Setup, Stage, Trained, TrainingSet
    from .text import Vocabulary, tokenise
    from .vectors import WordVectors

__all__ = [
    "Example",
    "File",
    "Model",
    "ModelError",
    "Needs",
    "Pair",
    "Parameter",
    "Setup",
    "Stage",
    "Trained",
    "TrainingSet",
    "Vocabulary",
    "WordVectors",
    "tokenise",
    "training_parameters",
]

_MODULES = {"Vocabulary": ".text", "tokenise": ".text", "WordVectors": ".vectors"}


def __getattr__(name: str) -> Any:
    # On demand, so that commands which only catch ModelError do not wait for torch.
    if name in __all__:
        return getattr(import_module(_MODULES.get(name, ".base"), __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
