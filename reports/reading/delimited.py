"""CSV and TSV: find the header, settle the quoting, and split rows into cells."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..errors import ReportError
from .columns import Columns
from .text import Source

MAX_TITLE_ROWS = 50
MAX_CELL = 16 << 20
_MAX_HEADER = 1 << 16
_DELIMITERS = ",\t;|"
_QUOTE, _NEWLINE = ord('"'), ord("\n")


@dataclass(frozen=True)
class Header:
    line: int
    end: int  # the offset at which the rows begin
    delimiter: str
    names: list[str]


def find_header(source: Source, columns: Columns) -> Header:
    """The first row that names every required column or, failing that, the nearest miss."""
    best: tuple[tuple[int, int], Header] | None = None
    stream = io.BytesIO(source.data)
    filled = ((number, raw) for number, raw in enumerate(stream, 1) if raw.strip())
    for number, raw in islice(filled, MAX_TITLE_ROWS + 1):
        line = raw[:_MAX_HEADER].decode(errors="ignore")
        for delimiter in _DELIMITERS:
            names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            header = Header(number, stream.tell(), delimiter, [name.strip() for name in names])
            missing = len(columns.missing(names))
            if not missing:
                return header
            rank = (missing, 0 if len(names) > 1 else 1)
            if best is None or rank < best[0]:
                best = rank, header
    if best is None:
        raise ReportError(f"{source.path} is empty.")
    return best[1]


def is_quoted(source: Source, header: Header) -> bool:
    """Whether quotation marks delimit cells, as opposed to being part of the text.

    Spreadsheets quote the cells of a TSV file and most scripts do not.
    """
    if header.delimiter != "\t":
        return True
    quotes = _regular_quotes(source, header)
    if quotes is None:
        return False
    if not len(quotes):
        return True
    # Speech that opens in one row and closes in a later one only looks like a quoted cell.
    body = np.frombuffer(source.data, np.uint8, offset=header.end)
    if not (np.searchsorted(quotes, np.flatnonzero(body == _NEWLINE)) % 2).any():
        return True
    tabs = len(header.names) - 1
    return any(line.count("\t") != tabs for number, line in source.lines() if number > header.line)


def _regular_quotes(source: Source, header: Header) -> np.ndarray | None:
    """The offsets of the quotation marks in the rows, if all of them follow RFC 4180."""
    if source.data.find(b'"', header.end) < 0:
        return np.empty(0, np.intp)
    body = np.frombuffer(source.data, np.uint8, offset=header.end)
    quotes = np.flatnonzero(body == _QUOTE)
    if len(quotes) % 2:
        return None
    # At either end of the rows, clipping makes a mark its own neighbour, which passes.
    before = body.take(quotes[0::2] - 1, mode="clip")
    after = body.take(quotes[1::2] + 1, mode="clip")
    edge = np.zeros(256, bool)
    edge[[ord(header.delimiter), _NEWLINE, _QUOTE]] = True
    return quotes if edge[before].all() and edge[after].all() else None


def parse_quickly(source: Source, header: Header, quoted: bool) -> pa.Table | None:
    """All the cells, if each line is one well-formed row. Otherwise None: use `rows`."""
    if quoted and _regular_quotes(source, header) is None:
        return None
    end = len(source.data)
    while end > header.end and source.data[end - 1] == _NEWLINE:
        end -= 1
    names = [str(position) for position in range(len(header.names))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(source.data)[header.end : end]),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=header.delimiter,
                quote_char='"' if quoted else False,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    return table if len(table) == source.data.count(b"\n", header.end, end) + 1 else None


def rows(source: Source, header: Header, quoted: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, as wide as the header, with the line on which it begins."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    stream = io.BytesIO(source.data)
    stream.seek(header.end)
    reader = csv.reader(
        map(bytes.decode, stream),
        delimiter=header.delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    width = len(header.names)
    named = max((position + 1 for position, name in enumerate(header.names) if name), default=0)
    line = header.line + 1
    first: tuple[int, int] | None = None
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                if len(cells) < named or any(map(str.strip, cells[width:])):
                    raise source.error(line, _wrong_width(len(cells), named, header.delimiter))
                # A delimiter after every row is a habit. After only some, it may be one inside
                # a text that has pushed the later cells along.
                first = first or (line, len(cells))
                if len(cells) != first[1]:
                    line, found = max(first, (line, len(cells)), key=lambda row: row[1])
                    raise source.error(line, _wrong_width(found, named, header.delimiter))
                yield line, cells if len(cells) == width else (cells + [""] * width)[:width]
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        problem = (
            f"a cell is longer than the limit of {MAX_CELL:,} characters."
            if "limit" in str(error)
            else "a quotation mark opens a cell but does not close it. Put the whole cell in "
            'quotes and double the marks inside it: "He said ""no""".'
        )
        raise source.error(line, problem) from None


def _wrong_width(found: int, expected: int, delimiter: str) -> str:
    advice = (
        f"Put quotes around a cell that contains {delimiter!r}."
        if found > expected
        else "Complete the row, or remove it if it is a note."
    )
    return f"the header has {expected} cells but this row has {found}. {advice}"
