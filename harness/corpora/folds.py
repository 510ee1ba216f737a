"""Apply a task and a setting to a corpus, and check the result for leaks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from ...reports.wording import count
from ..errors import InputError
from .corpus import Corpus
from .relation import Relation
from .settings import PARTS, SETTINGS, Split, listed_split, named_splits
from .tasks import Task


@dataclass(frozen=True)
class Fold:
    """Explicit and implicit relations whose `senses` are the task's labels.

    Models are scored on the implicit relations of `test`.
    """

    setting: str
    index: int
    train: tuple[Relation, ...] = field(repr=False)
    dev: tuple[Relation, ...] = field(repr=False)
    test: tuple[Relation, ...] = field(repr=False)
    warnings: tuple[str, ...] = ()


def make_folds(
    corpus: Corpus,
    task: Task,
    setting: str,
    *,
    custom: Mapping[str, Sequence[str | int]] | None = None,
) -> list[Fold]:
    """The folds of a named setting or, given `custom`, the one fold that it lists.

    `custom` maps train, dev and test to sections (2), ranges ("2-20") or document names.
    """
    if len(task.labels) < 2:
        raise InputError(
            f"a task needs at least two labels, but on {corpus.name} this one has "
            f"{list(task.labels)}."
        )
    if custom is None:
        splits = named_splits(corpus, setting)
    elif setting in SETTINGS:
        raise InputError(f"setting {setting!r} is built in. Give your own split another name.")
    else:
        splits = [listed_split(corpus, setting, custom)]
    folds = list(apply_splits(corpus, task, setting, splits))
    for fold in folds:
        if lack := what_is_missing(fold):
            raise InputError(
                f"{corpus.name}, setting {setting!r}, fold {fold.index}: {lack} with a label of "
                f"the task {task.name!r}. Choose another setting or task."
            )
    return folds


def what_is_missing(fold: Fold) -> str | None:
    """Why the fold cannot be used for a study, if it cannot."""
    if not fold.train or not fold.dev:
        return f"{'dev' if fold.train else 'train'} has no relation"
    if not any(relation.type == "implicit" for relation in fold.test):
        return "test has no implicit relation"
    return None


def is_untyped(corpus: Corpus) -> bool:
    return all(relation.type == "unknown" for relation in corpus.relations)


def apply_splits(
    corpus: Corpus, task: Task, setting: str, splits: Sequence[Split]
) -> Iterator[Fold]:
    untyped = is_untyped(corpus)
    labels_of = cache(task.labels_of)
    # Folds share these records, so that ten folds take little more memory than one.
    labelled = [
        replace(r, senses=labels, type="implicit" if untyped else r.type)
        for r in corpus.relations
        if (untyped or r.type in ("explicit", "implicit")) and (labels := labels_of(r.senses))
    ]
    for index, split in enumerate(splits):
        parts: dict[str, list[Relation]] = {part: [] for part in PARTS}
        for relation in labelled:
            if part := split.part_of(relation):
                parts[part].append(relation)
        train, dev, test = (tuple(parts[part]) for part in PARTS)
        scored = [relation for relation in test if relation.type == "implicit"]
        name = setting if len(splits) == 1 else f"{setting}, fold {index}"
        warnings = list(split.warnings)
        warnings += [f"{name}: {problem}" for problem in _leaks(train, dev, scored)]
        if unseen := {s for r in scored for s in r.senses} - {s for r in train for s in r.senses}:
            shown = ", ".join(sorted(unseen)[:5]) + (", ..." if len(unseen) > 5 else "")
            warnings.append(f"{name}: test has labels that train lacks ({shown}).")
        if corpus.format == "conll" and task.name == "level2":
            warnings.append(
                "The CoNLL release merges Pragmatic cause and List into other senses, so level2 "
                "on it is not the literature's 11-way task."
            )
        if untyped:
            warnings.append(
                "The corpus does not record relation types, so all its relations are treated as "
                "implicit. Scores include explicit relations and are not comparable with "
                "published ones on implicit relations."
            )
        yield Fold(setting, index, train, dev, test, tuple(warnings))


def _leaks(
    train: Sequence[Relation], dev: Sequence[Relation], scored: Sequence[Relation]
) -> Iterator[str]:
    tested: dict[tuple[str, str], list[Relation]] = {}
    for relation in scored:
        tested.setdefault(_pair(relation), []).append(relation)
    for part, relations in (("train", train), ("dev", dev)):
        twins = {pair: r for r in relations if (pair := _pair(r)) in tested}
        if twins:
            leaked = sum(len(tested[pair]) for pair in twins)
            pair, twin = next(iter(twins.items()))
            yield (
                f"the same argument pair is in {part} and test for "
                f"{count(leaked, 'test relation')} (such as {tested[pair][0].id} and {twin.id}), "
                "which can inflate scores."
            )
    # A document made of one pair, as in a table without documents, was reported just above.
    shared = {r.doc for r in scored} & {r.doc for r in train if _pair(r) not in tested}
    if shared:
        yield f"train and test share {count(len(shared), 'document')} (such as {min(shared)})."


def _pair(relation: Relation) -> tuple[str, str]:
    return relation.arg1.lower(), relation.arg2.lower()
