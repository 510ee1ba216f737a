"""The names, signatures, flags and result fields that the released user docs show."""

import inspect
import json
import re
import shutil
from operator import attrgetter

import pytest
import typer.main

from discotune import harness, models
from discotune.harness.cli import app
from discotune.reports import Report
from tests.conftest import ROOT

FUNCTIONS = {
    "run": "study, *, data=None, out=None, task=None, models=None, settings=None, trials=None, "
    "seeds=None, address=None, gpus_per_trial=None, reproducible=None, wait_for_nodes=None, "
    "replace=False, dry_run=False, progress=True, repeats=None, tensorboard=False, callbacks=(), "
    "changes=None, columns=None, relations=None, cut_connectives=None",
    "logs": "folder, *, model=None, trial=None, seed=None, setting=None, fold=None, repeat=None",
    "doctor": "*, address=None, bench=False",
    "error_analysis": "folder, model, *, against=None, setting=None, data=None",
    "compare": "*sources, metric=None, baseline=None, scoring=None, all_pairs=False, tests=(), "
    "deterministic=(), ablation=(), encoding=None, margin=None, family='setting', by=None",
    "train": "model, data, *, task=None, setting=None, seed=0, threads=1, params=None, "
    "metric=None, scoring='any', device=None, columns=None, relations=None, "
    "cut_connectives=None, features=(), encoding=None",
    "predict": "folder, pairs, *, model=None, setting=None, explain=False, code=None, "
    "encoding=None, repeat=None, columns=None",
    "status": "folder",
    "trials": "folder",
    "runs": "folder",
    "predictions": "folder",
    "export_optuna": "folder, path",
    "export_reference": "folder, out=None",
    "describe_models": "*names",
    "init_study": "path='study.yaml'",
    "data_stats": "source, *, task=None, setting=None, format=None, encoding=None, "
    "columns=None, relations=None, cut_connectives=None",
    "export_relations": "source, *, format=None, encoding=None, columns=None, relations=None, "
    "task=None, cut_connectives=None",
    "fetch_corpus": "name",
    "check_model": "name, params=None, *, accuracy=0.9, device='cpu'",
    "StudyRun": "folder, plan, report=None, problems=()",
}
INTERFACE = {
    "Example": "arg1, arg2, label, connective, index, relation, features=None",
    "File": "digest, content",
    "Model": "setup",
    "Model.update": "self, batch",
    "Model.predict": "self, pairs",
    "Model.needs": "params",
    "Model.earlier_stage": "params",
    "Model.check": "params, files",
    "Model.prepare": "params, data, earlier",
    "Model.start": "self, data, earlier",
    "Model.batches": "self, data, rng",
    "Model.dev_loss": "self, pairs",
    "Model.explain": "self, pairs",
    "Needs": "*, explicit=False, implicit=1.0, implicit_text=False, connectives=False, "
    "features=False, selection='target-dev'",
    "Parameter": "default, description, *, low=None, high=None, above=None, below=None, "
    "choices=None, reader=None",
    "Setup": "params, labels, info",
    "Stage": "name, model, prefix='', fixed=...",
    "Trained": "setup, weights",
    "TrainingSet": "*, explicit, implicit, explicit_text, implicit_text, files",
    "Vocabulary": "words",
    "Vocabulary.build": "texts, min_count=1",
    "Vocabulary.encode": "self, text",
    "WordVectors": "setup",
    "tokenise": "text",
    "training_parameters": "*, batch_size=64, max_epochs=30, patience=5",
}
COMMANDS = {
    "init": "",
    "run": "data out task models settings trials seeds address gpus-per-trial fill-slots "
    "wait-for-nodes replace dry-run repeats tensorboard set column relations cut-connectives",
    "logs": "model trial seed setting fold repeat",
    "errors": "model against setting data out",
    "doctor": "address bench json",
    "status": "json",
    "report": "format metric baseline out scoring all-pairs test deterministic ablation encoding "
    "figures figure-format margin family table by",
    "export": "out",
    "models": "json",
    "train": "data task setting seed threads set metric scoring device json feature "
    "column relations cut-connectives",
    "predict": "model setting explain heat-maps code encoding repeat column",
    "data stats": "task setting format encoding json column relations cut-connectives",
    "data export": "format encoding task column relations cut-connectives",
    "data fetch": "",
}


@pytest.fixture
def study(tmp_path):
    return shutil.copytree(ROOT / "tests" / "formats" / "format-1", tmp_path / "study")


def test_the_lists_are_complete():
    assert set(harness.__all__) == {*FUNCTIONS, "RunError"}
    names = {name.partition(".")[0] for name in INTERFACE}
    assert set(models.__all__) == {*names, "ModelError", "Pair"}
    assert all(hasattr(module, name) for module in (harness, models) for name in module.__all__)
    assert all(getattr(harness, name).__doc__ for name in FUNCTIONS)


