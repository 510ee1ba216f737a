"""`transformer` and `llm` gain from context and from soft labels, only where those tell more."""

import random
from dataclasses import replace

import numpy as np
import pytest

from tests.models.small import DATA, trained
from tests.models.tiny_encoders import masked_bert, tiny_decoder

CONTEXT = ("context_before", "context_after")
both = pytest.mark.parametrize("name", ["transformer", "llm"])


def fitted(name, data, **params):
    encoder = tiny_decoder() if name == "llm" else masked_bert()
    return trained(
        name, data, encoder=encoder, **{"lora_rank": 0, "lr": 0.02, "max_epochs": 12} | params
    )


@both
def test_context_wins_only_if_it_is_read_and_holds_the_cue(name):
    def moved(source):
        def change(r):
            extra = {"context_before": "", "context_after": source(r).arg1}
            return replace(r, arg1="the house", arg2="a field", extra=extra)

        parts = {part: list(map(change, getattr(DATA, part))) for part in ("train", "dev")}
        return replace(DATA, **parts, supplied=CONTEXT)

    rng = random.Random(0)
    telling, unrelated = moved(lambda r: r), moved(lambda r: rng.choice(DATA.train))
    assert fitted(name, telling, context=8).dev > 0.85
    assert fitted(name, telling, context=0).dev < 0.4
    assert fitted(name, unrelated, context=8).dev < 0.7


@both
def test_soft_labels_teach_the_distribution_and_hard_ones_do_not(name):
    shares = dict(zip(DATA.labels, (0.6, 0.4, 0.0), strict=True))
    same = {"arg1": "rain", "arg2": "music", "senses": DATA.labels[:1]}
    same["distribution"] = tuple(shares.items())
    data = replace(DATA, train=[replace(r, **same) for r in DATA.train])
    data = replace(data, dev=data.train[:6])
    fits = (fitted(name, data, soft_labels=on, max_epochs=1, batch_size=1) for on in (True, False))
    soft, hard = (one.predictor.probabilities([("rain", "music")])[0] for one in fits)
    assert np.allclose(soft, list(shares.values()), atol=0.1)
    assert hard[0] > 0.9


def test_the_cpu_trains_in_bfloat16_only_if_asked():
    def answers(**params):
        result = fitted("transformer", DATA, max_epochs=1, lr=1e-3, **params)
        return result.predictor.probabilities([(r.arg1, r.arg2) for r in DATA.dev])

    plain, mixed = answers(mixed_precision=False), answers(cpu_bfloat16=True)
    assert np.array_equal(answers(mixed_precision=True), plain)
    assert 0 < np.abs(mixed - plain).max() < 0.01
