"""A study's corpora: each one's task and folds, and the transfers between them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from ...models.errors import ModelError
from ...reports.errors import ReportError
from ...reports.inputs.labels import MAX_LABELS
from ...reports.metrics import lower_is_better
from ...reports.scales import scale_of
from ...search_spaces import CorpusEntry, CustomSetting, Origin, SpecError, Study, TransferSetting
from ..corpora import Corpus, Fold, Task, load_corpus, make_folds, make_task
from ..corpora.leaks import removal_note
from ..corpora.relation_types import lack_of_relations
from ..corpora.settings import SETTINGS, settings_by_kind, unused_split_note
from ..errors import InputError, unknown
from ..ledger.resume_corpora import refuse_changed_corpus
from ..ledger.stored_defaults import StoredDefaults
from .corpus_feature import CORPUS, has_own_values, with_name
from .transfers import Transfer, make_transfer, without_target

if TYPE_CHECKING:
    from ..training.stages import Step


@dataclass(frozen=True)
class PlannedCorpus:
    name: str  # the corpus's name in the study; empty if the study has one unnamed corpus
    entry: CorpusEntry
    corpus: Corpus
    task: Task
    reading: Mapping[str, Any]  # the arguments of `load_corpus` besides the path
    is_named: bool = False  # its feature `corpus` was set by the study


@dataclass(frozen=True)
class PlannedSetting:
    source: PlannedCorpus
    folds: Sequence[Fold]
    split: Mapping[str, Any] | None = None  # as the study file spells it out
    reduced_from: tuple[str, str] | None = None  # the source setting, and the corpus removed

    @property
    def warnings(self) -> list[str]:
        """The warnings of its folds. Those about removed relations are summed into one."""
        found = [text for fold in self.folds for text in fold.warnings]
        own = tuple(removal_note([fold.removed]) for fold in self.folds if fold.removed)
        if not own or len(self.folds) == 1:
            return found
        total = f"{self.folds[0].setting}: {removal_note([fold.removed for fold in self.folds])}"
        return [total, *(text for text in found if not text.endswith(own))]


@dataclass
class CorpusPlan:
    """The settings and transfers of a study, and the corpora that they use."""

    corpora: dict[str, PlannedCorpus] = field(default_factory=dict)
    settings: dict[str, PlannedSetting] = field(default_factory=dict)  # named CORPUS:SETTING
    transfers: list[Transfer] = field(default_factory=list)
    stored: StoredDefaults = field(default_factory=StoredDefaults)

    @property
    def warnings(self) -> list[str]:
        found = [(c.name, text) for c in self.corpora.values() for text in c.corpus.warnings]
        for setting in self.settings.values():
            found += [(setting.source.name, text) for text in setting.warnings]
        found += [(item.name, text) for item in self.transfers for text in item.warnings]
        return list(dict.fromkeys(f"{name}: {text}" if name else text for name, text in found))


def with_reading(
    study: Study,
    columns: Mapping[str, str] | None,
    relations: str | None,
    cut_connectives: bool | None,
    encoding: str | None = None,
) -> Study:
    """Return the study with the caller's reading options applied to every corpus."""
    if columns and len(study.corpora) > 1:
        raise InputError("--column is for a study of one corpus. Put `columns` with the corpus.")
    given = {"columns": columns and dict(columns), "relations": relations, "encoding": encoding}
    given = {key: value for key, value in given.items() if value not in (None, {})}
    raw = {"path": ".", **given, "cut_connectives": cut_connectives}
    checked = CorpusEntry.read(raw, Origin("the options given"))
    changes = checked.model_dump(exclude={"path"}, exclude_none=True)
    corpora = {}
    for name, entry in study.corpora.items():
        merged = {**(entry.columns or {}), **(checked.columns or {})} or None
        corpora[name] = entry.model_copy(update=changes | {"columns": merged})
    return replace(study, corpora=corpora)


def plan_corpora(study: Study, written: Study, stored: StoredDefaults | None = None) -> CorpusPlan:
    """Read the study's corpora, and make the folds of each setting and transfer.

    Args:
        study: The study, with the caller's overrides.
        written: The study as its file has it. It holds every custom split, also of settings that
            this run leaves out.
        stored: The values that the study's folder began with, which replace the defaults.
    """
    plan = CorpusPlan(stored=stored or StoredDefaults())
    transfers = [item for item in study.settings if isinstance(item, TransferSetting)]
    splits = _custom_splits(written)
    targets = {item.test_on for item in transfers}
    for name in targets - study.corpora.keys():
        raise study.origin.error(["settings"], _unknown_corpus(study, name))
    for item in study.settings:
        if not isinstance(item, TransferSetting):
            corpus, setting = _parts(study, item if isinstance(item, str) else item.name)
            for each in study.corpora if corpus is None else [corpus]:
                # A transfer's target may lack a setting that the study asks of all corpora.
                with suppress(*[SpecError] * (corpus is None and each in targets)):
                    _add_setting(plan, study, each, setting, splits)
    if not study.settings:
        for each in study.corpora:
            _add_defaults(plan, study, each)
    asked = set(plan.settings)
    # Every source first, since a corpus with a setting of its own keeps its own task.
    sources = [_add_source(plan, study, transfer, splits) for transfer in transfers]
    trained = {setting.source.name for setting in plan.settings.values()}
    plan.corpora = {name: corpus for name, corpus in plan.corpora.items() if name in trained}
    for transfer, source in zip(transfers, sources, strict=True):
        _add_transfer(plan, study, transfer, source)
    # A source that is only there for a transfer is not needed if a reduced one took its place.
    for name in set(sources) - asked - {transfer.source for transfer in plan.transfers}:
        del plan.settings[name]
    return plan


