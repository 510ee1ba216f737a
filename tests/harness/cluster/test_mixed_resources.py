"""Rows with their own resources, on real Ray with logical GPUs."""

import pytest
from ray import tune

from discotune.harness import run
from discotune.harness.cluster.session import ray_session
from discotune.harness.errors import InputError
from tests.models.tiny_encoders import masked_bert

from ..helpers import essence, read_log, simulate
from ..own_code import function_in, script_in, study_in

# It records its process and its GPUs, and always answers with the first label.
WITNESS = """
    import json, os
    from sklearn.dummy import DummyClassifier

    def make(log, n=0):
        with open(log, "a") as file:
            print(json.dumps([os.getpid(), os.environ.get("CUDA_VISIBLE_DEVICES")]), file=file)
        return DummyClassifier()
"""


@pytest.fixture(scope="module", autouse=True)
def session():
    with ray_session(num_cpus=2, num_gpus=2):
        yield


class Jobs(tune.Callback):
    """Records each job's model, resources and worker, and the models that ran beside it."""

    def __init__(self):
        self.running, self.together, self.workers, self.requests = {}, set(), {}, {}

    def on_trial_start(self, iteration, trials, trial, **info):
        self.running[trial] = model = trial.config["model"]
        self.together.add(frozenset(self.running.values()))
        self.requests[model] = trial.placement_group_factory.required_resources

    def on_trial_complete(self, iteration, trials, trial, **info):
        self.workers.setdefault(self.running.pop(trial), set()).add(trial.last_result["pid"])


def mixed_study(folder, **resources):
    def row(name, gpus):
        own = {"log": str(folder / f"{name}.log"), "resources": {"gpus_per_trial": gpus}}
        return function_in(folder, WITNESS, n={"low": 0, "high": 99}, **own)

    pair = script_in(folder, "{n}", n={"choices": [1, 2]}, resources={"gpus_per_trial": 2})
    models = {"cpu": row("cpu", 0), "half": row("half", 0.5), "pair": pair}
    models["half"]["resources"]["max_concurrent"] = 1
    return study_in(folder, models, search={"trials": 4}, resources=resources)


@pytest.mark.slow
def test_each_row_gets_its_own_resources_and_keeps_its_worker(tmp_path):
    # With wait_for_nodes, a request for `half` waits in Ray while the other two rows train.
    study, jobs = mixed_study(tmp_path, wait_for_nodes=True), Jobs()
    assert not run(study, out=tmp_path / "ray", callbacks=[jobs]).problems
    assert jobs.requests == {
        "cpu": {"CPU": 1},
        "half": {"CPU": 1, "GPU": 0.5},
        "pair": {"CPU": 1, "GPU": 2},
    }
    assert not any({"half", "pair"} <= models for models in jobs.together)
    assert (len(jobs.workers["pair"]), len(jobs.workers["half"])) == (1, 1)
    assert len(jobs.workers["cpu"]) <= 2
    for name, visible in (("cpu", {""}), ("half", {"0", "1"})):
        seen = {
            gpus for pid, gpus in read_log(tmp_path / f"{name}.log") if pid in jobs.workers[name]
        }
        assert len(seen) == 1
        assert seen <= visible
    cards = [line["env"]["CUDA_VISIBLE_DEVICES"] for line in read_log(tmp_path / "seen.log")]
    assert [sorted(each.split(",")) for each in cards[-3:]] == [["0", "1"]] * 3
    simulate(study, tmp_path / "alone")
    assert essence(tmp_path / "ray") == essence(tmp_path / "alone")


def test_a_dry_run_gives_the_slots_of_each_kind(tmp_path):
    plan = run(mixed_study(tmp_path), out=tmp_path / "out", dry_run=True).plan
    assert plan.slots == 2
    assert [line for line in str(plan).splitlines() if line.startswith("Slots")] == [
        "Slots: 1, each of 1 CPU and 2 GPUs, for pair.",
        "Slots: 0 at first and up to 1 later, each of 1 CPU and 0.5 GPUs, for half.",
        "Slots: 1 at first and up to 2 later, each of 1 CPU and 0 GPUs, for cpu.",
    ]


def test_a_row_that_no_node_can_run_is_named(tmp_path):
    models = {"majority": None, "linear": {"resources": {"cpus_per_trial": 3}}}
    with pytest.raises(InputError, match="3 CPUs and 0 GPUs for linear: the nodes have 2 CPUs"):
        run(study_in(tmp_path, models), out=tmp_path / "out", dry_run=True)


def test_a_hugging_face_row_takes_a_gpu_and_linear_holds_none(tmp_path):
    bert = {"encoder": masked_bert(), "max_epochs": 1, "lr": 1e-3}
    study = study_in(tmp_path, {"transformer": bert, "linear": None})
    plan = run(study, out=tmp_path / "out", dry_run=True).plan
    assert [line for line in str(plan).splitlines() if line.startswith("Slots")] == [
        "Slots: 1 at first and up to 2 later, each of 1 CPU and 1 GPUs, for transformer.",
        "Slots: 1 at first and up to 2 later, each of 1 CPU and 0 GPUs, for linear.",
    ]
