"""Eq. 1 of Huang & Li as a careful researcher writes it: padded batches and a packed `nn.LSTM`.

The tests' oracle and the benchmarks' baseline. It uses nothing of discotune.
"""

import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence


def pad(arguments):
    """Lists of token ids -> ([batch, longest] ids, [batch] lengths)."""
    tensors = [torch.as_tensor(argument) for argument in arguments]
    return pad_sequence(tensors, batch_first=True), torch.tensor([len(t) for t in tensors])


class StockEncoder(nn.Module):
    def __init__(self, embedding, hidden_size=50):
        super().__init__()
        width = 2 * hidden_size
        self.embedding = embedding
        self.lstm = nn.LSTM(
            embedding.embedding_dim, hidden_size, batch_first=True, bidirectional=True
        )
        self.w_c = nn.Linear(width, width)
        self.w_w = nn.Linear(width, width)
        self.u_w = nn.Parameter(torch.empty(width).uniform_(-(width**-0.5), width**-0.5))

    def forward(self, arg1, arg2):
        return torch.cat([self.argument(*arg1), self.argument(*arg2)], dim=1)

    def argument(self, ids, lengths):
        vectors = self.embedding(ids)
        packed = pack_padded_sequence(vectors, lengths, batch_first=True, enforce_sorted=False)
        h, _ = pad_packed_sequence(self.lstm(packed)[0], batch_first=True)
        return self.pool(h, self.w_c(h), lengths)

    def pool(self, h, z, lengths):
        padding = torch.arange(h.shape[1]) >= lengths.unsqueeze(1)
        scores = (torch.tanh(self.w_w(h)) @ self.u_w).masked_fill(padding, -torch.inf)
        return torch.bmm(scores.softmax(dim=1).unsqueeze(1), z).squeeze(1)

    def copy_weights(self, encoder):
        """Take a `PairEncoder`'s weights."""
        weights = encoder.state_dict()
        self.load_state_dict({name.replace(".stock", ""): weights[name] for name in weights})
        return self
