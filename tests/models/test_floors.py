"""Scores on GDTB's official split that only a broken model misses. They are not targets."""

import pytest

from discotune.harness.corpora import load_corpus, make_folds, make_task
from discotune.harness.training import Recipe, TrainData, describe_model, fit
from discotune.reports.metrics import score

QUICK = {"lr": 2e-3, "max_epochs": 6}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "params", "level", "metric", "floor"),
    [
        ("linear", {}, "level1", "macro_f1", 0.49),
        ("linear", {}, "level2", "accuracy", 0.41),
        ("implicit-only", QUICK, "level1", "macro_f1", 0.46),
        ("source-only", QUICK, "level1", "macro_f1", 0.32),
    ],
)
def test_floor(corpora, name, params, level, metric, floor):
    corpus = load_corpus(corpora / "gum")
    task = make_task(level, corpus)
    [fold] = make_folds(corpus, task, "official")
    data = TrainData(task.labels, task.positive, fold.train, fold.dev)
    result = fit(Recipe(describe_model(name), params, 0, metric, "any"), data)
    test = [relation for relation in fold.test if relation.type == "implicit"]
    best = result.predictor.probabilities([(r.arg1, r.arg2) for r in test]).argmax(axis=1)
    reached = score([r.senses for r in test], [task.labels[i] for i in best], metric=metric)
    print(f"{name}, {level} {metric}: dev {result.dev:.1%}, test {reached:.1%}")
    assert reached >= floor
