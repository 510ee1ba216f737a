"""The record that every reader yields."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Relation:
    """One discourse relation.

    `type` is lower case (`explicit`, `implicit`, `altlex`, ...). `connective` is the explicit
    connective or the one an annotator inserted, and empty where there is none. Inside a fold,
    `senses` holds the task's labels, first sense first.
    """

    id: str
    doc: str
    type: str
    arg1: str
    arg2: str
    connective: str
    senses: tuple[str, ...]
