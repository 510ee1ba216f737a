"""Comparing a fast path with its reference, in values and in gradients."""

import torch
from hypothesis import strategies as st

seeds = st.integers(0, 2**16)
# Few distinct lengths give ties; up to 60 sequences span several groups of the recurrence.
lengths = st.lists(st.integers(0, 6), min_size=1, max_size=60) | st.lists(
    st.integers(1, 30), min_size=1, max_size=3
)
# Below, at and between multiples of the vector width, and the papers' two sizes.
sizes = st.sampled_from([1, 3, 7, 8, 9, 16, 17, 33, 50, 67, 100])


def gradients(outputs, inputs):
    """Gradients of one fixed random mixture of the outputs; zeros for an input they do not use."""
    random = torch.Generator().manual_seed(0)
    loss = sum((out * torch.randn(out.shape, generator=random)).sum() for out in outputs)
    if not loss.requires_grad:
        return [torch.zeros_like(tensor) for tensor in inputs]
    return torch.autograd.grad(loss, inputs, materialize_grads=True)


def assert_close(actual, expected):
    """Equal to float32 rounding, which in a sum grows with its largest terms."""
    scale = max(1.0, expected.abs().max().item()) if expected.numel() else 1.0
    torch.testing.assert_close(actual, expected, rtol=0, atol=1e-5 * scale, check_dtype=False)


def assert_same(outputs, inputs, expected_outputs, expected_inputs):
    actual = [*outputs, *gradients(outputs, inputs)]
    expected = [*expected_outputs, *gradients(expected_outputs, expected_inputs)]
    for pair in zip(actual, expected, strict=True):
        assert_close(*pair)
