"""The predictions behind the results and the leaderboard, joined with their gold labels.

The corpora are downloaded unless DISCOTUNE_CORPORA names a folder with their clones.
"""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from discotune.harness.corpora import Corpus, load_corpus
from discotune.harness.references.answer_keys import key_of_corpus
from discotune.harness.references.matching import Match, match
from discotune.harness.references.reference_file import ReferencePart, read_reference

HERE = Path(__file__).parent
CORPORA = {"gdtb": "GDTB", "ted-cdb": "TED-CDB", "discogem": "DiscoGeM"}


def place_of(name: str) -> str:
    """Return an open corpus's folder among the clones, or else its name, which downloads it."""
    folder = {"gdtb": "gum"}.get(name, name).replace("disrpt-sample:", "disrpt-2025/")
    clones = os.environ.get("DISCOTUNE_CORPORA")
    return str(Path(clones, folder).absolute()) if clones else name


@cache
def corpus_named(name: str) -> Corpus:
    return load_corpus(place_of(name))


def matched(part: ReferencePart, like: ReferencePart, source: str) -> Match:
    """Join `part` with the gold labels of the shipped part `like`."""
    found = match([part], key_of_corpus(corpus_named(like.corpus), like))
    if isinstance(found, str):
        raise SystemExit(f"{source} does not fit {like.title}: {found}.")
    return found


@cache
def shipped(task: str) -> dict[str, Match]:
    parts = (part for part in read_reference("benchmark") if part.task == task)
    return {part.corpus: matched(part, part, "reference:benchmark") for part in parts}


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])
