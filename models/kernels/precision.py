"""Decide where training uses bfloat16, and keep parts of a model in full precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ..parameters import Parameter, Params

# Unlike `mixed_precision` it is off by default, because most CPUs only emulate bfloat16.
CPU_BFLOAT16 = Parameter(
    False, "Train a Hugging Face encoder in bfloat16 on the CPU. Slow without AVX512-BF16 or AMX."
)


def has_bfloat16(device: torch.device) -> bool:
    """Return whether the device is a GPU with bfloat16 arithmetic. An older one emulates it."""
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def trains_in_bfloat16(params: Params, device: torch.device) -> bool:
    """Return whether a stage with these parameters trains under autocast on this device."""
    if device.type == "cpu":
        return bool(params.get("cpu_bfloat16"))
    return bool(params.get("mixed_precision")) and has_bfloat16(device)


@contextmanager
def full_precision() -> Iterator[None]:
    """Suspend CUDA's autocast. The caller must cast its inputs to the type of its weights."""
    with torch.autocast("cuda", enabled=False):
        yield
