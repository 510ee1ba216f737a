"""Read a CSV, TSV or JSON Lines file into a frame of text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import ReportError
from . import delimited
from .columns import Columns
from .records import json_records
from .text import MAX_BYTES, Source, read_source

_BATCH = 20_000
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(rb"""\s*(\[\s*)?\{\s*["'}]""")


def read_table(
    path: str | Path,
    *,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
    encoding: str | None = None,
    max_bytes: int = MAX_BYTES,
) -> pd.DataFrame:
    """The `required` columns, and those of the `optional` ones that the file has.

    `aliases` maps other names to these columns. Every cell is text without surrounding space:
    "" if empty, and a JSON list is joined by ";". The index is the line on which a row begins.
    Title rows, blank rows and repeats of the header are passed over. `attrs["ignored"]` lists
    the file's other columns, and `attrs["guessed"]` is the encoding if it had to be assumed.
    """
    source = read_source(path, encoding=encoding, max_bytes=max_bytes)
    columns = Columns(required, optional, aliases or {})
    is_json = source.path.suffix.lower() in _JSON_SUFFIXES or _JSON_START.match(source.data)
    frame, ignored = (_read_json if is_json else _read_delimited)(source, columns)
    frame.index.name = "line"
    frame.attrs = {"ignored": ignored, "guessed": source.guessed}
    return frame


def _read_delimited(source: Source, columns: Columns) -> tuple[pd.DataFrame, list[str]]:
    header = delimited.find_header(source, columns)
    try:
        positions = columns.locate(header.names)
    except ValueError as error:
        raise source.error(header.line, str(error)) from None

    quoted = delimited.is_quoted(source, header)
    table = delimited.parse_quickly(source, header, quoted)
    if table is None:
        wanted = list(positions.values())
        rows = delimited.rows(source, header, quoted)
        frame = _frame(((line, [row[at] for at in wanted]) for line, row in rows), list(positions))
    else:
        frame = pd.DataFrame(
            {name: pd.array(table.column(at), dtype="str") for name, at in positions.items()},
            index=pd.RangeIndex(header.line + 1, header.line + 1 + len(table)),
        )
        del table
    for name in positions:
        frame[name] = frame[name].str.strip().str.lstrip("\ufeff")

    blank = _rows_equal(frame, dict.fromkeys(positions, ""))
    repeated = _rows_equal(frame, {name: header.names[at] for name, at in positions.items()})
    if (blank | repeated).any():
        frame = frame[~(blank | repeated)]
    used = set(positions.values())
    return frame, [name for at, name in enumerate(header.names) if name and at not in used]


def _rows_equal(frame: pd.DataFrame, cells: Mapping[str, str]) -> np.ndarray:
    equal = np.ones(len(frame), bool)
    for name, cell in cells.items():
        if equal.any():
            equal &= (frame[name] == cell).to_numpy()
    return equal


def _read_json(source: Source, columns: Columns) -> tuple[pd.DataFrame, list[str]]:
    # Records nearly always share their keys, so each set of keys is matched once.
    layouts: dict[tuple[str, ...], list[str | None]] = {}

    def rows() -> Iterator[tuple[int, list[str]]]:
        for line, record in json_records(source):
            if not record:
                continue
            keys = tuple(record)
            try:
                if keys not in layouts:
                    found = columns.locate(keys)
                    layouts[keys] = [keys[found[n]] if n in found else None for n in columns.names]
                yield line, [_cell(key, record[key]) if key else "" for key in layouts[keys]]
            except ValueError as error:
                raise source.error(line, str(error)) from None

    frame = _frame(rows(), list(columns.names))
    if not layouts:
        raise ReportError(f"{source.path} holds no records.")
    present = [
        name for at, name in enumerate(columns.names) if any(keys[at] for keys in layouts.values())
    ]
    ignored = {key for keys, used in layouts.items() for key in keys if key not in used}
    return frame[present], sorted(ignored)


def _cell(key: str, value: object) -> str:
    if isinstance(value, str):
        return value.strip()
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list) and not any(isinstance(item, list | dict) for item in value):
        items = [_cell(key, item) for item in value]
        if any(";" in item for item in items):
            raise ValueError(f"an item of {key!r} contains ';', which separates labels.")
        return ";".join(items)
    raise ValueError(f"{key!r} must be text, a number or a flat list.")


def _frame(rows: Iterable[tuple[int, list[str]]], names: list[str]) -> pd.DataFrame:
    """Build the frame in batches, so that few Python strings are alive at once."""
    parts = []
    remaining = iter(rows)
    while batch := list(islice(remaining, _BATCH)):
        lines, cells = zip(*batch, strict=True)
        parts.append(pd.DataFrame(list(cells), index=list(lines), columns=names, dtype="str"))
    return pd.concat(parts) if parts else pd.DataFrame(columns=names, dtype="str")
