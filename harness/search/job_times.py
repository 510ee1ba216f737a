"""The mean times of the jobs that this process has seen. They never change a result."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from .scheduled_job import ScheduledJob

_UNKNOWN_SECONDS = 1.0  # before any result, a longer chain of stages still counts as more work


class JobTimes:
    def __init__(self) -> None:
        # By what was timed and its name. The name None sums over all names.
        self._seconds: dict[tuple[str, str | None], float] = defaultdict(float)
        self._count: Counter[tuple[str, str | None]] = Counter()

    def add_step(self, job: ScheduledJob, stage: str | None, seconds: float) -> None:
        """Count what a worker has just trained: a shared stage, or the job's own last part."""
        if stage is None:
            self._add("last", job.config["model"], seconds)
        else:
            self._add("stage", stage, seconds)

    def add_whole_job(self, model: str, seconds: float) -> None:
        self._add("whole", model, seconds)

    def whole_job(self, model: str) -> float:
        return self._mean("whole", model, 0.0)

    def has_timed(self, model: str) -> bool:
        return self._count["whole", model] > 0

    def ahead(self, job: ScheduledJob, stages: Iterable[str]) -> float:
        """Return the expected seconds of these shared stages, and of the job's own part."""
        shared = sum(self._mean("stage", name, _UNKNOWN_SECONDS) for name in stages)
        return shared + self._mean("last", job.config["model"], _UNKNOWN_SECONDS)

    def _add(self, what: str, name: str, seconds: float) -> None:
        for key in ((what, name), (what, None)):
            self._seconds[key] += seconds
            self._count[key] += 1

    def _mean(self, what: str, name: str, default: float) -> float:
        known = (key for key in ((what, name), (what, None)) if self._count[key])
        return next((self._seconds[key] / self._count[key] for key in known), default)
