"""Keep the jobs of a user's function or class apart, although they share a process."""

import logging
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator
from contextlib import chdir, closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from ...reports.wording import count, listed
from .folder_view import Listing, link_entries, list_folders, mirrored, surroundings
from .own_code import OwnCode, end_worker_pool, loading_under

log = logging.getLogger("discotune")

MAX_ENTRIES = 200  # files and folders that are linked one by one
MAX_COPIED = 8 * 2**20  # bytes of one file
_RECORDS = (".txt", ".csv", ".tsv", ".out")  # such a file is a log if the code only appends to it
# What decides a view: the user's folders, their code, the files to leave out, and its place.
_Design = tuple[tuple[Path, ...], str, frozenset[Path], Path | None]


@contextmanager
def isolated(
    source: OwnCode, scratch: Path | None = None, without: Collection[Path] = ()
) -> Iterator[Path]:
    """Run a block with newly imported modules and with private views of the user's folders.

    A view has copies of the files that the code names and links to the other files. New files stay
    in the view. The context yields the root of the views.

    Args:
        source: The user's code. Its folder and the working folder get a view.
        scratch: A Ray worker's folder for the views, which is removed even if the worker is killed.
            A worker holds no other program's modules, so the user's packages are reloaded too.
        without: Files to leave out of the views.
    """
    here, text = Path.cwd(), "\n".join(code.text for code in source.modules.values())
    view = _view((tuple(source.folders()), text, frozenset(without), scratch))
    source.forget(packages=scratch is not None)
    appended = _appended_names()
    try:
        with chdir(mirrored(here, view.root)), loading_under(view.root):
            yield view.root
    finally:
        end_worker_pool()
        source.forget()
        if scratch is not None and view.is_untouched():
            _spare.append(view)
        else:
            with closing(view):
                left = _keep_logs(view.found, view.root, text, appended)
            if left and scratch is not None:
                files = count(len(left), "new file")
                log.warning(f"Deleted {files} of this job: {listed(left, 3)}.")


class _View:
    """The views of some folders, under one temporary root."""

    def __init__(self, design: _Design) -> None:
        tops, text, without, scratch = self.design = design
        self.root = Path(tempfile.mkdtemp("", "discotune-", scratch))
        self.found = found = list_folders(tops, MAX_ENTRIES, text, hidden=True)
        self._folders = [*found.folders, *surroundings(tops)]
        self._theirs = list(map(_entries, self._folders))
        for folder in (*tops, *found.folders):
            mirrored(folder, self.root).mkdir(parents=True, exist_ok=True)
        self._copied = []
        for path in (p for p in found.files if p.name in text and not _may_be_log(p, text)):
            with suppress(OSError):
                if path not in without and path.stat().st_size <= MAX_COPIED:
                    shutil.copy2(path, mirrored(path, self.root))
                    self._copied.append(path)
        link_entries(self._folders, self.root)
        for path in (path for path in without if path.parent in found.folders):
            mirrored(path, self.root).unlink(missing_ok=True)
        _, *below = (folder for folder, _, _ in os.walk(self.root))  # the root gets the loader
        self._own = {folder: _entries(folder) for folder in below}

    def is_untouched(self) -> bool:
        """Whether no entry of the view was added, removed or replaced."""
        return all(_entries(folder) == own for folder, own in self._own.items())

    def renew(self) -> bool:
        """Copy the named files again. Return False if a new view is needed."""
        if not self.is_untouched() or list(map(_entries, self._folders)) != self._theirs:
            return False
        try:
            for path in self._copied:
                shutil.copy2(path, mirrored(path, self.root))
        except OSError:
            return False
        return True

    def close(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)


# Making a view takes longer than a short job, so a worker keeps one that its job left untouched.
_spare: list[_View] = []


def _view(design: _Design) -> _View:
    if _spare:
        view = _spare.pop()
        if view.design == design and view.renew():
            return view
        view.close()
    return _View(design)


def _entries(folder: str | Path) -> set[tuple[str, int, bool]]:
    with suppress(OSError), os.scandir(folder) as scan:
        return {(entry.name, entry.inode(), entry.is_symlink()) for entry in scan}
    return set()


def _may_be_log(path: Path, code: str) -> bool:
    """Whether a file is a log: it ends in `.log`, or it is text that the code only appends to."""
    lines = (line for line in code.splitlines() if path.name in line)
    only_appends = all(re.search(r"open\(.*['\"]a[bt]?['\"]", line) for line in lines)
    return path.suffix == ".log" or (path.suffix in _RECORDS and only_appends)


@cache
def _appended_names() -> set[str]:
    """Return a set that collects the names of the files that this process opens for appending."""
    names: set[str] = set()

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[2] & os.O_APPEND:
            names.add(str(arguments[0]).rpartition("/")[2])

    sys.addaudithook(note)
    return names


def _keep_logs(found: Listing, root: Path, code: str, appended: set[str]) -> list[str]:
    """Append the job's new logs to the user's. Return the names of the job's other new files."""
    others, known = [], set(found.files)
    for folder in found.folders:
        for path in mirrored(folder, root).glob("*"):
            real = folder / path.name
            if path.is_symlink() or real in known or real in found.folders:
                continue
            if (path.suffix == ".log" or path.name in appended) and _may_be_log(path, code):
                with suppress(OSError), real.open("ab") as file:
                    file.write(path.read_bytes())
            elif not real.exists():
                others.append(path.name)
    return others
