import time
from dataclasses import replace

import pytest

from discotune.harness import predict, status
from discotune.harness.search.jobs import MAX_ERROR, JobRunner, execute
from discotune.harness.search.monitor import Monitor
from discotune.harness.search.progress import _View

from ..helpers import open_schedule, plan_of, simulate, toy, toy_study


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("odd", "OSError: cannot open caf\\udce9.txt\\0x"), ("quit", "SystemExit: a planted exit\n")],
)
def test_any_error_fails_its_trial_alone(toy_data, tmp_path, fault, cause):
    models = {"bowl": toy(x=0.5, y=0.5, fault={"choices": ["", fault]})}
    simulate(toy_study(toy_data, models, sampler="grid"), tmp_path)
    state = status(tmp_path)
    assert (state["state"], state["trials"][1]["state"]) == ("finished", "failed")
    assert state["trials"][1]["error"].startswith(cause)
    assert len(state["trials"][1]["error"]) < MAX_ERROR + 10


def test_a_trial_of_several_seeds_resumes_from_any_epoch(toy_data, tmp_path):
    study = toy_study(toy_data, {"bowl": toy(max_epochs=3, noise=0.5)}, seeds_per_trial=2)
    with open_schedule(plan_of(study), tmp_path) as schedule:
        job = schedule.next()
    work = (job.current, job.data, job.cached, "cpu")
    whole, runner, epochs = execute(*work), JobRunner(*work), []
    while runner.result is None:
        runner = JobRunner(*work, runner.checkpoint())
        epochs += [point[1] for point in runner.step()]
    assert (epochs, runner.epochs) == ([1, 2, 3, 1, 2, 3], 6)
    assert (runner.result.value, runner.result.scores) == (whole.value, whole.scores)


def test_deleted_weights_are_made_again_and_no_record_changes(toy_data, tmp_path):
    study = toy_study(toy_data, {"bowl": toy(noise=0.5)}, trials=2, seeds=3)
    simulate(study, tmp_path)
    before, (path,) = status(tmp_path), (tmp_path / "weights").iterdir()
    weights = path.read_bytes()
    path.unlink()
    path.parent.rmdir()
    assert [job.kind for job in simulate(study, tmp_path)] == ["run"]
    assert (path.read_bytes(), status(tmp_path)) == (weights, before)
    assert list(predict(tmp_path, [("a", "0")]).predicted) == ["a"]


@pytest.mark.parametrize("limited", [False, True])
def test_a_job_far_quieter_than_its_siblings_is_named_once(toy_data, tmp_path, caplog, limited):
    with open_schedule(plan_of(toy_study(toy_data)), tmp_path) as schedule:
        monitor = Monitor(schedule, has_time_limit=limited)
        sibling, quiet = schedule.next(), schedule.next()
        sibling.reported_at -= 5
        monitor.on_report(sibling, ("train", 3, 0.1, 0.512))
        for silence in (40, 60, 70):
            quiet.reported_at = time.monotonic() - silence
            monitor.tick()
        line = _View(schedule, "accuracy").line()
    said = [record.message[:55] for record in caplog.records]
    assert said == ([] if limited else ["bowl (official): trial 1 has been silent for 0:01:00, t"])
    assert "trial 0, running for 0:00:00, train epoch 3, dev 51.2" in line
    assert "left" not in line


def test_a_fast_model_says_nothing_of_the_time_that_another_will_take(toy_data, tmp_path):
    study = toy_study(toy_data, {"one": toy(), "other": toy(noise=0.1)}, trials=1, seeds=2)
    with open_schedule(plan_of(study), tmp_path) as schedule:
        view, said = _View(schedule, "accuracy"), []
        for job, seconds in ((schedule.next(), 2), (schedule.next(), 600)):
            result = execute(job.current, job.data, job.cached, "cpu")
            schedule.finish(job, replace(result, seconds=seconds))
            said.append(view.headline().partition(", ")[2])
    assert said == ["over 0:00:04 left", "about 0:20:04 left"]