def setting_to_train_on(
    plan: CorpusPlan, study: Study, written: Study, corpus: str, name: str | None
) -> dict[str, PlannedSetting]:
    """Return the setting `name`, or else the corpus's default one, without adding it to `plan`."""
    apart = CorpusPlan(dict(plan.corpora), stored=plan.stored)
    if name is None:
        name = _add_defaults(apart, study, corpus)[0]
    else:
        _add_setting(apart, study, corpus, name.partition(":")[2], _custom_splits(written))
    return {name: apart.settings[name]}


def _custom_splits(written: Study) -> dict[str, CustomSetting]:
    return {item.name: item for item in written.settings if isinstance(item, CustomSetting)}


def default_metric(task: Task) -> str:
    """Return the usual metric: F1 for one class, accuracy for level2 and DISRPT, or macro-F1."""
    if task.positive:
        return "f1"
    return "accuracy" if task.name in ("level2", "disrpt") else "macro_f1"


def refuse_single_domain(plan: CorpusPlan, model: str, steps: Iterable["Step"]) -> None:
    """Refuse a domain-adaptation model if the task leaves no separate explicit relations."""
    if not any(step.needs.explicit or step.needs.selection == "source-dev" for step in steps):
        return
    for task in (setting.source.task for setting in plan.settings.values()):
        if task.relations != "implicit":
            raise InputError(
                f"{model} treats explicit and implicit relations as two domains, but "
                f"the task {task.name!r} with `relations: {task.relations}` leaves one. Pass "
                "--relations implicit, or use a supervised model such as linear or implicit-only, "
                "which learns from whichever relations are scored."
            )


def common_metric(study: Study, plan: CorpusPlan) -> str:
    """Return the metric of all corpora. Refuse different ones, since they share one table."""
    tasks = {setting.source.name: setting.source.task for setting in plan.settings.values()}
    kinds = {(study.metric or default_metric(task), task.positive) for task in tasks.values()}
    if len(kinds) > 1:
        each = ", ".join(f"{task.name} on {name}" for name, task in tasks.items())
        problem = f"these tasks cannot be matched: {each}. Give all one `task`, or set `metric`."
        raise study.origin.error(["task"], problem)
    metric, positive = kinds.pop()
    if metric == "f1" and positive is None:
        raise study.origin.error(["metric"], "f1 is for one class against the rest; use macro_f1.")
    if lower_is_better(metric):
        for source in plan.corpora.values():
            if not any(relation.distribution for relation in source.corpus.relations):
                raise study.origin.error(
                    ["metric"],
                    f"{metric} compares probabilities with the annotators' distributions, and "
                    f"{source.name or source.corpus.name} has none. Give its labels weights, as in "
                    "`reason:0.6; result:0.4`, or use accuracy or macro_f1.",
                )
    try:
        scale_of(metric).read_margin(study.margin)
    except ReportError as error:
        raise study.origin.error(["margin"], str(error)) from None
    return metric


def _parts(study: Study, name: str) -> tuple[str | None, str]:
    corpus, colon, setting = name.partition(":")
    if not colon or "" in study.corpora:
        return None, name
    if corpus not in study.corpora:
        raise study.origin.error(["settings"], _unknown_corpus(study, corpus))
    return corpus, setting


def _unknown_corpus(study: Study, name: str) -> str:
    if "" in study.corpora:
        return f"unknown corpus {name!r}. Name each under `data`, with a `name: corpus` line."
    return unknown("corpus", name, study.corpora)


def _corpus(plan: CorpusPlan, study: Study, name: str, task: Task | None = None) -> PlannedCorpus:
    """Read a corpus once. One that is only a transfer's target takes the transfer's `task`."""
    if name not in plan.corpora:
        entry = study.corpora[name]
        inherited = None if entry.task else task
        spec = inherited.name if inherited else entry.task or study.task
        cut = study.cut_connectives if entry.cut_connectives is None else entry.cut_connectives
        reading = entry.model_dump(include={"format", "encoding", "columns"})
        reading |= {"cut_connectives": cut, "task": spec}
        corpus = load_corpus(entry.path, **reading)
        if name in plan.stored.corpora:  # before the folder's task and settings are tried on it
            refuse_changed_corpus(plan.stored.corpora[name], corpus.digest)
        is_named = CORPUS in study.features and not has_own_values(corpus)
        corpus = with_name(corpus, name) if is_named else corpus
        relations = entry.relations or study.relations or (task.relations if task else None)
        with study_errors(study, "task", about=name):
            if inherited:
                task = replace(inherited, relations=relations or inherited.relations)
            else:
                task = make_task(spec, corpus, relations)
            if len(task.labels) > MAX_LABELS:
                many = f"{len(task.labels):,} labels; the limit is {MAX_LABELS}"
                raise InputError(f"{many}. Is the column right?")
        plan.corpora[name] = PlannedCorpus(name, entry, corpus, task, reading, is_named)
    return plan.corpora[name]


