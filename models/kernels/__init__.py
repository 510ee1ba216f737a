"""The operations that training spends its time in, each beside a plain reference.

Batches are `Ragged`: flat values and their lengths, never padding.

    batch = Ragged.from_lists([[4, 9, 2], [], [7]])
    lstm = RaggedLSTM(100, 100, bidirectional=True)
    outputs, (h, c) = lstm.over_tokens(batch, embedding, dropout=0.5)
    outputs, (h, c) = lstm(batch.like(vectors), state=(h, c))
"""

from .lstm import RaggedLSTM
from .ragged import Ragged

__all__ = ["Ragged", "RaggedLSTM"]
