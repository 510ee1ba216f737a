"""Where adaptation can help, it must, and the project's own test must say so."""

import json
import random

import pandas as pd

from discotune.harness.corpora import Relation
from discotune.harness.training import Recipe, TrainData, describe_model, fit
from discotune.reports import Results, compare

LABELS = ("Comparison", "Contingency", "Expansion", "Temporal")
SIZES = {"embedding_dim": 32, "hidden_size": 16, "max_epochs": 8, "patience": 8}
ADVERSARY = {"discriminator_size": 32, "spectral_norm": True}
# Each of the three gets eight looks at the implicit dev set.
MODELS = {
    "source-only": {"lr": 1e-2},
    "dann": {"lr": 5e-3, "dann_lambda": 1, **ADVERSARY},
    "adda-full": {
        "pretrain_lr": 1e-2,
        "pretrain_max_epochs": 6,
        "lr": 2e-3,
        "lr_discriminator": 1e-2,
        "lr_reconstruction": 1e-3,
        **ADVERSARY,
    },
}


def shifted(count, seed):
    """Synthetic relations, half of each type, with the same cues and class frequencies in both.

    Every argument has one cue, right at least nine times in ten. Half of the explicit arguments
    also repeat a marker of their class. Every implicit argument repeats the marker of one and the
    same class, so a model sees that class everywhere until it learns to ignore it.
    """
    rng = random.Random(seed)

    def argument(kind, label):
        cue = label if rng.random() < 0.9 else rng.choice(LABELS)
        words = [f"cue{cue}{rng.randrange(2)}", *(f"filler{rng.randrange(8)}" for _ in range(2))]
        if kind == "implicit":
            words += [f"marker{LABELS[0]}"] * 3 + ["casual"]
        elif rng.random() < 0.5:
            words += [f"marker{label}"] * 3
        return " ".join(rng.sample(words, len(words)))

    relations = []
    for i in range(count):
        kind, label = ("explicit", "implicit")[i % 2], rng.choice(LABELS)
        arguments = argument(kind, label), argument(kind, label)
        relations.append(Relation(str(i), f"doc{i // 20}", kind, *arguments, "", (label,)))
    return relations


def train(name, seed, **changes):
    data = TrainData(LABELS, None, shifted(1200, seed=0), shifted(400, seed=1))
    params = SIZES | MODELS[name] | changes
    return fit(Recipe(describe_model(name), params, seed, "macro_f1", "any"), data)


def test_the_gain_goes_without_the_adversarial_gradient():
    assert train("dann", 0, dann_lambda=0).dev < 0.6
    assert train("adda-full", 0, lr=1e-12).dev < 0.6


def test_adaptation_beats_source_only_on_a_removable_shift():
    test = [r for r in shifted(1200, seed=2) if r.type == "implicit"]
    rows = []
    for name in MODELS:
        for seed in range(5):
            predictor = train(name, seed).predictor
            best = predictor.probabilities([(r.arg1, r.arg2) for r in test]).argmax(axis=1)
            rows += [
                (name, "shifted", 0, seed, r.id, r.doc, r.senses[0], LABELS[i])
                for r, i in zip(test, best, strict=True)
            ]
    columns = ["model", "setting", "fold", "seed", "id", "doc", "gold", "predicted"]
    report = compare(
        [Results("control", pd.DataFrame(rows, columns=columns))], baseline="source-only"
    )
    print(report.render("text"))
    comparisons = json.loads(report.render("json"))["comparisons"]
    assert {row["model"] for row in comparisons} == {"dann", "adda-full"}
    for row in comparisons:
        assert row["ci_low"] > 0, row
        assert row["p_holm"] < 0.05, row
