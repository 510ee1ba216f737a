"""A one-layer LSTM over ragged batches."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from .ragged import Ragged, send

State = tuple[Tensor, Tensor]  # (h, c), each [directions, sequences, hidden], as in nn.LSTM


class RaggedLSTM(nn.Module):
    """`nn.LSTM`'s mathematics without padding. `stock` is the `nn.LSTM` that holds the weights."""

    def __init__(self, input_size: int, hidden_size: int, *, bidirectional: bool = False) -> None:
        super().__init__()
        self.stock = nn.LSTM(input_size, hidden_size, bidirectional=bidirectional)
        self.directions = 2 if bidirectional else 1

    def forward(self, inputs: Ragged, state: State | None = None) -> tuple[Ragged, State]:
        """[tokens, input] -> [tokens, directions * hidden], and each sequence's final state.

        An empty sequence's final state is its initial one, which is zero unless given.
        """
        return self.packed(inputs, state)

    def over_tokens(
        self,
        tokens: Ragged,
        embedding: nn.Embedding,
        *,
        dropout: float = 0.0,
        state: State | None = None,
    ) -> tuple[Ragged, State]:
        """`forward` over embedded token ids. `dropout` acts on the vectors, in training only."""
        vectors = nn.functional.dropout(embedding(tokens.values), dropout, self.training)
        return self.forward(tokens.like(vectors), state)

    def packed(self, inputs: Ragged, state: State | None = None) -> tuple[Ragged, State]:
        """`forward` through `nn.LSTM`, which is cuDNN on a GPU. All indices come from the host."""
        values, lengths, device = inputs.values, inputs.lengths, inputs.values.device
        hidden = self.stock.hidden_size
        if state is None:
            zeros = values.new_zeros(self.directions, len(inputs), hidden)
            state = (zeros, zeros)
        if not len(values):
            return inputs.like(values.new_zeros(0, self.directions * hidden)), state

        longest_first = np.argsort(-lengths, kind="stable")
        rank = np.argsort(longest_first)
        time_major = np.lexsort((rank[inputs.owners], inputs.positions))
        steps = torch.from_numpy(np.bincount(inputs.positions))
        running = send(longest_first[: np.count_nonzero(lengths)], device)

        outputs, (h, c) = self.stock(
            PackedSequence(values.index_select(0, send(time_major, device)), steps),
            (state[0].index_select(1, running), state[1].index_select(1, running)),
        )
        return (
            inputs.like(outputs.data.index_select(0, send(np.argsort(time_major), device))),
            (state[0].index_copy(1, running, h), state[1].index_copy(1, running, c)),
        )
