"""Attention pooling of each sequence by a learned query (Yang et al., 2016)."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from .compiled import Floats, array, can_compile, compiled
from .ragged import Indices, Ragged
from .simd import LANES, fma, load_part, splat, store_part, tanh, total


def attention_weights(h: Ragged, weight: Tensor, bias: Tensor, query: Tensor) -> Ragged:
    """alpha_i = softmax over its sequence of tanh(weight h_i + bias) . query; [tokens]."""
    scores = torch.tanh(torch.addmm(bias, h.values, weight.T)) @ query
    # A finite fill, since a row of -inf, which an empty sequence would be, has no softmax.
    return h.unpad(h.like(scores).padded(torch.finfo(scores.dtype).min).softmax(dim=1))


def attention_pool_reference(h: Ragged, weight: Tensor, bias: Tensor, query: Tensor) -> Tensor:
    """`attention_pool` in plain torch, for any device and precision."""
    alpha = attention_weights(h, weight, bias, query)
    return h.like(alpha.values.unsqueeze(1) * h.values).padded().sum(dim=1)


def attention_pool(h: Ragged, weight: Tensor, bias: Tensor, query: Tensor) -> Tensor:
    """The sum of alpha_i h_i over each sequence: [tokens, size] -> [sequences, size]."""
    if not can_compile(h.values, weight, bias, query):
        return attention_pool_reference(h, weight, bias, query)
    if not bias.shape == query.shape == weight.shape[:1]:
        raise ValueError(
            f"bias and query must each have one entry per row of the {tuple(weight.shape)} "
            f"weight, got {tuple(bias.shape)} and {tuple(query.shape)}"
        )
    pooled: Tensor = _Pool.apply(h.values, h.lengths, weight, bias, query)  # type: ignore[no-untyped-call]
    return pooled


@compiled
def _forward(
    h: Floats,  # [tokens, size]
    lengths: Indices,
    u: Floats,  # [tokens, units]: weight h, replaced by tanh(weight h + bias)
    bias: Floats,  # [1, units]
    query: Floats,  # [1, units]
    alpha: Floats,  # [tokens], written
    pooled: Floats,  # [sequences, size], written
) -> None:
    size, units, end = h.shape[1], u.shape[1], 0
    for s in range(len(lengths)):
        start, end = end, end + lengths[s]
        highest = -math.inf
        for t in range(start, end):
            score = splat(0)
            for j in range(0, units, LANES):
                value = tanh(load_part(u, t, j, units - j) + load_part(bias, 0, j, units - j))
                store_part(u, t, j, units - j, value)
                score = fma(value, load_part(query, 0, j, units - j), score)
            alpha[t] = total(score)
            if alpha[t] > highest:
                highest = alpha[t]
        mass = 0.0
        for t in range(start, end):
            alpha[t] = math.exp(alpha[t] - highest)
            mass += alpha[t]
        for t in range(start, end):
            alpha[t] /= mass
        for j in range(0, size, LANES):
            mean = splat(0)
            for t in range(start, end):
                mean = fma(alpha[t], load_part(h, t, j, size - j), mean)
            store_part(pooled, s, j, size - j, mean)


@compiled
def _backward(
    h: Floats,
    lengths: Indices,
    u: Floats,
    query: Floats,
    alpha: Floats,
    d_pooled: Floats,
    d_scores: Floats,  # [tokens], written
    d_sums: Floats,  # [tokens, units], written: the gradient of weight h + bias
    d_h: Floats,  # [tokens, size], written: the part that does not pass through alpha
) -> None:
    size, units, end = h.shape[1], u.shape[1], 0
    for s in range(len(lengths)):
        start, end = end, end + lengths[s]
        expected = 0.0
        for t in range(start, end):
            d_alpha = splat(0)
            for j in range(0, size, LANES):
                incoming = load_part(d_pooled, s, j, size - j)
                d_alpha = fma(incoming, load_part(h, t, j, size - j), d_alpha)
                store_part(d_h, t, j, size - j, incoming * alpha[t])
            d_scores[t] = total(d_alpha)
            expected += alpha[t] * d_scores[t]
        for t in range(start, end):
            d_score = alpha[t] * (d_scores[t] - expected)
            d_scores[t] = d_score
            for j in range(0, units, LANES):
                value = load_part(u, t, j, units - j)
                d_u = load_part(query, 0, j, units - j) * d_score
                store_part(d_sums, t, j, units - j, d_u * (1 - value * value))


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, h: Tensor, lengths: Indices, weight: Tensor, bias: Tensor, query: Tensor
    ) -> Tensor:
        u = h @ weight.T
        alpha, pooled = h.new_empty(len(h)), h.new_empty(len(lengths), h.shape[1])
        _forward(
            array(h), lengths, array(u), array(bias)[np.newaxis], array(query)[np.newaxis],
            array(alpha), array(pooled),
        )  # fmt: skip
        ctx.save_for_backward(h, weight, query, u, alpha)
        ctx.lengths = lengths
        return pooled

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_pooled: Tensor) -> tuple[Tensor | None, ...]:
        h, weight, query, u, alpha = ctx.saved_tensors
        d_scores, d_sums, d_h = h.new_empty(len(h)), h.new_empty(u.shape), h.new_empty(h.shape)
        _backward(
            array(h), ctx.lengths, array(u), array(query)[np.newaxis], array(alpha),
            array(d_pooled), array(d_scores), array(d_sums), array(d_h),
        )  # fmt: skip
        return d_h.addmm_(d_sums, weight), None, d_sums.T @ h, d_sums.sum(dim=0), d_scores @ u
