"""The input of a report: predictions, and what is known about how they were made."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

PREDICTION_COLUMNS = ("model", "setting", "fold", "seed", "id", "doc", "gold", "predicted")


@dataclass(frozen=True)
class Epoch:
    """One point of a learning curve. `dev` is the score by which its stage chooses an epoch."""

    stage: str
    epoch: int
    loss: float | None
    dev: float | None


@dataclass(frozen=True)
class Trial:
    """One configuration scored on dev. `params` holds the searched parameters only."""

    number: int
    params: Mapping[str, Any]
    state: str
    value: float | None
    seconds: float
    error: str | None = None
    pretraining: bool = False  # scored the first stage alone, so it cannot win


@dataclass(frozen=True)
class SharedStage:
    """A stage, such as word vectors, that is trained once for all the rows that need it."""

    name: str
    seconds: float
    paid: bool  # the seconds of this search's trials or final runs include them


@dataclass(frozen=True)
class SearchRecord:
    """The tuning of one model on one fold.

    `space` maps a parameter to `{low, high, log, integer}` or `{choices}`. `chosen` holds every
    parameter of the winner, fixed ones too.
    """

    model: str
    setting: str
    fold: int
    space: Mapping[str, Mapping[str, Any]]
    sampler: str
    pruner: str
    budget_trials: int | None
    budget_minutes: float | None
    seeds_per_trial: int
    trials: Sequence[Trial]
    winner: int | None
    chosen: Mapping[str, Any] | None
    exhausted: bool = False  # the space has no untried configuration, so the search ended early
    repeat: int = 0
    widened: Sequence[tuple[int, str]] = ()  # after how many trials, and what changed
    entry: str = ""  # the model's key in the study file
    # What the model accepts, by parameter: any of `low`, `high`, `above` and `below`.
    limits: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    staged: bool = False  # its study tunes pre-training first
    # The study's options of these names. A stored search leaves out those at these defaults.
    startup_trials: int = 8
    lag: int = 4
    reproducible: bool = True
    starts: int = 1  # how many first trials were given, not sampled: `start_from`, the default
    identity: Mapping[str, Any] = field(default_factory=dict)  # the model's definition, if known
    copy_of: str | None = None  # see `Run.copy_of`
    stages: Sequence[SharedStage] | None = None  # None if an earlier release began the search


@dataclass(frozen=True)
class Run:
    """A final run: the best configuration of a search, trained again with one seed."""

    model: str
    setting: str
    fold: int
    seed: int
    state: str
    dev: float | None
    seconds: float
    error: str | None = None
    curve: Sequence[Epoch] = ()
    # Hash of the last trained stage that was cached. Runs that share it are paired by seed.
    branch: str | None = None
    notes: Mapping[str, Any] = field(default_factory=dict)  # such as vector source and coverage
    environment: Mapping[str, str] = field(default_factory=dict)  # versions and hardware
    repeat: int = 0  # `seed` counts from 0 in each repeat and fold, whatever seed it trained with
    # A joint row is trained once for several settings, and each of them lists its searches and
    # runs. All but one of those settings hold copies, which name that one here.
    copy_of: str | None = None


@dataclass(frozen=True)
class ModelInfo:
    """One row of the tables. `name` is what the predictions call it."""

    name: str
    registered: str  # the registered model behind the row, such as `adda-full`
    group: str  # the row's name without its swept values
    sweep: Mapping[str, Any] = field(default_factory=dict)  # such as {"labelled_fraction": 0.1}
    deterministic: bool = False
    trains_on_target_labels: bool = True
    selection: str = "target-dev"  # or `source-dev`; empty if dev data chose nothing
    features: Sequence[str] = ()  # the columns that it saw besides the arguments
    encoders: Sequence[str] = ()  # its pretrained models, each with its revision
    description: str = ""  # in the user's words
    trained_on: Sequence[str] = ()  # the corpora of `train_on`; empty for each setting's own
    label_share: float | None = None  # of the scored type's training labels; None if not recorded
    trains_on_explicit_labels: bool = True  # earlier releases did not record it

    @property
    def selected_on_target(self) -> bool:
        """Whether target labels chose its epoch and parameters, though it never trained on them."""
        return not self.trains_on_target_labels and self.selection == "target-dev"


@dataclass(frozen=True)
class FoldInfo:
    """The number of scored relations in each part of a fold."""

    train: int
    dev: int
    test: int
    digest: str = ""  # a hash of the ids in all three parts, if known


@dataclass(frozen=True)
class SettingInfo:
    """What a study records about a setting: a corpus split into one or more folds."""

    name: str
    folds: Sequence[FoldInfo]
    tuned_once: bool = False  # the first fold's winner was used on every fold
    own_seeds: bool = False  # each fold was searched and trained with seeds of its own
    # The sections or documents in train, dev and test, if the study file lists them.
    parts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    corpus: "CorpusInfo | None" = None  # the corpus of its test relations
    task: str | None = None
    trained_in: str | None = None  # for a transfer: the setting whose first fold's runs it scores
    # Columns such as a genre: column -> the id of a test relation -> its value.
    groups: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    seeds: int | None = None  # planned for each model in each repeat; `Results.seeds` if None
    copies_removed: bool = False  # any copy of a test pair was taken out of train and dev
    # The corpus names no documents. Pairs that share an argument may stand in for one.
    undocumented: bool = False
    tested_on: str = ""  # its test corpus, named as in `ModelInfo.trained_on`


@dataclass(frozen=True)
class Look:
    """One extension of a study after some models had shown test scores in a setting.

    It is a further look at a comparison if one model is in `grown`, and the other is in `shown` or
    is not of this study. A model in `grown` but not in `shown` was added to this setting, which is
    a further look at an overall verdict only.
    """

    setting: str
    shown: frozenset[str]
    grown: frozenset[str]
    number: int = 0  # the same in every setting that one run of the study extended


@dataclass(frozen=True)
class CorpusInfo:
    """What a study records about a corpus."""

    name: str
    digest: str
    synthetic: bool = False
    edition: str | None = None  # `pdtb2` or `pdtb3` for the PDTB itself, and only then
    credit: str | None = None
    labelling: str = ""  # how its labels were made
    relations: str = "implicit"  # the type that is scored: implicit, explicit or all
    untyped: bool = False  # it records no types, so all its relations are scored
    own_parts: Sequence[str] = ()  # the parts of the corpus's own split, if known
    connectives_cut: bool = False  # explicit connectives were removed from the arguments
    release: str = ""  # which release of a public corpus it is, in words
    text_sample: Sequence[str] = ()  # hashes of its text; see text_sample.py


@dataclass(frozen=True, eq=False)
class Results:
    """One source of a report. A prediction file has only `source` and `predictions`.

    Args:
        source: the name of the study or file, for messages.
        predictions: a table with `PREDICTION_COLUMNS`, and `repeat` if there are several repeats.
            Several gold labels are joined by `;`. For a metric that scores probabilities, the
            columns `probabilities` and `distribution` hold a dict of label to weight, or None.
        corpus: the corpus of the settings that name none.
        task: the task of the settings that name none.
        positive: the class of a one-against-rest task.
        metric: the metric that the study was tuned for.
        scoring: which gold senses count as correct, `any` or `first`.
        baseline: the study's baseline.
        seeds: the seeds planned for each model in each repeat, in settings that name no number.
        partial: whether the study is unfinished.
        models: the rows of the tables, in the study's order.
        settings: the study's settings.
        searches: its hyperparameter searches.
        runs: its final runs, including failed ones.
        warnings: lines for the audit.
        looks: the times that it was extended after showing test scores.
        margin: the smallest difference that matters, in points or in the metric's own unit.
        repeats: the repeats planned, by model and setting. The default is one.
        extendable: whether its searches can be continued. A reference's cannot.
    """

    source: str
    predictions: pd.DataFrame
    corpus: CorpusInfo | None = None
    task: str | None = None
    positive: str | None = None
    metric: str | None = None
    scoring: str | None = None
    baseline: str | None = None
    seeds: int | None = None
    partial: bool = False
    models: Sequence[ModelInfo] = ()
    settings: Sequence[SettingInfo] = ()
    searches: Sequence[SearchRecord] = ()
    runs: Sequence[Run] = ()
    warnings: Sequence[str] = ()
    looks: Sequence[Look] = ()
    margin: float | None = None
    repeats: Mapping[tuple[str, str], int] = field(default_factory=dict)
    extendable: bool = True


def repeats_of(searches: Iterable[SearchRecord]) -> dict[tuple[str, str], int]:
    """Return the `repeats` of `Results`, given every search that was planned."""
    by_repeat = sorted(searches, key=lambda search: search.repeat)
    return {(search.model, search.setting): search.repeat + 1 for search in by_repeat}
