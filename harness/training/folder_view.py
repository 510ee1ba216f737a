"""Mirror a user's folders under a private root, so that a job's new files reach no other job."""

import os
import re
import tempfile
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
MAX_NAMED_ENTRIES = 5000  # further files and folders, in the folders that the code names
_LINKED = (".git", ".pixi", "node_modules", "renv")


@dataclass
class Listing:
    folders: list[Path] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    links: list[Path] = field(default_factory=list)  # environments, and folders that are too full


def mirrored(path: Path, root: Path) -> Path:
    """Return the place of `path` under `root`. It keeps the whole path, so `../src` still works."""
    return root / path.relative_to(path.anchor)


def list_folders(
    tops: Sequence[Path],
    room: int,
    code: str,
    private: Collection[Path] = (),
    *,
    hidden: bool = False,
) -> Listing:
    """List about `room` files and folders under `tops`, breadth first.

    A folder that is only linked is shared by all jobs. So those whose names stand in a path in
    `code`, where a cache would go, have room of their own.

    Study folders and the paths in `private` are left out. So are hidden folders, unless `hidden` is
    true.
    """
    found, waiting, met = Listing(), list(tops), set()
    named = set(re.findall(r"""(?<=["'/])[^"'/\n]+(?=["'/])|[\w.-]+(?=/)""", code))
    left = {False: room, True: MAX_NAMED_ENTRIES}  # by whether the code names the folder
    for folder in waiting:
        is_named = folder.name in named and folder not in tops
        try:
            with os.scandir(folder) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError:
            continue
        if folder not in tops:
            if folder.name in _LINKED or entries.keys() & ENVIRONMENT_MARKS:
                found.links.append(folder)
                continue
            if (folder.name.startswith(".") and not hidden) or "ledger.sqlite" in entries:
                continue
            if len(entries) > max(left[is_named], 0) or folder.resolve() in met:
                found.links.append(folder)
                continue
        met.add(folder.resolve())
        found.folders.append(folder)
        left[is_named] -= len(entries)
        for name, entry in sorted(entries.items()):
            path = folder / name
            if name == "__pycache__" or path in tops or path in private:
                continue
            with suppress(OSError):
                if entry.is_dir():
                    waiting.append(path)
                elif entry.is_file():
                    found.files.append(path)
    return found


def link(paths: Iterable[Path], root: Path) -> None:
    """Link each path that exists on this node into `root`, unless its name is taken there."""
    for path in paths:
        with suppress(OSError):
            if path.exists():
                mirrored(path, root).symlink_to(path)


def link_entries(folders: Collection[Path], root: Path, pattern: str = "*") -> None:
    """Link the entries of these folders into `root`. New files beside the links stay private."""
    for folder in folders:
        mirrored(folder, root).mkdir(parents=True, exist_ok=True)
    for folder in folders:
        with suppress(OSError):
            link(folder.glob(pattern), root)


def surroundings(tops: Collection[Path]) -> list[Path]:
    """Return the two folders above each of `tops`, and those between it and the home folder."""
    home, crowded = Path.home(), Path(tempfile.gettempdir())
    above = {parent for top in tops for parent in top.parents[:2]}
    above |= {parent for top in tops for parent in top.parents if home in parent.parents}
    return [p for p in above - {crowded} if p != p.parent and not any(map(p.is_relative_to, tops))]
