"""Refuse a function or class that would reuse a cache which another run left in its folder."""

from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from ...reports.wording import listed
from ..errors import InputError
from .folder_view import mirrored
from .isolation import isolated
from .own_code import OwnCode


def refuse_stale_caches(
    source: OwnCode, inputs: Collection[Path], train: Callable[[], object]
) -> None:
    """Raise InputError if `train` writes one of the code's `inputs` only when that is missing."""
    cached: list[str] = []
    with suppress(Exception, SystemExit):  # it needs these files, so they are not a cache
        cached = sorted(map(str, _cached(source, inputs, train))) if inputs else []
    if cached:
        raise InputError(
            f"its code makes {listed(cached, 3)} if that is missing, and otherwise uses it. The "
            "one in your folder comes from another run, and would reach every job. Delete it, or "
            "open it by its absolute path if it does not depend on the training data."
        )


def _cached(source: OwnCode, inputs: Collection[Path], train: Callable[[], object]) -> set[Path]:
    with isolated(source, without=inputs) as root:
        made = []
        for _ in range(2):
            source.forget()
            train()
            copies = {path: mirrored(path, root) for path in inputs}
            own = {p: c for p, c in copies.items() if c.exists() and c.resolve() != p.resolve()}
            made.append({(path, copy.stat().st_mtime_ns) for path, copy in own.items()})
    return {path for path, _ in made[0] & made[1]}
