"""Corpora, label sets and splits."""

from .corpus import Corpus
from .folds import Fold, make_folds
from .loading import export_relations, load_corpus, read_pairs
from .relation import Relation
from .settings import offered_settings
from .synthetic import synthetic_corpus
from .tasks import Task, make_task

__all__ = [
    "Corpus",
    "Fold",
    "Relation",
    "Task",
    "export_relations",
    "load_corpus",
    "make_folds",
    "make_task",
    "offered_settings",
    "read_pairs",
    "synthetic_corpus",
]
