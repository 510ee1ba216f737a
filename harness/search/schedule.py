"""One queue for all models, folds and final runs, so that no worker waits for a model to finish."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ...search_spaces import Resources
from ..ledger.journal import Journal
from ..ledger.records import JobResult, RunKey
from ..ledger.stage_cache import StageCache
from ..training import plan_stages
from .job_queue import JobQueue
from .job_times import JobTimes
from .jobs import Job
from .scheduled_job import ScheduledJob
from .search import Search
from .worker_kind import WorkerKind, kind_of

MAX_DEATHS = 3
MAX_BLOCKED = 8  # jobs of one search that wait for a stage which another job is training
LOOK_AHEAD = 8  # the next job is chosen among those of this many searches


class Schedule:
    """Decides which job runs next, and passes each result to its search.

    A shared stage is trained once, as a separate `Job`. The other jobs that need it wait here,
    where they use no worker.

    The search with the most trials to come goes first, so that all end at about the same time and
    ablations reach a shared stage while it is still in the cache. In a tie the job with the most
    training ahead of it goes first, so that a study does not end with one long chain of stages
    while other workers are idle. The order changes no result.
    """

    def __init__(self, journal: Journal, searches: Sequence[Search], resources: Resources) -> None:
        self.journal, self.searches = journal, searches
        self._cache = StageCache(journal.folder / "cache", resources.cache_gb * 1e9)
        self.checkpoints = StageCache(journal.folder / "cache" / "checkpoints", 0)
        self.running: dict[ScheduledJob, None] = {}  # in the order of their start
        self._search = {search.id: search for search in searches}
        self._kind = {search.id: kind_of(search.planned.row, resources) for search in searches}
        self._queues = {kind: JobQueue() for kind in self._kind.values()}
        self.kinds = list(self._queues)
        self._usual_hardware = resources.cpus_per_trial, resources.gpus_per_trial
        # For each stage or shared result that is being trained, the jobs that wait for it.
        self._training: dict[str, list[ScheduledJob]] = {}
        self._needed: Counter[str] = Counter()  # the unfinished jobs that use each stage
        self._failed_stages: dict[str, JobResult] = {}
        # By model and setting, the results that several jobs share. See `ScheduledJob.result_key`.
        self._shared_results: dict[tuple[str, str], dict[str, JobResult]] = defaultdict(dict)
        self._left_in_cell: Counter[tuple[str, str]] = Counter()
        # Numbers of jobs by search: unfinished ones, those among them that have started, and those
        # that wait for another job.
        self._left: Counter[int] = Counter()
        self._started: Counter[int] = Counter()
        self._blocked: Counter[int] = Counter()
        self._times = JobTimes()
        self._spent_checkpoints: list[str] = []
        for search in searches:
            self._update(search)
        self.commit()

    def jobs_left(self, kind: WorkerKind) -> int:
        """Return the number of unfinished trials and runs for this kind of worker."""
        return self._queues[kind].jobs_left

    @property
    def done(self) -> bool:
        return not any(queue.jobs_left for queue in self._queues.values())

    def mean_seconds(self, search: Search) -> float | None:
        """Return the mean time of this model's jobs, or None if it has finished none."""
        name = search.planned.row.name
        return self._times.whole_job(name) if self._times.has_timed(name) else None

    def next(self, kind: WorkerKind | None = None) -> ScheduledJob | None:
        """Start the next job for this kind of worker, or for any kind. `commit` before it trains.

        Return None if all such work depends on a running job.
        """
        for queue in self._queues.values() if kind is None else [self._queues[kind]]:
            while queue or queue.first_search:
                if not queue:
                    self._draw(queue)
                elif self._try_to_start(job := queue.take_job()):
                    return job
        return None

    def look_ahead(self) -> None:
        """Sample the next trials while the workers train, so that none waits for the sampler."""
        for queue in self._queues.values():
            while queue.running and len(queue) < LOOK_AHEAD:
                if not (queue.first_search and queue.first_search.ignores_timing):
                    break
                self._draw(queue)

    def finish(self, job: ScheduledJob, result: JobResult) -> None:
        """Take a worker's result. After a shared stage, the job returns to the queue."""
        self._spent_checkpoints.append(job.checkpoint_key)
        self._times.add_step(job, self._stages(job).get(job.stage or ""), result.seconds)
        if job.stage is None:
            if result.state == "complete" and job.result_key:
                self._shared_results[_cell(self._search[job.search_id])][job.result_key] = result
            self._record(job, result)
        elif result.blob is None:
            self._failed_stages[job.stage] = replace(result, seconds=0.0)
            self._record(job, result)
        else:
            self._cache.put(job.stage, result.blob)
            job.stage_seconds[job.stage] = job.stage_seconds.get(job.stage, 0) + result.seconds
            self.journal.add_stage(job.search_id, job.stage, result.seconds)
            self._enqueue(job)
        self._release(job)
        self._cache.trim(self._needed)

    def retry(self, job: ScheduledJob, cause: str) -> None:
        """Queue a job again after its worker died. After `MAX_DEATHS` deaths, the job fails."""
        job.deaths += 1
        if job.deaths < MAX_DEATHS:
            self._enqueue(job)
        else:
            self._spent_checkpoints.append(job.checkpoint_key)
            error = f"its worker died {MAX_DEATHS} times: {cause}"
            self._record(job, JobResult("failed", error=error))
        self._release(job)

    def set_trial_budget(self, trials: int, *, final: bool) -> None:
        """Give every search this many trials. No winner is chosen until the budget is `final`."""
        for search in self.searches:
            search.set_trial_budget(trials, final=final)
            self._update(search)
        self.commit()

    def commit(self) -> None:
        """Put the latest starts and results on the disk. Only then drop those jobs' checkpoints."""
        if self.journal.commit():
            while self._spent_checkpoints:
                self.checkpoints.drop(self._spent_checkpoints.pop())

    def trim_caches(self) -> None:
        """Shrink the caches to their limits. Call this when the schedule is done."""
        self.commit()
        self._cache.trim()
        self.checkpoints.trim()

    def stage_name(self, search_id: int, key: str) -> str:
        """Return the name in the cache of the stage with this key.

        Rows share a stage only if they have the same cores and GPUs. A result can depend on those,
        so it would otherwise depend on which row came to the stage first.
        """
        kind = self._kind[search_id]
        return key if kind.hardware == self._usual_hardware else f"{key}-{kind.cpus}-{kind.gpus:g}"

    def claim_stage(self, stage: str) -> bool:
        """Reserve a stage for the caller to train, or return False if it is already cached."""
        if stage in self._cache:
            return False
        self._training[stage] = []
        return True

    def release_stage(self, stage: str, blob: bytes | None) -> None:
        """End a claim. If `blob` is None, a worker trains the stage and reports any error."""
        if blob is not None:
            self._cache.put(stage, blob)
        self._unblock(stage)

    def _draw(self, queue: JobQueue) -> None:
        """Queue the next job of the first search. One that has none returns in `_update`."""
        search = queue.take_search()
        if self._blocked[search.id] < MAX_BLOCKED and (job := search.next_job()):
            self._needed.update(self._stages(job).keys())
            self._enqueue(job)

    def _enqueue(self, job: ScheduledJob) -> None:
        missing = [stage for name, stage in self._stages(job).items() if name not in self._cache]
        rank = job.trials_ahead, self._times.ahead(job, missing)
        self._queues[self._kind[job.search_id]].add_job(job, rank)

    def _update(self, search: Search) -> None:
        """Count a search's jobs again, and let it propose more. Call this after every change."""
        queue, cell = self._queues[self._kind[search.id]], _cell(search)
        # A search that has given up proposes nothing, but the jobs that it has started must end.
        left = max(search.remaining, self._started[search.id])
        change, self._left[search.id] = left - self._left[search.id], left
        queue.jobs_left += change
        self._left_in_cell[cell] += change
        if not self._left_in_cell[cell]:
            self._shared_results.pop(cell, None)
        if search.remaining:
            seconds = self._times.whole_job(search.planned.row.name)
            queue.offer(search, (search.trials_ahead, seconds))

    def _try_to_start(self, job: ScheduledJob) -> bool:
        """Return whether a job goes to a worker now. Otherwise it waits, or ends without one."""
        search, stages, key = self._search[job.search_id], self._stages(job), job.result_key
        if search.failure and not job.started:
            self._forget(job)
            return False
        known = next(filter(None, map(self._failed_stages.get, stages)), None)
        if known is None and key and (shared := self._shared_results[_cell(search)].get(key)):
            known = replace(shared, seconds=0.0)
        names = (key or "",) if self._unclaimed_part(job) else (*stages, key or "")
        awaited = (self._training[name] for name in names if name in self._training)
        if known is None and (waiting := next(awaited, None)) is not None:
            waiting.append(job)
            self._blocked[search.id] += 1
            self._update(search)
            return False
        self._started[search.id] += not job.started
        search.start(job)
        if known is not None:
            self._record(job, known)
            return False
        job.begin(*self._first_missing_step(job))
        self.running[job] = None
        self._queues[self._kind[search.id]].running += 1
        self._training.update({name: [] for name in (job.stage, key) if name})
        self._update(search)
        return True

    def _first_missing_step(self, job: ScheduledJob) -> tuple[Job, dict[str, bytes], str | None]:
        """Return the arguments of `job.begin`: the first uncached stage, or else the main job."""
        cached: dict[str, bytes] = {}
        for key in [part] if (part := self._unclaimed_part(job)) else job.encoding:
            name = self.stage_name(job.search_id, key)
            if (table := self._cache.get(name)) is None:
                return job.encoding[key], {}, name
            cached[key] = table
        if job.supplement and isinstance(job.key, RunKey):
            weights = self._cache.get(_weights_key(job))
            if weights := weights or self.journal.weights(job.search_id, job.key):
                return replace(job.main, weights=weights), cached, None
        for recipe, chain in zip(job.main.recipes, job.stages, strict=True):
            for index, stage in enumerate(chain):
                name = self.stage_name(job.search_id, stage.key)
                blob = cached.get(stage.key) or self._cache.get(name)
                if blob is None:
                    return Job("stage", [recipe], until=index), cached, name
                cached[stage.key] = blob
        return job.main, cached, None

    def _unclaimed_part(self, job: ScheduledJob) -> str | None:
        """Return the key of one of its encoding jobs that no worker has done or begun."""
        names = ((key, self.stage_name(job.search_id, key)) for key in job.encoding)
        return next((k for k, n in names if n not in self._cache and n not in self._training), None)

    def _stages(self, job: ScheduledJob) -> dict[str, str]:
        """Map the name in the cache of each of a job's shared stages to its name in the model."""
        own = dict.fromkeys(job.encoding, "encoding") | {
            s.key: s.name for c in job.stages for s in c
        }
        return {self.stage_name(job.search_id, key): name for key, name in own.items()}

    def _release(self, job: ScheduledJob) -> None:
        del self.running[job]
        self._queues[self._kind[job.search_id]].running -= 1
        for name in filter(None, (job.stage, job.result_key)):
            self._unblock(name)

    def _unblock(self, name: str) -> None:
        for job in self._training.pop(name):
            self._blocked[job.search_id] -= 1
            self._enqueue(job)

    def _record(self, job: ScheduledJob, result: JobResult) -> None:
        search = self._search[job.search_id]
        result = replace(result, seconds=result.seconds + sum(job.stage_seconds.values()))
        for name in () if job.supplement else self._stages(job):
            self.journal.add_stage(search.id, name, 0, paid=name in job.stage_seconds)
        if result.blob is not None:  # keep the weights for a test set that is added later
            self._cache.put(_weights_key(job), result.blob)
        search.finish(job, result)
        self._times.add_whole_job(search.planned.row.name, result.seconds)
        self._started[search.id] -= 1
        self._forget(job)

    def _forget(self, job: ScheduledJob) -> None:
        for name in self._stages(job):
            self._needed[name] -= 1
            if not self._needed[name]:
                del self._needed[name]
        self._update(self._search[job.search_id])


def _cell(search: Search) -> tuple[str, str]:
    return search.planned.row.name, search.planned.setting


def _weights_key(job: ScheduledJob) -> str:
    """Return the cache key of a run's weights, with a digest in case the ledger was replaced."""
    return f"{job.log_path.stem}-{plan_stages(job.main.recipes[0], job.data)[-1].key}"
