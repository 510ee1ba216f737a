"""Arrange tokenised pairs in the rows of a transformer's batch, by padding or by packing."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Tokens = NDArray[np.int64]  # [3, tokens]: ids, segments, and 1 where a token is only context
Rows = NDArray[np.int64]  # [5, rows, tokens]: those three, positions, and the pair or -1


def padded(pairs: Sequence[Tokens], padding: int) -> Rows:
    """Put each pair in a row of its own."""
    return _fill_rows(pairs, [(row, 0) for row in range(len(pairs))], padding, 0)


def packed(pairs: Sequence[Tokens], padding: int, first_position: int) -> Rows:
    """Put several pairs in a row. From the longest down, each goes in the first row with room."""
    lengths = np.array([pair.shape[1] for pair in pairs])
    used, places = np.zeros_like(lengths), [(0, 0)] * len(pairs)
    for index in np.argsort(-lengths, kind="stable"):
        row = int(np.argmax(used + lengths[index] <= lengths.max()))
        places[index] = row, used[row]
        used[row] += lengths[index]
    return _fill_rows(pairs, places, padding, first_position)


def _fill_rows(
    pairs: Sequence[Tokens], places: Sequence[tuple[int, int]], padding: int, first_position: int
) -> Rows:
    rows = np.zeros((5, 1 + max(places)[0], max(pair.shape[1] for pair in pairs)), np.int64)
    rows[0], rows[4] = padding, -1
    for index, (pair, (row, start)) in enumerate(zip(pairs, places, strict=True)):
        cells = rows[:, row, start : start + pair.shape[1]]
        cells[:3], cells[3], cells[4] = pair, first_position + np.arange(pair.shape[1]), index
    return rows
