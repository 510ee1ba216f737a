"""Plain supervised training: Eq. 2 or Eq. 5 of Huang & Li (2019).

This class is `implicit-only`, `source-only`, `semi-baseline`, `transformer`, and the first stage
of every adapted model (Algorithm 1, line 1).
"""

import math
from collections.abc import Sequence

from torch import Tensor

from ..base import Example, Needs, Stage, Trained, TrainingSet
from ..domains import DOMAIN, LABELLED_FRACTION, SELECTION, supervised_needs
from ..features import CONTEXT, CORPUS, DIRECTION
from ..kernels.precision import CPU_BFLOAT16
from ..optimisers import Adam, minimise
from ..parameters import Parameter, Params, pretraining_parameters, training_parameters
from ..soft_labels import SOFT_LABELS
from ..text.adapter import LORA_RANK
from ..warmup import WARMUP, rate_factor
from .classifier import LABEL_SMOOTHING, NETWORK, Classifier

_FITTING = {
    "lr": Parameter(1e-4, "Adam's learning rate.", above=0),
    "warmup": WARMUP,
    **training_parameters(),
}


class Supervised(Classifier):
    hyperparameters = {
        **_FITTING,
        "label_smoothing": LABEL_SMOOTHING,
        "domain": DOMAIN,
        "labelled_fraction": LABELLED_FRACTION,
        "selection": SELECTION,
        **NETWORK,
        "direction": DIRECTION,
        "corpus": CORPUS,
        "context": CONTEXT,
        "soft_labels": SOFT_LABELS,
        "lora_rank": LORA_RANK,
        "cpu_bfloat16": CPU_BFLOAT16,
    }

    @classmethod
    def needs(cls, params: Params) -> Needs:
        return supervised_needs(params, bool(params["encoder"]))

    def start(self, data: TrainingSet, earlier: Trained | None) -> None:
        super().start(data, earlier)
        self.optimiser = Adam(self.parameters(), self.params["lr"])
        batches = math.ceil(len(data.labelled) / self.params["batch_size"])
        self.step, self.last_step = 0, batches * self.params["max_epochs"]

    def update(self, batch: Sequence[Example]) -> Tensor:
        if warmup := self.params["warmup"]:
            done = (self.step + 0.5) / self.last_step
            self.optimiser.lr = self.params["lr"] * rate_factor(done, warmup)
        self.step += 1
        loss = self.class_loss(self.encode(batch), batch, self.params["label_smoothing"])
        return minimise(loss, self.optimiser)


# As in the paper, pre-training always chooses its best epoch on explicit dev relations.
PRETRAIN = Stage(
    "pretrain",
    Supervised,
    prefix="pretrain_",
    fixed={
        "domain": "explicit",
        "labelled_fraction": 1.0,
        "selection": "source-dev",
        "direction": False,
        "corpus": False,
        "context": 0,
        "lora_rank": 0,
        "cpu_bfloat16": False,
    },
)
# The extra parameters of a model that starts from PRETRAIN.
PRETRAINING = {
    **pretraining_parameters(_FITTING, "Pre-training"),
    "label_smoothing": LABEL_SMOOTHING,
    **NETWORK,
}