@pytest.mark.parametrize(
    ("module", "name", "released"),
    [(harness, *item) for item in FUNCTIONS.items()]
    + [(models, *item) for item in INTERFACE.items()],
    ids=[*FUNCTIONS, *INTERFACE],
)
def test_a_signature_keeps_its_order_kinds_and_defaults(module, name, released):
    old = inspect.signature(eval(f"lambda {released}: 0")).parameters
    new = inspect.signature(attrgetter(name)(module)).parameters
    assert [key for key in new if key in old] == list(old)
    for position, (key, was) in enumerate(old.items()):
        assert new[key].kind == was.kind
        assert new[key].default == was.default or was.default is ...
        assert was.kind == was.KEYWORD_ONLY or list(new).index(key) == position
    assert [key for key, p in new.items() if key not in old and p.default is p.empty] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_keeps_its_flags(name):
    command = typer.main.get_command(app)
    for word in name.split():
        command = command.commands[word]
    flags = {flag for parameter in command.params for flag in parameter.opts}
    assert flags >= {f"--{flag}" for flag in COMMANDS[name].split()}


def test_records_keep_their_fields(study):
    state, report = harness.status(study), harness.compare(study)
    plan = harness.run(study / "study.yaml", out=study, dry_run=True).plan
    common = "model setting fold state seconds starts error environment"
    for record, fields in (
        (state, "state corpus metric searches trials runs"),
        (state["corpus"], "name digest synthetic edition credit"),
        (state["searches"][0], "model setting fold state winner trials minutes runs fixed"),
        (state["trials"][0], f"{common} number params value seeds pretraining"),
        (state["runs"][0], f"{common} seed trial dev"),
        (dir(plan), "trials runs finished slots"),
        (dir(report), "summary comparisons warnings partial complete methods render save_figures"),
        (dir(report), "overall groups bibtex"),
        (
            json.loads(report.render("json")),
            "version partial metric scoring baseline warnings summary comparisons other_metrics "
            "ablations published settings overall groups by",
        ),
        (
            harness.train("majority", "demo"),
            "dev test model corpus synthetic task setting seed params notes",
        ),
        (
            harness.data_stats("demo").to_json(),
            "corpus format edition synthetic digest credit documents types settings setting folds "
            "task labels splits classes skipped unused published warnings",
        ),
        (harness.describe_models("linear")[0], "name summary parameters"),
    ):
        assert set(record) >= set(fields.split())


def test_tables_keep_their_columns_in_place(study):
    report = harness.compare(study)
    for columns, released in (
        (harness.trials(study), "model setting fold number state value seeds pretraining seconds"),
        (harness.runs(study), "model setting fold seed state dev trial seconds"),
        (harness.predictions(study), "model setting fold seed id doc gold predicted"),
        (harness.predict(study, [("a", "b")]), "id arg1 arg2 predicted"),
        (
            report.summary,
            "setting model metric n_seeds mean sd se planned_seeds n_folds pooled deterministic "
            "seed_scores",
        ),
        (
            report.comparisons,
            "setting metric model baseline test difference ci_low ci_high p p_holm df detectable "
            "seed_share limited_by verdict undefined question sentence",
        ),
        (
            report.render("csv").partition("\n")[0].split(","),
            "table setting model metric n_seeds planned_seeds mean sd se pooled baseline test "
            "difference ci_low ci_high p p_holm df detectable limited_by verdict note",
        ),
    ):
        assert list(columns)[: len(released.split())] == released.split()


def public_callables():
    """Each public function and class by name, with the public methods that discotune defines."""
    exported = [(n, getattr(module, n)) for module in (harness, models) for n in module.__all__]
    for name, member in (*exported, ("Report", Report)):
        if inspect.isclass(member) and issubclass(member, Exception):
            continue
        if member is not Report and not hasattr(member, "__origin__"):  # `Pair` is a type alias
            yield pytest.param(member, id=name)
        for key in vars(member) if inspect.isclass(member) else ():
            if not key.startswith("_") and callable(method := getattr(member, key)):
                yield pytest.param(method, id=f"{name}.{key}")


@pytest.mark.parametrize("member", list(public_callables()))
def test_a_docstring_explains_each_argument(member):
    docstring = inspect.getdoc(member)
    assert docstring
    section = re.search(r"^Args:\n((?: .*\n?)+)", docstring, re.MULTILINE)
    explained = re.findall(r"^    \**(\w+): \S", section[1], re.MULTILINE) if section else []
    assert set(explained) == set(inspect.signature(member).parameters) - {"self"}
