"""Choose the device of a single model, and say how a model runs on its device."""

import logging

import torch

from ...models import Model
from ...models.kernels import switch
from ...models.kernels.precision import trains_in_bfloat16
from ...models.parameters import Params
from ...models.text.backbone import frozen_precision
from ...models.text.memory import stays_frozen
from ...models.text.pretrained import Checkpoint, read_checkpoint, read_decoder, read_masked_model
from ..errors import InputError
from ..system.hardware import gpu_problem
from ..system.provenance import version
from .fold_data import TrainData
from .model_spec import Recipe
from .stage_plan import files_of

log = logging.getLogger("discotune")

_MIXED = "bfloat16 mixed precision"
_READERS = (read_checkpoint, read_masked_model, read_decoder)


def names_pretrained_network(model: type[Model], params: Params) -> bool:
    """Return whether these parameters give the model a Hugging Face network."""
    declared = model.hyperparameters.items()
    return any(parameter.reader in _READERS and params.get(name) for name, parameter in declared)


def check_device(device: str | None) -> None:
    """Refuse a device that the user has named and that cannot be used."""
    if device not in (None, "cpu", "cuda"):
        raise InputError(f"the device must be cpu or cuda, not {device!r}.")
    if device == "cuda" and (problem := gpu_problem()):
        raise InputError(f"torch finds no GPU that it can use: {problem} Or use --device cpu.")


def default_device(has_pretrained_network: bool) -> str:
    """Return `cuda` for a Hugging Face model if a GPU works, or else `cpu`."""
    if not has_pretrained_network or gpu_problem():
        return "cpu"
    log.info("This Hugging Face model takes the GPU. --device cpu keeps it on the CPU.")
    return "cuda"


def cpu_facts(recipe: Recipe) -> dict[str, str]:
    """Return the `precision` of a recipe on the CPU, unless it is the usual one."""
    is_mixed = trains_in_bfloat16(recipe.params, torch.device("cpu"))
    return {"precision": _MIXED} if is_mixed else {}


def gpu_facts(recipe: Recipe, data: TrainData) -> dict[str, str]:
    """Return the `kernels` and the `precision` of a recipe on this GPU, where they are known."""
    facts = {}
    if recipe.model.trains_with_torch and (triton := switch.choice()) is not None:
        facts["kernels"] = "triton" if triton else "torch"
        facts |= {"triton": version("triton")} if triton else {}
    device, step = torch.device("cuda"), recipe.model.steps(recipe.params)[-1]
    if trains_in_bfloat16(step.params, device) and step.params.get("max_epochs") != 0:
        facts["precision"] = _MIXED
    elif recipe.model.is_built_in and "mixed_precision" in step.params:
        facts["precision"] = "float32"
    else:  # the model's own code decides
        return facts
    for network in (file.content for file in files_of(step, data.files).values()):
        is_frozen = isinstance(network, Checkpoint) and stays_frozen(step.params, network)
        if is_frozen and (dtype := frozen_precision(network, device)) != torch.float32:
            facts["precision"] += f" with a frozen backbone in {str(dtype).removeprefix('torch.')}"
    return facts
