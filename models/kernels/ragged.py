"""Sequences of different lengths, stored end to end without padding."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Indices = NDArray[np.int64]


def send(array: NDArray[np.generic], device: torch.device | str) -> Tensor:
    """A host array as a tensor on `device`, without waiting for the device's queued work."""
    tensor = torch.from_numpy(array)
    if torch.device(device).type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


@dataclass(frozen=True, eq=False)
class Ragged:
    """A batch of sequences, any of which may be empty.

    The lengths stay on the host, so that planning a batch never waits for a GPU.
    """

    values: Tensor  # [tokens, ...]: the first sequence, then the second, and so on
    lengths: Indices  # [sequences]

    def __post_init__(self) -> None:
        # The compiled kernels check no bounds, so this is where a wrong length must stop.
        lengths = np.ascontiguousarray(self.lengths, dtype=np.int64)
        if lengths.ndim != 1 or lengths.min(initial=0) < 0 or lengths.sum() != len(self.values):
            raise ValueError(
                f"lengths must be a list of counts that add up to the {len(self.values)} values, "
                f"got {lengths}"
            )
        object.__setattr__(self, "lengths", lengths)

    @classmethod
    def from_lists(
        cls, sequences: Iterable[Sequence[int] | Indices], device: torch.device | str = "cpu"
    ) -> Ragged:
        """Token ids from one list or array per sequence."""
        arrays = [np.asarray(sequence, dtype=np.int64) for sequence in sequences]
        values = np.concatenate(arrays) if arrays else np.empty(0, np.int64)
        return cls(send(values, device), np.array([len(array) for array in arrays], np.int64))

    @classmethod
    def cat(cls, batches: Sequence[Ragged]) -> Ragged:
        """The sequences of all the batches, in order."""
        return cls(
            torch.cat([batch.values for batch in batches]),
            np.concatenate([batch.lengths for batch in batches]),
        )

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def starts(self) -> Indices:
        """[sequences]: where in `values` each sequence begins."""
        return np.cumsum(self.lengths) - self.lengths

    @property
    def owners(self) -> Indices:
        """[tokens]: the sequence that each token belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def positions(self) -> Indices:
        """[tokens]: each token's place in its own sequence."""
        return np.arange(len(self.values)) - np.repeat(self.starts, self.lengths)

    def like(self, values: Tensor) -> Ragged:
        """Other values, one per token, in the same sequences."""
        return Ragged(values, self.lengths)

    def split(self) -> tuple[Tensor, ...]:
        """One tensor per sequence."""
        return torch.split(self.values, self.lengths.tolist())

    def padded(self, fill: float = 0.0) -> Tensor:
        """[sequences, longest, ...], with `fill` after each sequence's end."""
        longest, rest = int(self.lengths.max(initial=0)), self.values.shape[1:]
        flat = self.values.new_full((len(self) * longest, *rest), fill)
        cells = send(self.owners * longest + self.positions, self.values.device)
        return flat.index_copy(0, cells, self.values).view(len(self), longest, *rest)

    def unpad(self, padded: Tensor) -> Ragged:
        """The inverse of `padded`: this batch's real tokens out of [sequences, steps, ...]."""
        cells = send(self.owners * padded.shape[1] + self.positions, padded.device)
        return self.like(padded.flatten(0, 1).index_select(0, cells))
