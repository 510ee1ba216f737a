"""Label new pairs with a study's winner."""

import json
import logging
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ...models.base import FeaturedPair
from ..corpora import load_corpus, read_pairs
from ..errors import InputError, unknown
from ..ledger.journal import weights_path
from ..ledger.snapshot import Snapshot
from ..training.devices import check_device, default_device, names_pretrained_network
from ..training.fold_data import features_of, pairs_of
from ..training.lookup import absolute_reference, load_predictor
from ..training.neighbours import add_text, without_text
from ..training.scoring import label_names

log = logging.getLogger("discotune")


def predict(
    folder: str | os.PathLike[str],
    pairs: str | os.PathLike[str] | Sequence[tuple[str, str] | tuple[str, str, Mapping[str, str]]],
    *,
    model: str | None = None,
    setting: str | None = None,
    explain: bool = False,
    code: str | None = None,
    encoding: str | None = None,
    repeat: int | None = None,
    columns: Mapping[str, str] | None = None,
    vectors: str | os.PathLike[str] | None = None,
    encoder: str | os.PathLike[str] | None = None,
    device: str | None = None,
) -> pd.DataFrame:
    """Label new pairs with the best model of a study.

    The weights are those of the seed with the best dev score, on the first fold of the setting.
    Test scores play no part in the choice. Functions and scripts store no weights, so they are
    refused.

    Args:
        folder: The study's output folder.
        pairs: The path of a table with `arg1` and `arg2`, or a list of `(arg1, arg2)`. A model that
            was trained with features needs them as columns, or as a dictionary after each pair's
            arguments.
        model: The row to use. The default is the one with the best mean dev score.
        setting: The setting to use. The default is the study's first. A row with `train_on` gives
            only the labels of this setting's corpus, and gets its name as the feature `corpus`.
        explain: Whether to add a column `explanation` of dictionaries, which `seq2seq` fills. A
            study folder holds no corpus text, so the neighbours' arguments are read from the
            study's corpus.
        code: The `file.py:Class` of your own model, if it has moved.
        encoding: The text encoding of the table.
        repeat: The repeat of the search to take the weights from. The default is any.
        columns: The table's own names for `arg1`, `arg2` and `id`.
        vectors: The model's file of word vectors, if it has moved. It is read again for words that
            the training text lacks.
        encoder: The folder or name of an adapter's pretrained model, if that has moved.
        device: `cpu` or `cuda`. By default, a Hugging Face model takes a GPU if there is one.

    Returns:
        One row for each pair, with `id`, `arg1`, `arg2`, `predicted`, and `p:LABEL` for each label.
        `frame.attrs` names the model, setting, seed and repeat.
    """
    check_device(device)
    snapshot = Snapshot(Path(folder).expanduser())
    run, setting = _winner(snapshot, model, setting, repeat)
    _refuse_without_weights(snapshot, run)
    path = weights_path(snapshot.folder, run["search"], run["trial"], run["seed"])
    try:
        blob = path.read_bytes()
    except OSError as error:
        advice = "Running the study again restores deleted weights."
        raise InputError(f"cannot read the weights {path}: {error.strerror}. {advice}") from None
    moved = code and absolute_reference(code, Path.cwd())
    predictor = load_predictor(blob, model=moved, untrusted=snapshot.folder)
    large = names_pretrained_network(predictor.spec.model_class(), predictor.trained.setup.params)
    predictor.device = device or default_device(large)
    if vectors is not None:
        if predictor.vectors is None:
            raise InputError(f"{run['model']} reads no file of word vectors. Leave out --vectors.")
        predictor.vectors.path = str(Path(vectors).expanduser())
    if encoder is not None:
        predictor.move_backbone(os.path.expanduser(encoder))  # noqa: PTH111 (it may be a name)
    supplied = _supplied(snapshot, run, setting) if "corpus" in (predictor.features or ()) else {}
    if isinstance(pairs, str | os.PathLike):
        asked = [name for name in predictor.features or () if name not in supplied]
        relations = read_pairs(Path(pairs), encoding=encoding, columns=columns, features=asked)
        ids, texts = [r.id for r in relations], pairs_of(relations, predictor.features)
    else:
        ids, texts = [str(number + 1) for number in range(len(pairs))], list(map(_pair, pairs))
    if supplied:
        texts = [_with_features(pair, supplied) for pair in texts]
    if predictor.lacks_text:  # of a few-shot model's demonstrations
        predictor.add_training_text(_training_text(snapshot, run, []))
    labels = snapshot.corpus(setting)["labels"] if _trained_on(snapshot, run) else predictor.labels
    found = predictor.answers(texts).restricted(predictor.labels, labels)
    frame = pd.DataFrame(texts, columns=["arg1", "arg2"])
    frame.insert(0, "id", ids)
    frame["predicted"] = label_names(found, labels)
    shares = pd.DataFrame(found.probabilities, columns=[f"p:{label}" for label in labels])
    frame = pd.concat([frame, shares], axis=1)
    if explain:
        explanations = predictor.explain(texts)
        if without_text(explanations):
            _read_neighbours(explanations, snapshot, run)
        frame["explanation"] = pd.Series(explanations, dtype=object)
    frame.attrs.update({key: run[key] for key in ("model", "seed", "repeat")}, setting=setting)
    return frame


