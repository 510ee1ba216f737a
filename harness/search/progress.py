"""Live progress on stderr: a table in a terminal, and a line now and then in a log."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from itertools import islice

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from ..system.pacing import at_most_every
from .schedule import Schedule
from .scheduled_job import ScheduledJob
from .score_text import describe_epoch, describe_score
from .search import Search

TERMINAL_SECONDS = 0.5
LOG_SECONDS = 20
MAX_ROWS = 15
MAX_JOBS = 8


@contextmanager
def show_progress(schedule: Schedule, metric: str, shown: bool) -> Iterator[Callable[[], None]]:
    """Yield a function that updates the display. Call it often."""
    console = Console(stderr=True, quiet=not shown, markup=False, highlight=False, soft_wrap=True)
    view = _View(schedule, metric)
    if not (console.is_terminal or console.is_jupyter):
        console.print(f"Starting Ray. {view.headline()}")
        yield at_most_every(LOG_SECONDS, lambda: console.print(view.line()))
        console.print(view.line())
        return
    with Live(Text("Starting Ray..."), console=console, transient=True, auto_refresh=False) as live:
        live.refresh()
        yield at_most_every(TERMINAL_SECONDS, lambda: live.update(view.table(), refresh=True))


class _View:
    def __init__(self, schedule: Schedule, metric: str) -> None:
        self._schedule, self._metric = schedule, metric
        self._rows: dict[str, list[Search]] = defaultdict(list)
        for search in schedule.searches:
            self._rows[search.planned.row.name].append(search)

    def headline(self) -> str:
        done, total = _counts(self._schedule.searches)
        return f"{done} of {total} trials and runs done{self._time_left()}"

    def line(self) -> str:
        best = [f"{name} {text}" for name, rows in self._shown() if (text := self._best(rows))]
        scores = f". Best dev {self._metric} so far: {', '.join(best)}" if best else ""
        running = "".join(f". {job}" for job in self._running())
        return self.headline() + scores + running

    def table(self) -> Group:
        table = Table("model", "", "done", f"best dev {self._metric}", box=None, pad_edge=False)
        for name, searches in self._shown():
            done, total = _counts(searches)
            bar = ProgressBar(max(total, 1), done, width=24)
            table.add_row(Text(name), bar, f"{done}/{total}", self._best(searches))
        return Group(table, *map(Text, self._running()), Text(self.headline()))

    def _running(self) -> list[str]:
        jobs = self._schedule.running
        more = [f"{len(jobs) - MAX_JOBS} more are running"] if len(jobs) > MAX_JOBS else []
        return [*(_describe(job, self._metric) for job in islice(jobs, MAX_JOBS)), *more]

    def _best(self, searches: list[Search]) -> str:
        """Return the best dev score, averaged over the searches that have one so far."""
        values = [search.best_value for search in searches if search.best_value > -float("inf")]
        return describe_score(sum(values) / len(values), self._metric) if values else ""

    def _shown(self) -> list[tuple[str, list[Search]]]:
        rows = list(self._rows.items())
        if len(rows) > MAX_ROWS:  # show unfinished models first
            rows.sort(key=lambda row: not any(search.remaining for search in row[1]))
        return rows[:MAX_ROWS]

    def _time_left(self) -> str:
        """Estimate the remaining time. A model that has finished no job may take any time more."""
        schedule = self._schedule
        left = [(s.remaining, schedule.mean_seconds(s)) for s in schedule.searches if s.remaining]
        work = sum(jobs * each for jobs, each in left if each is not None)
        seconds = round(work / max(1, len(schedule.running)))
        word = "over" if any(each is None for _, each in left) else "about"
        return f", {word} {timedelta(seconds=seconds)} left" if seconds else ""


def _describe(job: ScheduledJob, metric: str) -> str:
    text = f"{job.label}, running for {timedelta(seconds=int(time.monotonic() - job.began_at))}"
    if job.latest is None:
        return text
    return f"{text}, {describe_epoch(*job.latest[:2], job.latest[3], metric)}"


def _counts(searches: Sequence[Search]) -> tuple[int, int]:
    done = sum(search.finished for search in searches)
    return done, done + sum(search.remaining for search in searches)
