"""The built-in models: a name is a class plus options. Classes are imported on demand."""

from dataclasses import dataclass, field

from .parameters import Params


@dataclass(frozen=True)
class Entry:
    target: str  # "module:Class", in this package
    summary: str
    defaults: Params = field(default_factory=dict)  # replace the class's, and can still be set
    fixed: Params = field(default_factory=dict)  # make the model what it is; hidden from users


MODELS = {
    "majority": Entry("majority:Majority", "Always the most frequent training label."),
    "linear": Entry("linear:Linear", "TF-IDF n-grams of each argument, logistic regression."),
    # Huang & Li 2019, Table 2
    "implicit-only": Entry(
        "supervised:Supervised",
        "Inner-attention BiLSTM trained on implicit relations.",
        fixed={"domain": "implicit", "selection": "target-dev", "labelled_fraction": 1.0},
    ),
    "source-only": Entry(
        "supervised:Supervised",
        "The same network trained on explicit relations, without adaptation.",
        fixed={"domain": "explicit", "labelled_fraction": 1.0},
    ),
    "adda": Entry("adda:Adda", "Adversarial adaptation from explicit to implicit relations."),
    "adda-sn": Entry(
        "adda:Adda", "ADDA with spectral normalisation.", defaults={"spectral_norm": True}
    ),
    "adda-sn-ls": Entry(
        "adda:Adda",
        "ADDA with spectral normalisation and label smoothing.",
        defaults={"spectral_norm": True, "label_smoothing": 0.1},
    ),
    "adda-full": Entry(
        "adda:Adda",
        "ADDA with spectral normalisation, label smoothing and reconstruction.",
        defaults={"spectral_norm": True, "label_smoothing": 0.1, "reconstruction": True},
    ),
    "dann": Entry("dann:Dann", "One encoder for both domains, trained by gradient reversal."),
    # Huang & Li 2019, section 5
    "semi-baseline": Entry(
        "supervised:Supervised",
        "The BiLSTM trained on a labelled share of the implicit relations.",
        fixed={"domain": "implicit", "selection": "target-dev"},
    ),
    "semi-finetune": Entry(
        "semi:FineTune", "Pre-trained on explicit relations, then fine-tuned on that share."
    ),
    "semi-adda": Entry("semi:SemiAdda", "Full ADDA plus a supervised loss on that share."),
    # Shi & Demberg 2019, Table 3
}
