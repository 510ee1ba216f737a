"""A Hugging Face encoder over the argument pair."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..batching import chunked
from ..kernels.ragged import send
from ..parameters import Params
from .adapter import Adapted
from .backbone import BACKBONE, find
from .packing import Rows, Tokens, packed, padded
from .pair_tokens import PairTokeniser
from .pretrained import Checkpoint, as_tensor, blank_network

# These encoders accept position ids and a token-by-token attention mask, so several pairs can share
# a row. Those marked True start their positions just after the padding id.
_PACKS = dict.fromkeys(("bert", "distilbert", "electra"), False)
_PACKS |= dict.fromkeys(("roberta", "xlm-roberta", "camembert"), True)
# For other encoders, pairs are sorted by length and run in groups, to reduce padding.
_GROUP = {"cpu": 16, "cuda": 128}


class TransformerEncoder(nn.Module):
    """Encodes both arguments as one sequence, and averages the states of the last layer.

    The pair's tokens attend to any context, but its own states stay out of the average. Otherwise
    a long context would outweigh a short pair.
    """

    tokeniser_class = PairTokeniser

    def __init__(self, params: Params, info: Mapping[str, Any]) -> None:
        super().__init__()
        self.network: Any
        if BACKBONE in info:
            checkpoint = find(info[BACKBONE])
            self.network, info = (
                Adapted(checkpoint, params["lora_rank"]),
                {**checkpoint.info, **info},
            )
        else:
            self.network = blank_network(info)
        config = self.network.config
        self.output_size: int = config.hidden_size
        self.text = self.tokeniser_class(params, info)
        self.padding, self.segments = info["padding"], info["segments"]
        self.first_position: int | None = None
        if config.model_type in _PACKS and not getattr(config, "is_decoder", False):
            self.first_position = config.pad_token_id + 1 if _PACKS[config.model_type] else 0

    def load(self, checkpoint: Checkpoint) -> None:
        """Copy the pretrained weights. An adapter shares them, and needs no copy."""
        if not isinstance(self.network, Adapted):
            self.network.load_state_dict({k: as_tensor(v) for k, v in checkpoint.weights.items()})

    def cut_share(self, pairs: Sequence[tuple[str, ...]]) -> float:
        """Return the share of pairs that are truncated."""
        return sum(map(self.text.is_cut, pairs)) / max(len(pairs), 1)

    def forward(self, pairs: Sequence[tuple[str, ...]], *, dropout: bool = True) -> Tensor:
        """Return the features, [pairs, output_size]."""
        return self.encode(list(map(self.text.tokens, pairs)), dropout=dropout)

    def encode(self, tokens: Sequence[Tokens], *, dropout: bool = True) -> Tensor:
        """Return the features of tokenised sequences, [sequences, output_size]."""
        if self.network.training != (self.training and dropout):
            self.network.train(self.training and dropout)
        device = self.network.device
        if self.first_position is not None:
            return self._pooled(packed(tokens, self.padding, self.first_position), device)
        order = np.argsort([t.shape[1] for t in tokens], kind="stable")
        size = _GROUP.get(device.type, _GROUP["cpu"])
        groups = [[tokens[i] for i in part] for part in chunked(order.tolist(), size)]
        features = torch.cat([self._pooled(padded(g, self.padding), device) for g in groups])
        return features[send(np.argsort(order), device)]

    def _counted(self, ids: Tensor, owners: Tensor) -> Tensor:
        """For each token, return the pair whose mean includes it, or -1."""
        return owners

    def _pooled(self, rows: Rows, device: torch.device) -> Tensor:
        # Each is [rows, tokens].
        ids, segments, is_context, positions, owners = send(rows, device).unbind()
        inputs = {"token_type_ids": segments} if self.segments else {}
        if self.first_position is None:
            inputs["attention_mask"] = (owners >= 0).long()
        else:  # a token attends only to its own pair
            same = owners[:, None, :, None] == owners[:, None, None, :]
            inputs["attention_mask"] = torch.where(same, 0.0, -torch.inf)
            inputs["position_ids"] = positions
        states: Tensor = self.network(input_ids=ids, **inputs)[0].float()
        pairs = torch.arange(int(rows[-1].max()) + 1, device=device)
        counted = self._counted(ids, owners.masked_fill(is_context == 1, -1)).flatten()
        members = (counted == pairs[:, None]).float()  # [pairs, rows * tokens]
        return members @ states.flatten(0, 1) / members.sum(1, keepdim=True)
