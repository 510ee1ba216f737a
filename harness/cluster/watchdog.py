"""A small process that ends a local Ray's agents when the driver is killed.

Ray's other processes die with the driver. Its agents first spend a minute trying to report that
to the head, which is dead too.
"""

import os
import select
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def watchdog() -> Iterator[Callable[[], None]]:
    """Enter before Ray starts. Yields a function to call once it has."""
    command = [sys.executable, "-P", __file__, str(os.getpid())]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as process:
        pipe = process.stdin
        assert pipe is not None

        def started() -> None:
            with suppress(BrokenPipeError):
                os.write(pipe.fileno(), b"!")

        yield started


def _watch(driver: int) -> None:
    agents: set[psutil.Process] = set()
    starting = True
    while starting:
        starting = not select.select([sys.stdin], [], [], 0.1)[0]
        with suppress(psutil.Error):
            for child in psutil.Process(driver).children():
                if child.name() == "raylet":
                    agents.update(child.children())
    sys.stdin.read()  # until the driver closes the pipe, or dies
    for agent in agents:
        with suppress(psutil.Error):  # psutil never signals a process id that has been reused
            agent.kill()


if __name__ == "__main__":
    _watch(int(sys.argv[1]))
