"""Pruning rules as bars to clear, fixed when a trial is dispatched.

A trial carries its bars to the worker. So it needs no message after each epoch, and whether it is
pruned does not depend on which other trials happen to be running.
"""

import bisect
import statistics
from collections import defaultdict
from itertools import accumulate

from ..ledger.records import TrialRecord

REDUCTION = 3  # ASHA lets the best third go on
FIRST_RUNG = 2  # one epoch says too little, above all of a small learning rate
MIN_RIVALS = 3


def is_rung(epoch: int) -> bool:
    """2, 6, 18, ..."""
    rung = FIRST_RUNG
    while rung < epoch:
        rung *= REDUCTION
    return rung == epoch


class Pruner:
    """Compares a trial's best dev score so far with that of its rivals at the same epoch."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._rivals: dict[int, list[float]] = defaultdict(list)  # epoch -> ascending scores

    def tell(self, trial: TrialRecord) -> None:
        counts = {"asha": ("complete", "pruned"), "median": ("complete",)}.get(self._kind, ())
        if trial.state in counts:
            for epoch, best in enumerate(accumulate(trial.scores, max), start=1):
                if is_rung(epoch) if self._kind == "asha" else epoch >= FIRST_RUNG:
                    bisect.insort(self._rivals[epoch], best)

    def bars(self) -> dict[int, float]:
        """Epoch -> the score that a trial must have reached by then."""
        return {
            epoch: self._bar(rivals)
            for epoch, rivals in self._rivals.items()
            if len(rivals) >= MIN_RIVALS
        }

    def _bar(self, rivals: list[float]) -> float:
        if self._kind == "median":
            return statistics.median(rivals)
        return rivals[-((len(rivals) + 1) // REDUCTION)]  # the last place that goes on
