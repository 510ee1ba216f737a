"""A model of your own. A study file names it `own_model.py:BagOfWords`."""

import numpy as np
import torch
from torch import nn

from discotune.models import Model, Parameter, Vocabulary, training_parameters


class BagOfWords(Model):
    """The mean word vector of each argument, then a linear layer."""

    hyperparameters = {
        "lr": Parameter(0.02, "Adam's learning rate.", above=0),
        "size": Parameter(32, "Size of a word vector.", low=1),
        **training_parameters(batch_size=32, max_epochs=10, patience=3),
    }
    space = {"lr": {"low": 1e-3, "high": 0.1, "log": True}, "size": {"choices": [16, 32, 64]}}

    @classmethod
    def prepare(cls, params, data, earlier):
        # Whatever `__init__` needs to know of the training set; it is stored with the weights.
        texts = (text for example in data.labelled for text in example.pair)
        return {"words": Vocabulary.build(texts).words}

    def __init__(self, setup):
        super().__init__(setup)
        self.vocabulary = Vocabulary(self.info["words"])
        self.bag = nn.EmbeddingBag(len(self.vocabulary), self.params["size"])
        self.output = nn.Linear(2 * self.params["size"], len(self.labels))

    def start(self, data, earlier):
        self.optimiser = torch.optim.Adam(self.parameters(), self.params["lr"])

    def forward(self, pairs):
        ids = [self.vocabulary.encode(text) for pair in pairs for text in pair]
        words = torch.tensor(np.concatenate(ids), device=self.device)
        starts = torch.tensor([0, *map(len, ids[:-1])], device=self.device).cumsum(0)
        return self.output(self.bag(words, starts).view(len(pairs), -1))

    def update(self, batch):
        labels = torch.tensor([example.label for example in batch], device=self.device)
        loss = nn.functional.cross_entropy(self([example.pair for example in batch]), labels)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return loss

    def predict(self, pairs):
        return self(pairs).softmax(dim=1)
