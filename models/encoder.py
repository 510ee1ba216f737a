"""The inner-attention BiLSTM pair encoder of Huang & Li (2019), section 3.1."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from .kernels import Ragged, RaggedLSTM


class PairEncoder(nn.Module):
    """Eq. 1 on each argument with shared weights, then the two side by side.

    `embedding` is frozen or trainable as its weight's `requires_grad` says, and `dropout` acts on
    its vectors. The caller cuts long arguments. An empty argument encodes to zeros: Eq. 1's sum
    has no term.
    """

    def __init__(self, embedding: nn.Embedding, hidden_size: int = 50, dropout: float = 0.0):
        super().__init__()
        width = 2 * hidden_size
        self.embedding = embedding
        self.dropout = dropout
        self.lstm = RaggedLSTM(embedding.embedding_dim, hidden_size, bidirectional=True)
        self.w_c = nn.Linear(width, width)
        self.w_w = nn.Linear(width, width)
        self.u_w = nn.Parameter(torch.empty(width).uniform_(-(width**-0.5), width**-0.5))
        self.output_size = 2 * width

    def forward(self, arg1: Ragged, arg2: Ragged) -> Tensor:
        """Token ids of the two arguments -> [batch, output_size], 200 at the paper's size."""
        h, _ = self.lstm.over_tokens(Ragged.cat([arg1, arg2]), self.embedding, dropout=self.dropout)
        scores = h.like(torch.tanh(self.w_w(h.values)) @ self.u_w).padded(-1e30)
        z = h.like(self.w_c(h.values)).padded()
        arguments = (scores.softmax(1).unsqueeze(2) * z).sum(1)
        return torch.cat([arguments[: len(arg1)], arguments[len(arg1) :]], dim=1)
