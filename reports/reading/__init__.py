"""Read text, tables and JSON records as people really save them."""

from typing import TYPE_CHECKING

from .records import json_records
from .text import Source, read_bytes, read_source, read_text

if TYPE_CHECKING:
    from .table import read_table

__all__ = ["Source", "json_records", "read_bytes", "read_source", "read_table", "read_text"]


def __getattr__(name: str) -> object:
    # Reading a study file or a treebank should not pay for importing pandas.
    if name == "read_table":
        from .table import read_table

        return read_table
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
