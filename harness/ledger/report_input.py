"""Convert a study folder into `Results`, the input of a report."""

import json
import sqlite3
from collections.abc import Container, Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any, TypeVar

from ...reports.inputs.results import (
    CorpusInfo,
    Epoch,
    FoldInfo,
    Look,
    ModelInfo,
    Results,
    Run,
    SearchRecord,
    SettingInfo,
    SharedStage,
    Trial,
    repeats_of,
)
from ...reports.wording import count, grouped, listed
from ..corpora.duplicates import is_stand_in
from .database import dumps
from .migration import keeps_copies, marks
from .records import FURTHER_FACTS
from .snapshot import Snapshot

_Record = TypeVar("_Record", SearchRecord, Run)


def to_results(snapshot: Snapshot, distributions: bool = False) -> Results:
    """Return a study's results. With `distributions`, they can be scored by probabilities."""
    facts = snapshot.facts | snapshot.corpus()
    # One name can have several descriptions, if the study was changed between settings.
    rows = (
        info["row"] | {key: info.get(key, ()) for key in ("features", "encoders")}
        for info in snapshot.info.values()
    )
    words = {i["row"]["name"]: i["row"].get("description", "") for i in snapshot.info.values()}
    distinct = {dumps(row): row for row in rows}.values()
    found = (ModelInfo(**row | {"description": words[row["name"]]}) for row in distinct)
    models = list({dumps(asdict(model)): model for model in found}.values())
    has_baseline = any(facts["baseline"] in (row.name, row.group) for row in models)
    retested = [
        f"{model} was changed and searched again after an earlier version had been scored on the "
        "test set. If that score guided the change, this one is optimistic."
        for model in snapshot.retested
        if any(model == row.name for row in models)
    ]
    weights = distributions or snapshot.lower_is_better
    frame = snapshot.predictions(probabilities=weights, compact=True)
    if "probabilities" in frame and "distribution" not in frame:
        frame["distribution"] = None
    joint_notes = (text for info in snapshot.info.values() for text in info.get("warnings", ()))
    notes = [*facts["warnings"], *dict.fromkeys(joint_notes), *retested]
    results = Results(
        source=str(snapshot.folder),
        predictions=frame.drop(columns="training_seed", errors="ignore"),
        corpus=_corpus(facts),
        task=facts["task"],
        positive=facts["positive"],
        metric=facts["metric"],
        scoring=facts["scoring"],
        baseline=facts["baseline"] if has_baseline else None,
        seeds=min(search["seeds"] for search in snapshot.searches),
        partial=not snapshot.finished,
        models=models,
        warnings=[*notes, *_widening_warnings(snapshot)],
        looks=_looks(snapshot),
        margin=facts.get("margin"),
    )
    return _with_settings(results, snapshot)


def _with_settings(results: Results, snapshot: Snapshot) -> Results:
    """Add each setting, with the searches and runs that are scored on it.

    A transfer has copies of those of its source, and each setting of a row with `train_on` has
    copies of that row's. A model is left out of a setting, with a warning, unless all its finished
    runs have been scored there.
    """
    behind = {(run["model"], name) for run, name in snapshot.unscored()}
    records = {search["id"]: _search(snapshot, search) for search in snapshot.searches}
    searches = _in_each_setting(snapshot, records.items(), behind)
    runs = [(run["search"], _run(snapshot, run)) for run in snapshot.runs]
    names = list(used := dict.fromkeys(search.setting for search in searches))
    if any(map(snapshot.is_joint, records)):  # a joint row lists its settings in another order
        names = [name for name in snapshot.settings if name in used]
        names.sort(key=lambda name: snapshot.settings[name]["trained_in"] is not None)
    rows = results.predictions
    if behind:
        rows = rows[~rows.set_index(["model", "setting"]).index.isin(behind)]
    notes = [
        f"{name} leaves out {listed(models)}: run the study with it to score every seed."
        for name, models in grouped((name, model) for model, name in sorted(behind)).items()
    ]
    return replace(
        results,
        predictions=rows,
        settings=[setting_info(snapshot, name) for name in names],
        searches=searches,
        runs=_in_each_setting(snapshot, runs, behind),
        warnings=[*results.warnings, *notes],
        repeats=repeats_of(searches),
    )


def _in_each_setting(
    snapshot: Snapshot, records: Iterable[tuple[int, _Record]], behind: Container[tuple[str, str]]
) -> list[_Record]:
    """Repeat each record, given with its search's id, for every setting that it is scored on."""
    found = []
    for search, record in records:
        names = [
            n for n in snapshot.scored_on(search, record.fold) if (record.model, n) not in behind
        ]
        original = names[0] if names and snapshot.is_joint(search) else None
        found += [
            replace(record, setting=name, copy_of=None if name == original else original)
            for name in names
        ]
    transfers = [name for name, row in snapshot.settings.items() if row["trained_in"]]
    places = {name: place for place, name in enumerate(transfers)}
    return sorted(found, key=lambda record: places.get(record.setting, -1))


def _looks(snapshot: Snapshot) -> list[Look]:
    """Return the looks. A transfer also has its source's, for the models that it takes from it."""
    looks = {(look.setting, look.number): look for look in snapshot.looks}
    joint = {search["model"] for search in snapshot.searches if snapshot.is_joint(search["id"])}
    in_setting = grouped((look.setting, look) for look in snapshot.looks)
    for name, setting in snapshot.settings.items():
        for look in in_setting.get(setting["trained_in"], ()):
            own = looks.get((name, look.number), Look(name, frozenset(), frozenset(), look.number))
            added = own.grown - own.shown  # they had shown no score on the transfer yet
            shown = own.shown | (look.shown - joint - added)
            looks[name, look.number] = replace(
                own, shown=shown, grown=own.grown | (look.grown - joint)
            )
    return list(looks.values())


