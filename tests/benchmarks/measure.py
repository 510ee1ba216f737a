"""Time and memory of a fast path against its reference, taken in one run on one thread."""

import statistics
import time
import tracemalloc
from itertools import accumulate

import torch
from torch.profiler import ProfilerActivity, profile

SIDE = 1024  # of the square matrices whose product sets the machine's rate


def cpu_seconds(work):
    """CPU time, which other processes disturb less than they do the clock."""
    start = time.process_time()
    work()
    return time.process_time() - start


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
    """Median CPU seconds of `fast` and of `reference`, which take turns after a warm-up.

    The third figure is the float32 operations a second of a large matrix product. A machine's speed
    drifts, so that is timed just before and after each call of `fast`, and the better one counts.
    """
    left, right, product = torch.randn(3, SIDE, SIDE)
    fast_times, reference_times, product_times = [], [], []

    def multiply():
        torch.mm(left, right, out=product)

    def before():
        reference_times.append(cpu_seconds(reference))
        product_times.append(cpu_seconds(multiply))

    def after():
        product_times[-1] = min(product_times[-1], cpu_seconds(multiply))

    for work in (fast, reference, multiply):
        work()
    benchmark.pedantic(
        lambda: fast_times.append(cpu_seconds(fast)), setup=before, teardown=after, rounds=rounds
    )
    rate = 2 * SIDE**3 / statistics.median(product_times)
    return statistics.median(fast_times), statistics.median(reference_times), rate
