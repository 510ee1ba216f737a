"""The LSTM recurrence and its gradient on a CPU, compiled. `RaggedLSTM.packed` is the reference.

Sequences are sorted by length and taken a group at a time, so that a group's state stays in the
first-level cache and those still running at a step are its first rows. The buffers in here are
rounded up to whole vectors (`width` from hidden, `gates` from 4 * hidden); what the extra lanes
hold reaches no result.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .compiled import Floats, array, compiled, helper
from .ragged import Indices, Ragged
from .simd import LANES, fma, load, load_part, sigmoid, splat, store, store_part, tanh
from .tiles import ROWS, product_16, product_24

GROUP = 6 * ROWS  # sequences
KEPT = 5  # vectors per unit kept for the gradient: four gates and the previous cell


@helper
def _product(a: Floats, b: Floats, out: Floats, rows: int, depth: int, columns: int) -> None:
    """out[:rows, :columns] += a[:rows, :depth] @ b[:depth, :columns], in whole tiles.

    `rows` is rounded up. `columns` is a whole number of vectors, at least two.
    """
    column = 0
    while column < columns:
        narrow = columns - column in (2 * LANES, 4 * LANES)
        for row in range(0, rows, ROWS):
            if narrow:
                product_16(a, b, out, row, column, 0, depth, True)
            else:
                product_24(a, b, out, row, column, 0, depth, True)
        column += (2 if narrow else 3) * LANES


@compiled
def _forward(
    table: Floats,  # [rows, directions * 4 * hidden]: W_ih x + b
    rows: Indices,  # [tokens]: each token's row of the table
    starts: Indices,  # [group]
    lengths: Indices,  # [group], longest first
    direction: int,
    weights: Floats,  # [hidden, gates]: W_hh transposed
    h: Floats,  # [GROUP, width]: the initial state, replaced by the final one
    c: Floats,
    sums: Floats,  # [GROUP, gates + LANES]: scratch
    outputs: Floats,  # [tokens, directions * hidden], written
    kept: Floats,  # [the group's tokens, KEPT * width], written in order of visit; or no rows
) -> None:
    hidden, gates = weights.shape
    running, visit = len(lengths), 0
    for step in range(lengths[0]):
        while lengths[running - 1] <= step:
            running -= 1
        for s in range(running):
            row = rows[starts[s] + (lengths[s] - 1 - step if direction else step)]
            for j in range(0, gates, LANES):
                store(sums, s, j, load_part(table, row, 4 * hidden * direction + j, 4 * hidden - j))
        _product(h, weights, sums, running, hidden, gates)
        for s in range(running):
            token = starts[s] + (lengths[s] - 1 - step if direction else step)
            for j in range(0, hidden, LANES):
                i = sigmoid(load(sums, s, j))
                f = sigmoid(load(sums, s, hidden + j))
                g = tanh(load(sums, s, 2 * hidden + j))
                o = sigmoid(load(sums, s, 3 * hidden + j))
                before = load(c, s, j)
                store(c, s, j, fma(f, before, i * g))
                store(h, s, j, o)
                if kept.shape[0]:
                    store(kept, visit, KEPT * j, i)
                    store(kept, visit, KEPT * j + LANES, f)
                    store(kept, visit, KEPT * j + 2 * LANES, g)
                    store(kept, visit, KEPT * j + 3 * LANES, o)
                    store(kept, visit, KEPT * j + 4 * LANES, before)
            # A loop of its own, or the CPU would idle while each tanh waits for its gates.
            for j in range(0, hidden, LANES):
                output = load(h, s, j) * tanh(load(c, s, j))
                store(h, s, j, output)
                store_part(outputs, token, direction * hidden + j, hidden - j, output)
            visit += 1


@compiled
def _backward(
    d_table: Floats,  # added to
    rows: Indices,
    starts: Indices,
    lengths: Indices,
    direction: int,
    weights: Floats,  # [4 * hidden, width]: W_hh
    d_weights: Floats,  # [width, gates]: transposed, added to
    d_h: Floats,  # [GROUP, width]: the final state's gradient, replaced by the initial one's
    d_c: Floats,
    d_sums: Floats,  # [GROUP, gates + LANES]: zeros, used as scratch
    previous: Floats,  # [GROUP, width]: scratch for h of the step before
    initial: Floats,  # [GROUP, width]: h before the first step
    outputs: Floats,
    d_outputs: Floats,
    kept: Floats,
) -> None:
    hidden, (width, gates) = weights.shape[0] // 4, d_weights.shape
    running, visit = 0, kept.shape[0]
    for step in range(lengths[0] - 1, -1, -1):
        while running < len(lengths) and lengths[running] > step:
            running += 1
        visit -= running
        for s in range(running):
            token = starts[s] + (lengths[s] - 1 - step if direction else step)
            # Downwards, so that what a gate's last vector spills on the next is then overwritten.
            for j in range((hidden - 1) // LANES * LANES, -1, -LANES):
                column, count = direction * hidden + j, hidden - j
                i = load(kept, visit + s, KEPT * j)
                f = load(kept, visit + s, KEPT * j + LANES)
                g = load(kept, visit + s, KEPT * j + 2 * LANES)
                o = load(kept, visit + s, KEPT * j + 3 * LANES)
                before = load(kept, visit + s, KEPT * j + 4 * LANES)
                squashed = tanh(fma(f, before, i * g))
                d_output = load(d_h, s, j) + load_part(d_outputs, token, column, count)
                d_cell = fma(d_output * o, 1 - squashed * squashed, load(d_c, s, j))
                store(d_sums, s, j, d_cell * g * (i * (1 - i)))
                store(d_sums, s, hidden + j, d_cell * before * (f * (1 - f)))
                store(d_sums, s, 2 * hidden + j, d_cell * i * (1 - g * g))
                store(d_sums, s, 3 * hidden + j, d_output * squashed * (o * (1 - o)))
                store(d_c, s, j, d_cell * f)
                store(d_h, s, j, splat(0))
                if step:
                    earlier = load_part(outputs, token + 2 * direction - 1, column, count)
                else:
                    earlier = load(initial, s, j)
                store(previous, s, j, earlier)
        for s in range(running):
            row = rows[starts[s] + (lengths[s] - 1 - step if direction else step)]
            for j in range(0, 4 * hidden, LANES):
                column, count = 4 * hidden * direction + j, 4 * hidden - j
                d_sum = load_part(d_table, row, column, count) + load(d_sums, s, j)
                store_part(d_table, row, column, count, d_sum)
        _product(d_sums, weights, d_h, running, 4 * hidden, width)
        _product(previous.T, d_sums, d_weights, hidden, running, gates)


def _round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit


def _zeros(*shape: int) -> Floats:
    return torch.zeros(shape, dtype=torch.float32).numpy()  # torch aligns to cache lines


class _Layout:
    """The order of a batch's sequences, and the padded buffers that the kernels work in."""

    def __init__(self, batch: Ragged, directions: int, hidden: int) -> None:
        self.directions, self.hidden = directions, hidden
        self.width = max(_round_up(hidden, LANES), 2 * LANES)
        self.gates = max(_round_up(4 * hidden, LANES), 2 * LANES)
        self.order = np.argsort(-batch.lengths, kind="stable")
        self.starts, self.lengths = batch.starts[self.order], batch.lengths[self.order]

    def groups(self) -> Iterator[tuple[int, slice, slice]]:
        """Each direction and group: its sequences, and its rows of the kept activations."""
        edges = [0, *np.cumsum(self.lengths).tolist()]
        for direction in range(self.directions):
            for first in range(0, len(self.order), GROUP):
                last = min(first + GROUP, len(self.order))
                yield direction, slice(first, first + GROUP), slice(edges[first], edges[last])

    def pad_state(self, state: Tensor | None) -> Floats:
        padded = _zeros(self.directions, _round_up(len(self.order), GROUP), self.width)
        if state is not None:
            padded[:, : len(self.order), : self.hidden] = array(state)[:, self.order]
        return padded

    def unpad_state(self, padded: Floats) -> Tensor:
        state = np.empty((self.directions, len(self.order), self.hidden), np.float32)
        state[:, self.order] = padded[:, : len(self.order), : self.hidden]
        return torch.from_numpy(state)


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        table: Tensor,
        rows: Ragged,
        w_hh: Tensor,
        h_0: Tensor | None,
        c_0: Tensor | None,
        keep: bool,
    ) -> tuple[Tensor, Tensor, Tensor]:
        directions, _, hidden = w_hh.shape
        layout = _Layout(rows, directions, hidden)
        tokens = len(rows.values)
        weights = _zeros(directions, hidden, layout.gates)
        weights[..., : 4 * hidden] = array(w_hh).mT
        h, c = layout.pad_state(h_0), layout.pad_state(c_0)
        sums = _zeros(GROUP, layout.gates + LANES)
        outputs = table.new_empty(tokens, directions * hidden)
        kept = table.new_empty(directions, tokens if keep else 0, KEPT * layout.width)

        inputs, written, kept_array = array(table), array(outputs), array(kept)
        indices = rows.values.contiguous().numpy()
        for d, group, visits in layout.groups():
            _forward(
                inputs, indices, layout.starts[group], layout.lengths[group], d, weights[d],
                h[d, group], c[d, group], sums, written, kept_array[d, visits],
            )  # fmt: skip

        ctx.save_for_backward(w_hh, h_0, outputs, kept)
        ctx.layout, ctx.indices, ctx.table_shape = layout, indices, table.shape
        ctx.set_materialize_grads(False)
        return outputs, layout.unpad_state(h), layout.unpad_state(c)

    @staticmethod
    @once_differentiable
    def backward(
        ctx: Any, d_outputs: Tensor | None, d_h_n: Tensor | None, d_c_n: Tensor | None
    ) -> tuple[Tensor | None, ...]:
        w_hh, h_0, outputs, kept = ctx.saved_tensors
        layout: _Layout = ctx.layout
        directions, hidden, width = layout.directions, layout.hidden, layout.width
        weights = _zeros(directions, 4 * hidden, width)
        weights[..., :hidden] = array(w_hh)
        d_weights = _zeros(directions, width, layout.gates)
        d_h, d_c, initial = (layout.pad_state(state) for state in (d_h_n, d_c_n, h_0))
        d_table = _zeros(*ctx.table_shape)
        d_sums, previous = _zeros(GROUP, layout.gates + LANES), _zeros(GROUP, width)

        incoming = _zeros(*outputs.shape) if d_outputs is None else array(d_outputs)
        outputs, kept = array(outputs), array(kept)
        for d, group, visits in layout.groups():
            d_sums.fill(0)  # a tile also covers sequences whose last token is not yet reached
            _backward(
                d_table, ctx.indices, layout.starts[group], layout.lengths[group], d,
                weights[d], d_weights[d], d_h[d, group], d_c[d, group], d_sums, previous,
                initial[d, group], outputs, incoming, kept[d, visits],
            )  # fmt: skip

        return (
            torch.from_numpy(d_table),
            None,
            torch.from_numpy(d_weights[:, :hidden, : 4 * hidden].mT.copy()),
            layout.unpad_state(d_h) if ctx.needs_input_grad[3] else None,
            layout.unpad_state(d_c) if ctx.needs_input_grad[4] else None,
            None,
        )


def recur(
    table: Tensor, rows: Ragged, w_hh: Tensor, state: tuple[Tensor, Tensor] | None
) -> tuple[Tensor, Tensor, Tensor]:
    """Outputs, final h and final c of an LSTM whose projected inputs are `table[rows.values]`.

    `table` is [rows, directions * 4 * hidden] and `w_hh` is [directions, 4 * hidden, hidden].
    """
    keep = torch.is_grad_enabled() and any(t.requires_grad for t in (table, w_hh, *(state or ())))
    h_0, c_0 = state or (None, None)
    outputs, h, c = _Recurrence.apply(table, rows, w_hh, h_0, c_0, keep)  # type: ignore[no-untyped-call]
    return outputs, h, c