def _corpus(facts: Mapping[str, Any]) -> CorpusInfo:
    more = {key: facts[key] for key in FURTHER_FACTS if key in facts}
    return CorpusInfo(**facts["corpus"], **more)


def _widening_warnings(snapshot: Snapshot) -> list[str]:
    found = (
        f"The space of {search['model']} was widened after {count(tried, 'trial')}: {change}."
        for search in snapshot.searches
        for tried, change in json.loads(search["widened"])
    )
    return list(dict.fromkeys(found))


def setting_info(snapshot: Snapshot, name: str) -> SettingInfo:
    setting, folds = snapshot.settings[name], snapshot.folds_of(name)
    groups: dict[str, dict[str, str]] = {}
    documents = set()
    for fold in folds:
        test = snapshot.test_set(name, fold["fold"])
        ids = [relation[0] for relation in test]
        documents |= {relation[1] for relation in test}
        for column, values in json.loads(fold["groups"]).items():
            groups.setdefault(column, {}).update(zip(ids, values, strict=True))
    corpus = _corpus(snapshot.corpora[setting["corpus"]])
    of_transfers = snapshot.facts.get("transfers", {})
    searches = snapshot.searches_scored_on(name)
    # A model with nothing to search chooses nothing on the first fold, so it leaks nothing.
    infos = (snapshot.info[search["id"]] for search in searches)
    tuned_once = any(info["space"] and len(info["final_folds"]) > 1 for info in infos)
    return SettingInfo(
        name,
        list(map(_fold, folds)),
        tuned_once=not setting["trained_in"] and tuned_once,
        own_seeds=bool(setting["own_seeds"]),
        parts=snapshot.facts.get("splits", {}).get(name, {}),
        corpus=replace(corpus, relations=of_transfers.get(name, corpus.relations)),
        task=snapshot.corpus(name)["task"],
        trained_in=setting["trained_in"],
        tested_on=setting["corpus"],
        groups=groups,
        seeds=min((search["seeds"] for search in searches), default=None),
        copies_removed=not keeps_copies(setting),
        undocumented=all(not doc or is_stand_in(doc) for doc in documents),
    )


def _fold(fold: sqlite3.Row) -> FoldInfo:
    train, dev, test = json.loads(fold["sizes"])
    return FoldInfo(train, dev, test, fold["digest"])


def _search(snapshot: Snapshot, search: sqlite3.Row) -> SearchRecord:
    info, winner = snapshot.info[search["id"]], search["winner"]
    definition = json.loads(search["definition"])
    options = definition["search"]
    chosen = None if winner is None else snapshot.configuration(search["id"], winner)
    used = snapshot.stages_of[search["id"]]
    stages = [SharedStage(row["name"], row["seconds"], bool(row["paid"])) for row in used]
    return SearchRecord(
        model=search["model"],
        setting=search["setting"],
        fold=search["fold"],
        space={name: _hashable_shape(shape) for name, shape in info["space"].items()},
        sampler=info["sampler"],
        pruner=info["pruner"],
        budget_trials=search["trials"],
        budget_minutes=search["minutes"],
        seeds_per_trial=info["seeds_per_trial"],
        trials=[
            Trial(
                number=row["number"],
                params=_hashable_params(json.loads(row["params"])),
                state=snapshot.state(row),
                value=snapshot.dev_score(row["value"]),
                seconds=row["seconds"],
                error=row["error"],
                pretraining=bool(row["pretraining"]),
            )
            for row in snapshot.trials_of[search["id"]]
        ],
        winner=winner,
        chosen=chosen and _hashable_params(chosen),
        exhausted=search["state"] == "exhausted" or not info["space"],
        repeat=search["repeat"],
        widened=list(map(tuple, json.loads(search["widened"]))),
        entry=info["row"]["group"],
        limits=info.get("limits", {}),
        staged="pretrain_trials" in options,
        identity={
            "model": definition["model"],
            "version": definition["code"],
            "parameters": definition["fixed"],
            **{key: list(info.get(key, ())) for key in ("encoders", "features")},
            **({"train_on": definition["train_on"]} if "train_on" in definition else {}),
        },
        stages=None if "implied" in info or marks(info) else stages,
        starts=1 + len(definition.get("start_from", ())),
        **{
            key: options[key] for key in ("startup_trials", "lag", "reproducible") if key in options
        },
    )


def _hashable_shape(shape: dict[str, Any]) -> dict[str, Any]:
    return shape | {"choices": [*map(_hashable, shape["choices"])]} if "choices" in shape else shape


def _hashable_params(params: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _hashable(value) for name, value in params.items()}


def _hashable(value: Any) -> Any:
    """Return a list or a dictionary as JSON text, because a report groups trials by value."""
    return dumps(value) if isinstance(value, list | dict) else value


def _run(snapshot: Snapshot, run: sqlite3.Row) -> Run:
    environment = json.loads(run["details"] or "{}")
    return Run(
        model=run["model"],
        setting=run["setting"],
        fold=run["fold"],
        seed=run["seed"],
        state=snapshot.state(run),
        dev=snapshot.dev_score(run["value"]),
        seconds=run["seconds"],
        error=run["error"],
        curve=[
            Epoch(stage, epoch, loss, snapshot.dev_score(dev))
            for stage, epoch, loss, dev in json.loads(run["curve"])
        ],
        branch=run["branch"],
        notes=json.loads(run["notes"]),
        environment={key: value for key, value in environment.items() if key != "node"},
        repeat=run["repeat"],
    )