def _trained_on(snapshot: Snapshot, run: sqlite3.Row) -> tuple[str, ...]:
    """Return the corpora in the row's `train_on`, if it has that option."""
    return tuple(snapshot.info[run["search"]]["row"].get("trained_on", ()))


def _supplied(snapshot: Snapshot, run: sqlite3.Row, setting: str) -> dict[str, str]:
    """Return the feature `corpus`, unless it was a column of the corpus's own."""
    named = len(_trained_on(snapshot, run)) > 1 or snapshot.corpus(setting).get("is_named")
    return {"corpus": snapshot.corpus_name(setting)} if named else {}


def _with_features(pair: Any, features: Mapping[str, str]) -> Any:
    if isinstance(pair, str) or len(pair) != 2:  # the predictor will say what is wrong
        return pair
    return FeaturedPair(pair[0], pair[1], {**features_of(pair), **features})


def _training_text(snapshot: Snapshot, run: sqlite3.Row, problems: list[str]) -> Iterator[str]:
    """Yield the arguments of the corpora that a run learnt from. Add any error to `problems`."""
    joint = [snapshot.corpora[name] for name in _trained_on(snapshot, run)]
    for facts in joint or [snapshot.corpus(run["setting"])]:
        try:
            if facts.get("source") is None:
                raise InputError("The study does not record where its corpus is.")
            yield from (
                t for r in load_corpus(**facts["source"]).relations for t in (r.arg1, r.arg2)
            )
        except InputError as error:
            problems.append(str(error))


def _read_neighbours(
    explanations: list[dict[str, Any]], snapshot: Snapshot, run: sqlite3.Row
) -> None:
    """Add the neighbours' text from the corpus. If it is gone, only warn: predictions need none."""
    problems: list[str] = []
    add_text(explanations, _training_text(snapshot, run, problems))
    problem = " ".join(problems) or "The corpus has changed since the study ran."
    if missing := len(without_text(explanations)):
        log.warning(
            f"The text of {missing} of the neighbours could not be read from the study's corpus, "
            f"so their arg1 and arg2 are null. {problem} If the corpus has moved, run the study "
            "again with --data, which records its place and trains nothing."
        )


def _pair(given: Any) -> Any:
    featured = len(given) == 3 and isinstance(given[2], Mapping)
    return FeaturedPair(*given) if featured else given


def _refuse_without_weights(snapshot: Snapshot, run: sqlite3.Row) -> None:
    stored = {s["model"]: snapshot.info[s["id"]].get("stores_weights") for s in snapshot.searches}
    if stored[run["model"]] is False:
        others = ", ".join(name for name, stores in stored.items() if stores is None)
        won = json.dumps(snapshot.configuration(run["search"], run["trial"]))
        raise InputError(
            f"{run['model']} is a function or a script, and a study folder keeps nothing that "
            "those have fitted: it would be a pickle, or files that only the script can read. "
            f"Train it yourself with the winner's parameters, {won}."
            + (f" With --model, these can predict: {others}." if others else "")
        )


def _winner(
    snapshot: Snapshot, model: str | None, setting: str | None, repeat: int | None
) -> tuple[sqlite3.Row, str]:
    """Return the final run with the best dev score, and the setting that it is used for."""
    runs = [run for run in snapshot.runs if run["state"] == "complete" and run["fold"] == 0]
    models = dict.fromkeys(search["model"] for search in snapshot.searches)
    settings = dict.fromkeys(n for s in snapshot.searches for n in snapshot.settings_of(s["id"]))
    for kind, wanted, known in (("model", model, models), ("setting", setting, settings)):
        if wanted is not None and wanted not in known:
            raise InputError(f"{snapshot.folder}: {unknown(kind, wanted, known)}")
    runs = [run for run in runs if model in (None, run["model"])]
    runs = [run for run in runs if setting in (None, *snapshot.settings_of(run["search"]))]
    runs = [run for run in runs if repeat in (None, run["repeat"])]
    if not runs:
        raise InputError(f"{snapshot.folder} has no finished final run of {model or 'any model'}.")
    setting = setting or snapshot.settings_of(runs[0]["search"])[0]
    by_model: dict[str, list[sqlite3.Row]] = {}
    for run in runs:
        if setting in snapshot.settings_of(run["search"]):
            by_model.setdefault(run["model"], []).append(run)
    rules = {info["row"]["selection"] == "source-dev" for info in snapshot.info.values()}
    corpora = {frozenset(_trained_on(snapshot, own[0])) for own in by_model.values()}
    if len(by_model) > 1 and (len(rules) > 1 or len(corpora) > 1):
        raise InputError(
            "these models were selected on different dev relations, so their dev scores cannot be "
            f"compared. Name one with --model: {', '.join(by_model)}."
        )
    best = max(by_model.values(), key=lambda own: sum(run["value"] for run in own) / len(own))
    return max(best, key=lambda run: (run["value"], -run["repeat"], -run["seed"])), setting
