"""The Tune trainable: one job for each trial, in a process that Tune reuses."""

import faulthandler
import logging
import os
import signal
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ray
from ray import tune

from ...models.errors import ModelError
from ..ledger.records import CurvePoint
from ..system.garbage_collection import permanent_imports
from ..system.hardware import gpu_problem, has_gpu_driver
from ..system.output_capture import OutputCapture
from ..system.provenance import environment, software
from .kernel_choice import KernelCheck, check_on_worker, chosen_kernels
from .messages import KEY, WorkerAddress, WorkerConfig, WorkerReport

if TYPE_CHECKING:
    from ..search.jobs import JobRunner

log = logging.getLogger("discotune")

IDLE_POLLS = 4  # for each report that a busy worker would send
CHECKPOINT_SHARE = 1 / 30  # the largest share of a job's time that goes to checkpoints

_FOR_LIFE = ExitStack()  # never closed, so that its settings last as long as the process


class JobTrainable(tune.Trainable):
    """Runs on a worker. It gets all its inputs through Ray, and opens no file of the driver."""

    def setup(self, config: dict[str, Any]) -> None:
        self.reset_config(config)
        worker, node = self._worker, ray.get_runtime_context().get_node_id()
        self._address = WorkerAddress(node, Path(self.logdir).parent)
        self._gpu_problem: str | None = None
        self._kernels: KernelCheck | None = None
        if software() == worker.software:
            self._device, self._gpu_problem = _claim_hardware(worker)
            self._environment = {**environment(self._device), "node": node[:8]}
            if self._device == "cuda" and worker.gpus_are_for_torch:
                self._kernels = check_on_worker(worker.triton_by_gpu)
        # Ray would raise SystemExit, which could not be told from a model that calls `sys.exit`.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._worker: WorkerConfig = self.config.pop(KEY)
        self._runner: JobRunner | None = None
        self._idle_polls = 0
        return True

    def step(self) -> dict[str, Any]:
        report = WorkerReport(
            self._address, software(), gpu_problem=self._gpu_problem, kernel_check=self._kernels
        )
        if self._worker.job is None or software() != self._worker.software:
            pause = self._worker.report_seconds / IDLE_POLLS
            time.sleep(max(pause, min(1.0, pause * (1 + self._idle_polls // 20))))
            self._idle_polls += 1
            return {KEY: report}
        runner = self._runner = self._runner or self._begin()
        epochs = self._train(runner)
        checkpoint = None if runner.result else self._checkpoint(runner)
        report = replace(
            report, epochs=epochs, checkpoint=checkpoint, output=self._capture.read_if_changed()
        )
        if runner.result is None:
            return {KEY: report}
        result = replace(runner.result, environment=self._environment | self._used)
        self._job_context.close()
        self._runner, self._worker = None, replace(self._worker, job=None)
        del runner
        _free_memory(self._device)
        return {"done": True, "state": result.state, KEY: replace(report, result=result)}

    def _begin(self) -> "JobRunner":
        from ..search.jobs import JobRunner
        from ..training.devices import cpu_facts

        worker = self._worker
        job, fold, files, stages, checkpoint = ray.get(worker.job)
        data = _fetch_fold(fold, files)
        stages = {key: ray.get(stage) for key, stage in stages.items()}
        with suppress(OSError):  # the folder may not exist on this node
            os.chdir(worker.directory)
        self._capture = OutputCapture(self._address.output(self.trial_id))
        self._job_context = ExitStack()
        self._job_context.enter_context(self._capture.active())
        faulthandler.enable(2, all_threads=False)
        if worker.minutes is not None:
            # A thread in C prints where the job is and ends the process, whatever holds the GIL.
            faulthandler.dump_traceback_later(60 * worker.minutes, exit=True, file=2)
            self._job_context.callback(faulthandler.cancel_dump_traceback_later)
        self._checkpoint_due = time.monotonic() + worker.checkpoint_seconds
        # A script has its own environment, which may use a GPU that this torch cannot.
        own_gpu = worker.gpu_share and job.recipes[0].model.has_own_environment
        self._used = {"device": "cuda"} if own_gpu else cpu_facts(job.recipes[0])
        if self._device == "cuda":
            kernels = chosen_kernels(self._kernels, worker.triton_by_gpu, job.recipes[0], data)
            self._used = self._job_context.enter_context(kernels)
        device = "cuda" if own_gpu else self._device
        return JobRunner(job, data, stages, device, checkpoint, self._address.folder)

    def _train(self, runner: "JobRunner") -> dict[int, CurvePoint]:
        epochs: dict[int, CurvePoint] = {}
        end = time.monotonic() + self._worker.report_seconds
        while runner.result is None and time.monotonic() < end:
            count = runner.epochs + 1
            epochs.update(enumerate(runner.step(), count))
        return epochs

    def _checkpoint(self, runner: "JobRunner") -> bytes | None:
        start, seconds = time.monotonic(), self._worker.checkpoint_seconds
        if start < self._checkpoint_due:
            return None
        try:
            checkpoint = runner.checkpoint()
        except Exception as error:  # a model may hold any object, and that must not fail the job
            log.warning(f"This job has no checkpoints, because {error}.")
            self._checkpoint_due = float("inf")
            return None
        now = time.monotonic()
        self._checkpoint_due = now + (seconds and max(seconds, (now - start) / CHECKPOINT_SHARE))
        return checkpoint


@lru_cache(maxsize=12)  # the folds of a cross-validation
def _fetch_fold(fold: "ray.ObjectRef[Any]", files: tuple[tuple[str, Any], ...]) -> Any:
    return replace(ray.get(fold), files={key: _fetch_file(file) for key, file in files})


@lru_cache(maxsize=12)
def _fetch_file(file: "ray.ObjectRef[Any]") -> Any:
    return ray.get(file)


def _claim_hardware(worker: WorkerConfig) -> tuple[str, str | None]:
    """Limit this process to its CPUs and its share of a GPU. Ray only counts resources.

    Returns the device to train on, and the reason if the worker cannot use the GPU that it was
    given.
    """
    if not worker.gpu_share:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""

    with permanent_imports():
        import torch

        from ...models.kernels import switch
        from ..search import jobs  # noqa: F401 (loaded now, so that no trial is charged for it)
        from ..system.threads import limited_threads

    _FOR_LIFE.enter_context(limited_threads(worker.cpus))
    if not worker.gpu_share:
        return "cpu", None
    if problem := gpu_problem():
        excused = not worker.gpus_are_for_torch or (worker.logical_gpus and not has_gpu_driver())
        return "cpu", None if excused else problem
    os.environ[switch.VARIABLE] = worker.triton
    try:
        switch.forced()
    except ModelError as error:
        return "cpu", str(error)
    torch.cuda.set_per_process_memory_fraction(min(1.0, float(worker.gpu_share)))
    return "cuda", None


def _free_memory(device: str) -> None:
    if device == "cuda":
        import gc

        import torch

        gc.collect()  # after an out-of-memory error, its traceback still holds tensors
        torch.cuda.empty_cache()
