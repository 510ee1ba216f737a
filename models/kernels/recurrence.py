"""The LSTM recurrence and its gradient on a CPU, compiled. `RaggedLSTM.packed` is the reference.

Sequences are sorted by length and taken a group at a time, so that a group's state stays in the
first-level cache and those still running at a step are its first rows. The buffers in here round
each gate up to whole vectors; the extra units have zero weights and stay zero.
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
from .simd import (
    LANES,
    WIDE,
    fma,
    load,
    load_part,
    load_wide,
    sigmoid,
    splat,
    store,
    store_part,
    tanh,
)

GROUP = 24  # sequences; a multiple of TILE
TILE = 4  # rows per product: enough sums to hide their latency, few enough to stay in registers
KEPT = 5  # vectors per unit kept for the gradient: four gates and the previous cell


@helper
def _add_product(out: Floats, left: Floats, right: Floats, rows: int, depth: int) -> None:
    """out[:rows] += left[:rows, :depth] @ right[:depth], with `rows` rounded up to a tile."""
    for column in range(0, out.shape[1], WIDE):
        for row in range(0, rows, TILE):
            first = load_wide(out, row, column)
            second = load_wide(out, row + 1, column)
            third = load_wide(out, row + 2, column)
            fourth = load_wide(out, row + 3, column)
            for k in range(depth):
                shared = load_wide(right, k, column)
                first = fma(left[row, k], shared, first)
                second = fma(left[row + 1, k], shared, second)
                third = fma(left[row + 2, k], shared, third)
                fourth = fma(left[row + 3, k], shared, fourth)
            store(out, row, column, first)
            store(out, row + 1, column, second)
            store(out, row + 2, column, third)
            store(out, row + 3, column, fourth)


@compiled
def _forward(
    table: Floats,  # [rows, directions * 4 * hidden]: W_ih x + b
    rows: Indices,  # [tokens]: each token's row of the table
    starts: Indices,  # [group]
    lengths: Indices,  # [group], longest first
    direction: int,
    weights: Floats,  # [hidden, 4 * width]: W_hh transposed
    h: Floats,  # [GROUP, >= width]: the initial state, replaced by the final one
    c: Floats,
    sums: Floats,  # [GROUP, 4 * width]: scratch
    outputs: Floats,  # [tokens, directions * hidden], written
    kept: Floats,  # [the group's tokens, KEPT * width], written in order of visit; or no rows
) -> None:
    hidden, width = weights.shape[0], weights.shape[1] // 4
    running, visit = len(lengths), 0
    for step in range(lengths[0]):
        while lengths[running - 1] <= step:
            running -= 1
        for s in range(running):
            row = rows[starts[s] + (lengths[s] - 1 - step if direction else step)]
            for gate in range(4):
                first = (4 * direction + gate) * hidden
                for j in range(0, width, LANES):
                    store(sums, s, gate * width + j, load_part(table, row, first + j, hidden - j))
        _add_product(sums, h, weights, running, hidden)
        for s in range(running):
            token = starts[s] + (lengths[s] - 1 - step if direction else step)
            for j in range(0, width, LANES):
                i = sigmoid(load(sums, s, j))
                f = sigmoid(load(sums, s, width + j))
                g = tanh(load(sums, s, 2 * width + j))
                o = sigmoid(load(sums, s, 3 * width + j))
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
            for j in range(0, width, LANES):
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
    weights: Floats,  # [4 * width, >= width]: W_hh
    d_weights: Floats,  # [hidden rounded up to a tile, 4 * width]: transposed, added to
    d_h: Floats,  # [GROUP, >= width]: the final state's gradient, replaced by the initial one's
    d_c: Floats,
    d_sums: Floats,  # [GROUP, 4 * width]: zeros, used as scratch
    previous: Floats,  # [GROUP, width]: scratch for h of the step before
    initial: Floats,  # [GROUP, >= width]: h before the first step
    outputs: Floats,
    d_outputs: Floats,
    kept: Floats,
    hidden: int,
) -> None:
    width = weights.shape[0] // 4
    running, visit = 0, kept.shape[0]
    for step in range(lengths[0] - 1, -1, -1):
        while running < len(lengths) and lengths[running] > step:
            running += 1
        visit -= running
        for s in range(running):
            token = starts[s] + (lengths[s] - 1 - step if direction else step)
            for j in range(0, width, LANES):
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
                store(d_sums, s, width + j, d_cell * before * (f * (1 - f)))
                store(d_sums, s, 2 * width + j, d_cell * i * (1 - g * g))
                store(d_sums, s, 3 * width + j, d_output * squashed * (o * (1 - o)))
                store(d_c, s, j, d_cell * f)
                store(d_h, s, j, splat(0))
                if step:
                    store(
                        previous, s, j, load_part(outputs, token + 2 * direction - 1, column, count)
                    )
                else:
                    store(previous, s, j, load(initial, s, j))
        for s in range(running):
            row = rows[starts[s] + (lengths[s] - 1 - step if direction else step)]
            for gate in range(4):
                first = (4 * direction + gate) * hidden
                for j in range(0, width, LANES):
                    d_sum = load_part(d_table, row, first + j, hidden - j)
                    d_sum = d_sum + load(d_sums, s, gate * width + j)
                    store_part(d_table, row, first + j, hidden - j, d_sum)
        _add_product(d_h, d_sums, weights, running, 4 * width)
        _add_product(d_weights, previous.T, d_sums, hidden, running)


def _round_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit


def _zeros(*shape: int) -> Floats:
    return torch.zeros(shape, dtype=torch.float32).numpy()  # torch aligns to cache lines


class _Layout:
    """The order of a batch's sequences, and the padded buffers that the kernels work in."""

    def __init__(self, batch: Ragged, directions: int, hidden: int) -> None:
        self.directions, self.hidden = directions, hidden
        self.width = _round_up(hidden, LANES)
        self.wide = _round_up(hidden, WIDE)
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
        padded = _zeros(self.directions, _round_up(len(self.order), GROUP), self.wide)
        if state is not None:
            padded[:, : len(self.order), : self.hidden] = array(state)[:, self.order]
        return padded

    def unpad_state(self, padded: Floats) -> Tensor:
        state = np.empty((self.directions, len(self.order), self.hidden), np.float32)
        state[:, self.order] = padded[:, : len(self.order), : self.hidden]
        return torch.from_numpy(state)

    def gates(self, w_hh: Tensor) -> Floats:
        """W_hh as [directions, gate, unit, input]."""
        return array(w_hh).reshape(self.directions, 4, self.hidden, self.hidden)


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
        width, tokens = layout.width, len(rows.values)
        weights = _zeros(directions, hidden, 4, width)
        weights[..., :hidden] = layout.gates(w_hh).transpose(0, 3, 1, 2)
        weights = weights.reshape(directions, hidden, 4 * width)
        h, c, sums = layout.pad_state(h_0), layout.pad_state(c_0), _zeros(GROUP, 4 * width)
        outputs = table.new_empty(tokens, directions * hidden)
        kept = table.new_empty(directions, tokens if keep else 0, KEPT * width)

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
        weights = _zeros(directions, 4, width, layout.wide)
        weights[:, :, :hidden, :hidden] = layout.gates(w_hh)
        weights = weights.reshape(directions, 4 * width, layout.wide)
        d_weights = _zeros(directions, _round_up(hidden, TILE), 4 * width)
        d_h, d_c, initial = (layout.pad_state(state) for state in (d_h_n, d_c_n, h_0))
        d_table = _zeros(*ctx.table_shape)
        d_sums, previous = _zeros(GROUP, 4 * width), _zeros(GROUP, width)

        incoming = _zeros(*outputs.shape) if d_outputs is None else array(d_outputs)
        outputs, kept = array(outputs), array(kept)
        for d, group, visits in layout.groups():
            d_sums.fill(0)  # a tile also covers sequences whose last token is not yet reached
            _backward(
                d_table, ctx.indices, layout.starts[group], layout.lengths[group], d,
                weights[d], d_weights[d], d_h[d, group], d_c[d, group], d_sums, previous,
                initial[d, group], outputs, incoming, kept[d, visits], hidden,
            )  # fmt: skip

        d_gates = d_weights[:, :hidden].reshape(directions, hidden, 4, width)[..., :hidden]
        return (
            torch.from_numpy(d_table),
            None,
            torch.from_numpy(d_gates.transpose(0, 2, 3, 1).reshape(w_hh.shape)),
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
