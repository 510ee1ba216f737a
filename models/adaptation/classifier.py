"""The network of all of Huang & Li's (2019) models: an encoder M and a classifier C.

Eq. 1 is in encoder.py. Eq. 2, 5 and 9 are `Classifier.class_loss`.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..base import Example, Model, Pair, Setup, Stage, Trained, TrainingSet
from ..errors import ModelError
from ..features import seen_corpora
from ..kernels.ragged import Indices, Ragged, send, send_together
from ..parameters import File, Parameter, Params
from ..registry import NO_BILSTM
from ..soft_labels import targets
from ..text.adapter import require_peft
from ..text.backbone import reference_to
from ..text.pretrained import read_checkpoint
from ..text.tokens import TRUNCATION, Vocabulary, cut_share, kept_parts, shared_vocabulary
from ..text.transformer import TransformerEncoder
from ..text.vectors import WordVectors, vector_parameters
from .encoder import PairEncoder

_BILSTM_LENGTH = 80  # tokens of each argument, as in the paper

NETWORK = {
    "encoder": Parameter(
        "",
        "A Hugging Face encoder: a name, name@revision or a folder. If empty, the BiLSTM.",
        reader=read_checkpoint,
    ),
    "max_length": Parameter(
        0,
        "Tokens kept of each argument. 0 means 80 for the BiLSTM, and as many as fit in a "
        "Hugging Face encoder.",
        low=0,
    ),
    "truncation": TRUNCATION,
    "hidden_size": Parameter(50, "LSTM units in each direction.", low=1, high=4096),
    "dropout": Parameter(0.0, "Dropout on the features, before the classifier.", low=0, below=1),
    "train_embeddings": Parameter(False, "Update the BiLSTM's word vectors."),
    **vector_parameters(),
}
LABEL_SMOOTHING = Parameter(0.0, "Epsilon of Eq. 5. 0 turns label smoothing off.", low=0, below=1)


@lru_cache(8)
def _kept_ids(
    vocabulary: Vocabulary, start: int | None, stop: int | None
) -> Callable[[str], bytes]:
    """Return a cached function from a text to its ids. Bytes are joined faster than arrays are."""
    return lru_cache(2**18)(lambda text: vocabulary.encode(text)[start:stop].tobytes())


class BiLstmEncoder(nn.Module):
    """Tokenises argument pairs, and encodes them by Eq. 1."""

    def __init__(self, params: Params, words: Sequence[str]) -> None:
        super().__init__()
        self.vocabulary = shared_vocabulary(words)
        self.max_length = params["max_length"] or _BILSTM_LENGTH
        self.kept = kept_parts(params["truncation"], self.max_length)
        shape, frozen = (len(words), params["embedding_dim"]), not params["train_embeddings"]
        embedding = nn.Embedding(*shape, _weight=torch.zeros(shape), _freeze=frozen)
        self.network = PairEncoder(embedding, params["hidden_size"])
        self.output_size = self.network.output_size

    def forward(self, pairs: Sequence[Pair], *, dropout: bool = True) -> Tensor:
        """Return [pairs, output_size]. `dropout` is ignored, because this encoder has none."""
        return self.network.encode(self.tokens(pairs, self.network.embedding.weight.device))

    def tokens(self, pairs: Sequence[Pair], device: torch.device | str = "cpu") -> Ragged:
        """Return the token ids of all the first arguments, then of all the second arguments."""
        first, second = (_kept_ids(self.vocabulary, kept.start, kept.stop) for kept in self.kept)
        texts = [first(pair[0]) for pair in pairs] + [second(pair[1]) for pair in pairs]
        ids = np.frombuffer(bytearray().join(texts), np.int64)
        lengths = np.fromiter(map(len, texts), np.int64) // ids.itemsize
        tokens: Ragged = send_together(device, Ragged(torch.from_numpy(ids), lengths))[0]
        return tokens

    def cut_share(self, pairs: Sequence[Pair]) -> float:
        """Return the share of pairs in which an argument is truncated."""
        return cut_share(pairs, self.max_length)


class Classifier(Model):
    """The encoder M and the classifier C. Each subclass adds a way to train them."""

    version = 2
    encoder: BiLstmEncoder | TransformerEncoder

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        if self.params["encoder"]:
            self.encoder = TransformerEncoder(self.params, self.info)
        else:
            self.encoder = BiLstmEncoder(self.params, self.info["words"])
        self.classifier = nn.Sequential(
            nn.Dropout(self.params["dropout"]),
            nn.Linear(self.encoder.output_size, len(self.labels)),
        )

    @classmethod
    def earlier_stage(cls, params: Params) -> Stage | None:
        return None if params["encoder"] else Stage("vectors", WordVectors)

    @classmethod
    def check(cls, params: Params, files: Mapping[str, File]) -> None:
        if not params["encoder"] and NO_BILSTM.items() <= params.items():
            raise ModelError(
                "the encoder is empty, and this model has no BiLSTM. Name a Hugging Face model or "
                "folder, or train `implicit-only`."
            )
        for name in ("context", "lora_rank", "cpu_bfloat16"):
            if params.get(name) and not params["encoder"]:
                raise ModelError(f"{name} needs a Hugging Face encoder. Name one, or omit it.")
        if params.get("lora_rank"):
            require_peft()

    @classmethod
    def prepare(
        cls, params: Params, data: TrainingSet, earlier: Trained | None
    ) -> Mapping[str, Any]:
        if earlier:
            return earlier.setup.info
        file = data.files["encoder"]
        network = reference_to(file) if params.get("lora_rank") else file.content.info
        return {**network, **seen_corpora(example.pair for example in data.labelled)}

    def start(self, data: TrainingSet, earlier: Trained | None) -> None:
        if earlier is None:
            assert isinstance(self.encoder, TransformerEncoder)
            checkpoint = data.files["encoder"].content
            self.encoder.load(checkpoint)
            self.notes["encoder"] = checkpoint.name
        elif isinstance(self.encoder, BiLstmEncoder) and "vectors" in earlier.weights:
            self.encoder.network.embedding.load_state_dict({"weight": earlier.weights["vectors"]})
        else:
            self.load_state_dict(earlier.weights)  # Algorithm 1, line 2
        adapts = self.needs(self.params).implicit_text
        pairs = [example.pair for example in data.text] if adapts else data.labelled_pairs
        self.notes["cut"] = self.encoder.cut_share(pairs)

    def predict(self, pairs: Sequence[Pair]) -> Tensor:
        return torch.softmax(self.classifier(self.encoder(pairs)), 1)

    def encode(self, examples: Sequence[Example], *, dropout: bool = True) -> Tensor:
        """Return M(x): [examples, features]."""
        features: Tensor = self.encoder([example.pair for example in examples], dropout=dropout)
        return features

    def encode_and_send(self, examples: Sequence[Example], rows: Indices) -> tuple[Tensor, Tensor]:
        """Return M(x) without dropout, and a copy of `rows` on the device.

        With the BiLSTM, `rows` and the tokens are copied in one transfer.
        """
        if not isinstance(self.encoder, BiLstmEncoder):
            return self.encode(examples, dropout=False), send(rows, self.device)
        tokens = self.encoder.tokens([example.pair for example in examples])
        tokens, sent = send_together(self.device, tokens, rows)
        return self.encoder.network.encode(tokens), sent

    def class_loss(
        self, features: Tensor, examples: Sequence[Example], smoothing: float = 0.0
    ) -> Tensor:
        """Return the cross-entropy: Eq. 2 and Eq. 9, or Eq. 5 if `smoothing` is above 0."""
        labels = targets(examples, self.device)
        logits = self.classifier(features)  # [examples, labels]
        return nn.functional.cross_entropy(logits, labels, label_smoothing=smoothing)
