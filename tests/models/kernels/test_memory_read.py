import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from discotune.models.kernels.memory_read import read_memory, read_memory_reference

from .oracle import assert_close, assert_same, seeds, sizes


@pytest.mark.parametrize("read", [read_memory, read_memory_reference])
def test_by_hand_with_no_some_and_all_slots_barred(read):
    memory = torch.tensor([[1.0, 0], [0, 1], [0, 4]], requires_grad=True)
    queries = torch.tensor([[math.log(2), 0]] * 4, requires_grad=True)
    knowledge = read(queries, memory, np.array([[0, 0], [2, 3], [0, 2], [0, 3]]))
    assert_close(knowledge, torch.tensor([[2 / 4, 5 / 4], [2 / 3, 1 / 3], [0, 4], [0, 0]]))
    knowledge.sum().backward()
    assert memory.grad is None
    assert not queries.grad[2:].any()


@given(st.integers(1, 5), st.integers(1, 40), sizes, st.booleans(), st.booleans(), seeds)
def test_matches_the_reference(batch, slots, hidden, bar, tied, seed):
    torch.manual_seed(seed)
    queries = (torch.randn(batch, hidden) / 2).requires_grad_()
    memory = torch.randn(1 if tied else slots, hidden).expand(slots, hidden) / 2
    barred = (
        np.sort(np.random.default_rng(seed).integers(0, slots + 1, (batch, 2))) if bar else None
    )
    expected = read_memory_reference(queries, memory, barred)
    assert_same([read_memory(queries, memory, barred)], [queries], [expected], [queries])


def test_a_write_before_the_backward_pass_is_an_error():
    memory = torch.randn(3, 2)
    knowledge = read_memory(torch.randn(1, 2, requires_grad=True), memory)
    memory[0] = 0
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        knowledge.sum().backward()