def _add_defaults(plan: CorpusPlan, study: Study, name: str) -> list[str]:
    source = _corpus(plan, study, name)
    corpus = source.corpus
    if lack := lack_of_relations(corpus, source.task.relations):
        raise InputError(lack)
    usual, by_item = settings_by_kind(corpus, source.task.relations)
    if not (offered := usual or by_item):
        raise InputError(f"{corpus.name} is too small to split into training, dev and test parts.")
    begun = [setting for setting in _stored_settings(plan, source) if setting in SETTINGS]
    preferred = [setting for setting in study.settings_if_offered if setting in (*offered, *begun)]
    chosen = preferred or begun or offered[:1]
    names = [_add_setting(plan, study, name, setting, {}) for setting in chosen]
    if chosen == usual[:1]:
        first, *others = plan.settings[names[0]].folds
        first = replace(first, warnings=(*unused_split_note(usual, by_item), *first.warnings))
        plan.settings[names[0]] = replace(plan.settings[names[0]], folds=[first, *others])
    return names


def _stored_settings(plan: CorpusPlan, source: PlannedCorpus) -> dict[str, str]:
    """Return the corpus's settings in the study's folder, each with its full name there."""
    stored, name = plan.stored, source.name
    unnamed = stored.corpora.get("", {}).get("corpus", {})
    if name not in stored.corpora and unnamed.get("digest") == source.corpus.digest:
        name = ""  # the study has named its one corpus since
    prefix = f"{name}:" if name else ""
    return {full.removeprefix(prefix): full for full in stored.settings.get(name, ())}


def _add_setting(
    plan: CorpusPlan, study: Study, corpus: str, setting: str, splits: Mapping[str, CustomSetting]
) -> str:
    name = f"{corpus}:{setting}" if corpus else setting
    if name not in plan.settings:
        source, split = _corpus(plan, study, corpus), splits.get(name) or splits.get(setting)
        custom = split.model_dump(exclude={"name"}) if split else None
        with study_errors(study, "settings", about=corpus):
            keep = _stored_settings(plan, source).get(setting) in plan.stored.keeps_copies
            folds = make_folds(source.corpus, source.task, setting, custom=custom, keep_copies=keep)
        plan.settings[name] = PlannedSetting(source, folds, custom)
    return name


def _add_source(
    plan: CorpusPlan, study: Study, item: TransferSetting, splits: Mapping[str, CustomSetting]
) -> str:
    corpus, setting = _parts(study, item.source)
    if corpus is not None:
        return _add_setting(plan, study, corpus, setting, splits)
    if item.source in study.corpora:
        return _add_defaults(plan, study, item.source)[0]
    problem = f"`from` takes CORPUS:SETTING; {_unknown_corpus(study, item.source)}"
    raise study.origin.error(["settings"], problem)


def _add_transfer(plan: CorpusPlan, study: Study, item: TransferSetting, name: str) -> None:
    source = plan.settings[name]
    target = _corpus(plan, study, item.test_on, source.source.task)
    with study_errors(study, "settings", about=item.name):
        if ":" in item.name:
            raise InputError("a transfer needs a name without `:`.")
        # DISRPT's `temporal` is not the PDTB's class, so .rels files must be read the same way.
        is_disrpt = source.source.task.name == "disrpt"
        is_other = target.corpus.format == "rels" and is_disrpt != (target.task.name == "disrpt")
        if is_other or (target.entry.task and target.task.name != source.source.task.name):
            raise InputError(
                f"the tasks cannot be matched: {name} has {source.source.task.name}, and "
                f"{target.name} has {target.task.name}."
            )
        if source.source.corpus.edition and target.corpus.label_source == "own":
            raise InputError(
                f"the tasks cannot be matched: {name} has the PDTB's senses, and {target.name} "
                "has labels of another scheme."
            )
        task = source.source.task
        task = replace(task, relations=target.entry.relations or task.relations)
        transfer = make_transfer(item, name, source.folds, task, target.corpus)
        keep = item.name in plan.stored.keeps_copies
        transfer, fold = without_target(transfer, source.folds[0], target.corpus, keep_copies=keep)
        if fold:
            reduced = PlannedSetting(source.source, [fold], reduced_from=(name, target.name))
            plan.settings[transfer.source] = reduced
        plan.transfers.append(transfer)


@contextmanager
def study_errors(study: Study, *keys: str, about: str = "") -> Iterator[None]:
    """Add the file and line of `keys` in the study to the message of an error in this block."""
    try:
        yield
    except (InputError, ModelError) as error:
        raise study.origin.error(keys, f"{about}: {error}" if about else str(error)) from None
