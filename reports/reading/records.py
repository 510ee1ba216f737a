"""JSON objects, one a line or in one array, with the line on which each begins."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from .text import Source

_BETWEEN = re.compile(r"[\s,]*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} occurs twice")
    return record


# Numbers stay as they were written, so that the labels 1.0 and 1.00 survive.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=_without_repeats
)


def json_records(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line number. Numbers are given as text."""
    if re.match(rb"\s*(\[|\{[ \t]*\n)", source.data):
        yield from _spread_over_lines(source)
        return
    for number, line in source.lines():
        line = line.strip()
        record, end = _parse(source, number, line, 0)
        if end < len(line) and line[end:] != ",":
            raise source.error(number, "text follows the JSON object. Write one object a line.")
        yield number, record


def _spread_over_lines(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    text = source.data.decode().rstrip()
    position, counted, line = 0, 0, 1
    if text.lstrip().startswith("["):
        if not text.endswith("]"):
            raise source.error(text.count("\n") + 1, "the JSON array is never closed.")
        position, text = text.index("[") + 1, text[:-1]
    while (gap := _BETWEEN.match(text, position)) and gap.end() < len(text):
        line += text.count("\n", counted, gap.end())
        counted = gap.end()
        record, position = _parse(source, line, text, counted)
        yield line, record


def _parse(source: Source, line: int, text: str, start: int) -> tuple[dict[str, Any], int]:
    try:
        record, end = _DECODER.raw_decode(text, start)
        if _SURROGATE.search(text, start, end):
            json.dumps(record, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        line += text.count("\n", start, error.pos)
        raise source.error(line, f"not valid JSON at column {error.colno}: {error.msg}.") from None
    except UnicodeEncodeError:
        raise source.error(line, "a \\u escape is half of a surrogate pair.") from None
    except RecursionError:
        raise source.error(line, "the JSON is nested too deeply.") from None
    except ValueError as error:
        raise source.error(line, f"{error}.") from None
    if not isinstance(record, dict):
        raise source.error(line, "expected a JSON object, in braces.")
    return record, end
