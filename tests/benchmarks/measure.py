"""Time and memory of a fast path against its reference, taken in one run on one thread."""

import functools
import statistics
import time
import tracemalloc
from itertools import accumulate

import torch
from torch.profiler import ProfilerActivity, profile


def cpu_seconds(work):
    """CPU time, which other processes disturb less than they do the clock."""
    start = time.process_time()
    work()
    return time.process_time() - start


@functools.cache
def matmul_rate():
    """Float32 operations a second in a large matrix product: the most any kernel could do."""
    left, right, product = torch.randn(3, 1024, 1024)
    seconds = min(cpu_seconds(lambda: torch.mm(left, right, out=product)) for _ in range(8))
    return 2 * 1024**3 / seconds


def peak_bytes(work):
    """The most memory that `work` holds at once, beyond what existed before.

    The profiler sees torch's allocations and tracemalloc those of numpy and numba. The two peaks
    are added, which can only overstate the memory of code that uses both.
    """
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as profiler:
        work()
    events = [e for e in profiler.profiler.kineto_results.events() if e.name() == "[memory]"]
    events.sort(key=lambda event: event.start_ns())
    in_torch = max(accumulate((event.nbytes() for event in events), initial=0))

    tracemalloc.start()
    try:
        work()
        return in_torch + tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def race(benchmark, fast, reference, rounds):
    """Median CPU seconds of `fast` and of `reference`, which take turns after a warm-up."""
    fast()
    reference()
    fast_times, reference_times = [], []
    benchmark.pedantic(
        lambda: fast_times.append(cpu_seconds(fast)),
        setup=lambda: reference_times.append(cpu_seconds(reference)),
        rounds=rounds,
    )
    return statistics.median(fast_times), statistics.median(reference_times)
