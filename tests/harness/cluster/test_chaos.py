"""Stop `discotune run` at random moments, and let the same command continue."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import psutil
import pytest

from discotune.harness import compare, status

from ..helpers import (
    COMMAND,
    discotune,
    essence,
    finished_trials,
    read_log,
    simulate,
    toy,
    toy_study,
    wait_until,
    write_study,
)

SLOTS = 2
EXITS = {signal.SIGKILL: -signal.SIGKILL, signal.SIGTERM: 143, signal.SIGINT: 130}


def make_study(corpus, trials, **params):
    common = {"max_epochs": 3, "noise": 0.2, **params}
    models = {"bowl": toy(**common), "tower": toy("Tower", **common)}
    resources = {"max_concurrent": SLOTS}
    return toy_study(corpus, models, trials=trials, seeds=3, pruner="asha", resources=resources)


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def stop_once(command, out, number, rng, moment=None):
    before = len(finished_trials(out))
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, **options) as driver:
        try:
            assert any("Starting Ray" in line for line in driver.stderr)
            if moment:
                wait_until(moment)
            elif rng.random() < 0.25:  # while Ray or its workers are starting
                time.sleep(rng.uniform(0, 4))
            else:
                target = before + rng.randint(1, 4)
                wait_until(lambda: len(finished_trials(out)) >= target)
                time.sleep(rng.uniform(0, 0.2))
            recorded = finished_trials(out)
            family = psutil.Process(driver.pid).children(recursive=True)
            if number == signal.SIGINT:  # a terminal sends it to the whole group
                os.killpg(driver.pid, number)
            else:
                driver.send_signal(number)
            assert driver.wait(120) == EXITS[number]
            wait_until(lambda: not any(map(alive, family)) and not survivors(driver.pid), 30)
            assert "Traceback" not in driver.stderr.read()
        finally:
            driver.kill()
    return recorded


def survivors(session):
    def in_session(process):
        try:
            return os.getsid(process.pid) == session and alive(process)
        except ProcessLookupError:
            return False

    return list(filter(in_session, psutil.process_iter()))


@pytest.mark.slow
@pytest.mark.parametrize(
    "signals",
    [
        [signal.SIGKILL],
        [signal.SIGKILL, signal.SIGINT, signal.SIGTERM],
        [signal.SIGKILL] * 20,
    ],
    ids=["one", "three", "twenty"],
)
def test_kills_lose_nothing_and_change_nothing(toy_data, tmp_path, signals):
    rng, out, log = random.Random(len(signals)), tmp_path / "out", tmp_path / "log"
    trials = 4 * len(signals)
    study = make_study(toy_data, trials, seconds=0.07, log=str(log))
    command = [*COMMAND, "run", write_study(tmp_path / "study.yaml", study), "--out", out]
    in_flight = 0
    for number in signals:
        recorded = stop_once(command, out, number, rng)
        after = status(out)
        assert after["state"] == "interrupted"
        assert all(trial in after["trials"] for trial in recorded)
        states = Counter(row["state"] for row in (*after["trials"], *after["runs"]))
        assert states["running"] == 0
        in_flight += SLOTS
    assert subprocess.run(command, capture_output=True).returncode == 0

    reference = tmp_path / "reference.log"
    simulate(make_study(toy_data, trials, log=str(reference)), tmp_path / "whole")
    assert essence(out) == essence(tmp_path / "whole")
    assert compare(out).render("json") == compare(tmp_path / "whole").render("json")
    repeated = len(read_log(log)) - len(read_log(reference))
    print(f"{len(signals)} stops repeated {repeated} trainings")
    assert 0 <= repeated <= in_flight


@pytest.mark.slow
def test_a_kill_under_full_load_loses_and_doubles_nothing(toy_data, tmp_path, monkeypatch):
    """Jobs that take no time, on six slots, so that results always wait for the driver."""
    slots, kills, trials = 6, 2, 400
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", json.dumps({"CPU": slots}))
    rng, out, log = random.Random(0), tmp_path / "out", tmp_path / "log"

    def study(**params):
        return toy_study(toy_data, {"bowl": toy(noise=0.2, **params)}, trials=trials)

    file = write_study(tmp_path / "study.yaml", study(log=str(log), company=slots))
    command = [*COMMAND, "run", file, "--out", out]
    log.touch()
    for kill in range(1, kills + 1):
        recorded = stop_once(
            command, out, signal.SIGKILL, rng, lambda n=130 * kill: log.read_text().count("\n") > n
        )
        after = finished_trials(out)
        assert all(trial in after for trial in recorded)
        assert len(read_log(log)) - slots * kill <= len(after) < trials
        for started in tmp_path.glob("*.pid*"):  # the next run also waits for all its workers
            started.unlink()
    assert subprocess.run(command, capture_output=True).returncode == 0
    assert all(trial in finished_trials(out) for trial in after[-slots:])
    simulate(study(), tmp_path / "whole")
    assert essence(out) == essence(tmp_path / "whole")
    assert compare(out).render("json") == compare(tmp_path / "whole").render("json")
    repeated = len(read_log(log)) - trials - 2
    print(f"{kills} kills repeated {repeated} trainings")
    assert 0 <= repeated <= slots * kills


def test_a_kill_just_as_rays_agents_start_leaves_none():
    code = "from discotune.harness.cluster.session import *\nwith ray_session(): input()"
    command = [sys.executable, "-c", code]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as driver:
        try:
            children = psutil.Process(driver.pid).children
            (raylet,) = wait_until(lambda: [p for p in children() if p.name() == "raylet"])
            while len(raylet.children()) < 2:
                time.sleep(0.001)
        finally:
            driver.kill()
    wait_until(lambda: not survivors(driver.pid), 30)


@pytest.mark.slow
def test_a_job_killed_in_epoch_8_repeats_only_that_since_its_checkpoint(toy_data, tmp_path):
    """By SIGTERM to the whole group, as Slurm sends it, under a TMPDIR that Ray cannot use."""
    out, epochs, odd = tmp_path / "out", tmp_path / "epochs", tmp_path / ("\xe9" + "x" * 99)
    for folder in (out, odd):
        folder.mkdir()
    epochs.touch()
    (out / "report.html").write_text("an earlier report")
    fixed = {"x": 0.6, "y": 0.2, "max_epochs": 10, "noise": 0.2}
    models = {"bowl": toy(seconds=0.4, epochs=str(epochs), **fixed)}
    study = toy_study(toy_data, models, seeds=1, resources={"checkpoint_seconds": 0})
    command = [*COMMAND, "run", write_study(tmp_path / "study.yaml", study), "--out", out]
    options = {"env": os.environ | {"TMPDIR": str(odd)}, "start_new_session": True}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as driver:
        try:
            wait_until(lambda: "8" in epochs.read_text().split())
            family = psutil.Process(driver.pid).children(recursive=True)
            scratch = next(p for p in family if p.name() == "raylet").environ()["RAY_TMPDIR"]
            os.killpg(driver.pid, signal.SIGTERM)
            assert driver.wait(30) == 143  # Ray would wait for a minute
            wait_until(lambda: not any(map(alive, family)) and not Path(scratch).exists(), 30)
            assert "Traceback" not in driver.stderr.read()
        finally:
            driver.kill()
    assert (out / "report.html").read_text() == "an earlier report"
    before = len(epochs.read_text().split())
    assert subprocess.run(command, capture_output=True, **options).returncode == 0
    again = list(map(int, epochs.read_text().split()[before:]))
    assert again == [*range(again[0], 11), *range(1, 11)]  # the trial, then the final run
    assert again[0] >= 7
    assert not list((out / "cache" / "checkpoints").iterdir())
    assert not [path for path in odd.iterdir() if not path.name.startswith("torch")]
    simulate(toy_study(toy_data, {"bowl": toy(**fixed)}, seeds=1), tmp_path / "whole")
    assert essence(out) == essence(tmp_path / "whole")


@pytest.mark.slow
def test_a_full_disk_stops_the_run_and_the_same_command_continues(toy_data, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    private = ["unshare", "--map-root-user", "--mount"]
    mount = ["mount", "-t", "tmpfs", "-o", "size=190k", "none", disk]
    try:
        subprocess.run([*private, *mount], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("cannot mount a small private filesystem here")
    study = write_study(tmp_path / "study.yaml", make_study(toy_data, 12))
    script = (
        'mount -t tmpfs -o size=190k none disk; "$@" 2>first.txt; echo "exit $?" >>first.txt; '
        'cp -r disk/out early; mount -o remount,size=50m disk; "$@" && cp -r disk/out out'
    )
    command = [*private, "sh", "-c", script, "sh", *COMMAND, "run", study, "--out", "disk/out"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    first = (tmp_path / "first.txt").read_text()
    assert "What was recorded is safe" in first
    assert first.endswith("exit 1\n")
    assert "Traceback" not in first
    early = json.loads(discotune("status", tmp_path / "early", "--json").stdout)
    assert early["state"] == "interrupted"
    assert early["trials"]
    simulate(study, tmp_path / "whole")
    assert essence(tmp_path / "out") == essence(tmp_path / "whole")
