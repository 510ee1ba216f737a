"""Released names and arguments stay. Add to these lists; never take from them."""

import inspect

import pytest

from discotune import harness, models

FUNCTIONS = {
    "run": "study data out task models settings trials seeds address gpus_per_trial reproducible "
    "wait_for_nodes replace dry_run progress",
    "compare": "sources metric baseline scoring all_pairs tests deterministic ablation encoding",
    "train": "model data task setting seed threads params metric scoring device",
    "predict": "folder pairs model setting explain code",
    "status": "folder",
    "trials": "folder",
    "runs": "folder",
    "predictions": "folder",
    "export_optuna": "folder path",
    "describe_models": "names",
    "init_study": "path",
    "data_stats": "source task setting format encoding",
    "export_relations": "source format encoding",
    "fetch_corpus": "name",
    "check_model": "name params accuracy device",
}
INTERFACE = (
    "Example File Model ModelError Needs Pair Parameter Setup Stage Trained TrainingSet "
    "Vocabulary WordVectors tokenise training_parameters"
)


def test_the_lists_are_complete():
    assert set(harness.__all__) == {*FUNCTIONS, "RunError", "StudyRun"}
    assert set(models.__all__) == set(INTERFACE.split())
    assert all(hasattr(module, name) for module in (harness, models) for name in module.__all__)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_keeps_its_arguments(name):
    function = getattr(harness, name)
    assert set(inspect.signature(function).parameters) >= set(FUNCTIONS[name].split())
    assert function.__doc__
