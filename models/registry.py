"""The built-in models: a name is a class plus options. Classes are imported on demand."""

from dataclasses import dataclass, field

from .parameters import Params

PACKAGE = "discotune.models."


@dataclass(frozen=True)
class BuiltIn:
    target: str  # "module:Class", in this package
    summary: str
    defaults: Params = field(default_factory=dict)  # replace the class's, and can still be set
    fixed: Params = field(default_factory=dict)  # make the model what it is; hidden from users


# Placeholders for the BiLSTM's parameters, in a model that must have a Hugging Face encoder.
NO_BILSTM = {
    "hidden_size": 1,
    "train_embeddings": True,
    "vectors": "",
    "embedding_dim": 1,
    "min_count": 1,
    "cbow_epochs": 1,
    "unseen_words": "unknown",
}
# Huang & Li's supervised rows are compared with their adapted ones, which read the arguments alone
# and train all their weights, on a CPU in float32.
_TEXT_ONLY = {
    "direction": False,
    "corpus": False,
    "context": 0,
    "lora_rank": 0,
    "cpu_bfloat16": False,
}

MODELS = {
    "majority": BuiltIn("baselines.majority:Majority", "Always the most frequent training label."),
    "linear": BuiltIn(
        "baselines.linear:Linear", "TF-IDF n-grams of each argument, logistic regression."
    ),
    # Huang & Li 2019, Table 2
    "implicit-only": BuiltIn(
        "adaptation.supervised:Supervised",
        "Inner-attention BiLSTM trained on implicit relations.",
        fixed={"domain": "implicit", "selection": "target-dev", "labelled_fraction": 1.0}
        | _TEXT_ONLY,
    ),
    "source-only": BuiltIn(
        "adaptation.supervised:Supervised",
        "The same network trained on explicit relations, without adaptation.",
        fixed={"domain": "explicit", "labelled_fraction": 1.0} | _TEXT_ONLY,
    ),
    "adda": BuiltIn(
        "adaptation.adda:Adda", "Adversarial adaptation from explicit to implicit relations."
    ),
    "adda-sn": BuiltIn(
        "adaptation.adda:Adda",
        "ADDA with spectral normalisation.",
        defaults={"spectral_norm": True},
    ),
    "adda-sn-ls": BuiltIn(
        "adaptation.adda:Adda",
        "ADDA with spectral normalisation and label smoothing.",
        defaults={"spectral_norm": True, "label_smoothing": 0.1},
    ),
    "adda-full": BuiltIn(
        "adaptation.adda:Adda",
        "ADDA with spectral normalisation, label smoothing and reconstruction.",
        defaults={"spectral_norm": True, "label_smoothing": 0.1, "reconstruction": True},
    ),
    "dann": BuiltIn(
        "adaptation.dann:Dann", "One encoder for both domains, trained by gradient reversal."
    ),
    # Huang & Li 2019, section 5
    "semi-baseline": BuiltIn(
        "adaptation.supervised:Supervised",
        "The BiLSTM trained on a labelled share of the implicit relations.",
        defaults={"labelled_fraction": 0.1},
        fixed={"domain": "implicit", "selection": "target-dev"} | _TEXT_ONLY,
    ),
    "semi-finetune": BuiltIn(
        "adaptation.semi:FineTune",
        "Pre-trained on explicit relations, then fine-tuned on that share.",
    ),
    "semi-adda": BuiltIn(
        "adaptation.semi:SemiAdda", "Full ADDA plus a supervised loss on that share."
    ),
    "transformer": BuiltIn(
        "adaptation.supervised:Supervised",
        "A Hugging Face encoder fine-tuned on the argument pair.",
        defaults={
            "encoder": "FacebookAI/roberta-base",
            "lr": 2e-5,
            "batch_size": 32,
            "max_epochs": 6,
            "patience": 2,
            "dropout": 0.1,
            "warmup": 0.06,
            "mixed_precision": True,
        },
        fixed=NO_BILSTM,
    ),
    # Shi & Demberg 2019, Table 3
    "encoder-only": BuiltIn(
        "explicitation.seq2seq:EncoderOnly", "BiLSTM over both arguments, k-max pooled."
    ),
    "autoencoder": BuiltIn(
        "explicitation.seq2seq:Seq2Seq",
        "Seq2Seq that rebuilds the arguments but predicts no connective.",
        fixed={"explicitate": False, "connective_dropout": 0.0, "memory": True},
    ),
    "seq2seq-no-memory": BuiltIn(
        "explicitation.seq2seq:Seq2Seq",
        "Seq2Seq that learns to insert the connective, without the memory.",
        fixed={"explicitate": True, "memory": False},
    ),
    "seq2seq": BuiltIn(
        "explicitation.seq2seq:Seq2Seq",
        "Seq2Seq that learns to insert the connective and reads a memory of training instances.",
        fixed={"explicitate": True, "memory": True},
    ),
    # The papers' rivals, and today's
    "ji2015": BuiltIn(
        "adaptation.ji2015:Ji2015",
        "Denoised n-grams of both domains, resampled explicit relations, a linear classifier.",
    ),
    "qin2017": BuiltIn(
        "explicitation.qin2017:Qin2017",
        "A CNN that learns adversarially to imitate one that sees the connective.",
    ),
    "frozen-encoder": BuiltIn(
        "baselines.frozen_encoder:FrozenEncoder",
        "Logistic regression on a pretrained encoder's vector of each argument.",
    ),
    "connective-prompt": BuiltIn(
        "explicitation.connective_prompt:ConnectivePrompt",
        "A masked language model fills in the connective, which counts map to a sense.",
        defaults={"mixed_precision": True},
    ),
    "llm": BuiltIn(
        "baselines.llm:LanguageModel",
        "A decoder reads a prompt and scores each label's words: zero-shot, few-shot or tuned.",
        defaults={"mixed_precision": True},
    ),
}
