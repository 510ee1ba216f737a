"""A snapshot of the study file's folder, from which each job of a script gets its own copy."""

import os
import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ....models import File, ModelError
from ..folder_view import link, link_entries, list_folders, mirrored, surroundings
from .named_files import SOURCE, file_digest, is_code

MAX_NAMED = 256 * 2**20  # bytes of one watched file that is sent to other nodes
MAX_COPIED = 8 * 2**20  # bytes of one watched file that is copied although its node has it
MAX_OTHERS = 32 * 2**20  # bytes of all the other files
MAX_ENTRIES = 1000  # files and folders


@dataclass(frozen=True)
class Packed:
    content: bytes = field(repr=False)
    mode: int
    modified: int  # in nanoseconds; `make` uses it to decide what to rebuild


@dataclass(frozen=True, repr=False)
class PackedFolders:
    tops: Sequence[Path]
    folders: Sequence[Path]
    files: Mapping[Path, Packed]
    hidden: Sequence[Path]  # these may hold secrets, so they are copied from the node's own disk
    links: Sequence[Path]  # too large to copy for each job
    sources: Sequence[Path]  # a copy has only those that its script watches


def pack_named(path: Path) -> File:
    """Read a file that the script names. The content is None if it is too large to send."""
    if (mark := file_digest(path)) is None:
        raise ModelError(f"cannot read {path}, which the script names.")
    return File(mark, _pack(path) if path.stat().st_size <= MAX_NAMED else None)


def pack_folders(tops: Sequence[Path], code: str, private: Collection[Path]) -> File:
    """Read as many files as fit, smallest first. `private` are the corpora, with test labels."""
    corpora = {path.resolve() for path in private}
    as_named = {Path(os.path.abspath(path)) for path in private}  # noqa: PTH100
    found = list_folders(tops, MAX_ENTRIES, code, as_named)
    sizes, sources = {}, []
    for path in found.files:
        with suppress(OSError):
            if path.suffix.lower() in SOURCE:
                sources.append(path)
            elif path.suffix.lower() in (".log", ".out", ".pid") and not is_code(path):
                continue
            elif not any(map(path.resolve().is_relative_to, corpora)):
                sizes[path] = path.stat().st_size
    files, hidden, room = {}, [], MAX_OTHERS
    for path in sorted(sizes, key=sizes.__getitem__):
        if (room := room - sizes[path]) < 0:
            found.links.append(path)
        elif path.name.startswith("."):
            hidden.append(path)
        else:
            with suppress(OSError):
                files[path] = _pack(path)
    return File("", PackedFolders(tops, found.folders, files, hidden, found.links, sources))


def unpack_copy(
    root: Path, packed: PackedFolders, watched: Mapping[Path, File], *, only_watched: bool
) -> None:
    for folder in (*packed.tops, *packed.folders):
        mirrored(folder, root).mkdir(parents=True, exist_ok=True)
    for path, file in watched.items():
        _place_watched(path, file, root)
    for path in () if only_watched else packed.files.keys() - watched.keys():
        _write(packed.files[path], mirrored(path, root))
    for path in set(packed.hidden) - watched.keys():
        with suppress(OSError):
            shutil.copy2(path, mirrored(path, root))
    # Every folder is made before any link, so that nothing is written through one.
    beside = {path.parent for path in watched}.difference(packed.folders)
    opened = {parent for path in beside for parent in path.parents if parent in packed.links}
    opened |= {*beside, *surroundings([*packed.tops, *beside])}
    homes = {Path.home(), cache_home()}
    inside = {home for home in homes if home in packed.folders}
    for home in homes:
        mirrored(home, root).mkdir(parents=True, exist_ok=True)
    link_entries((opened | homes).difference(packed.folders), root)
    link_entries(inside, root, ".*")
    link((path for path in packed.links if not (only_watched and path.is_file())), root)


def cache_home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()


def _place_watched(path: Path, file: File, root: Path) -> None:
    copy, packed = mirrored(path, root), file.content
    copy.parent.mkdir(parents=True, exist_ok=True)
    if (packed is None or len(packed.content) > MAX_COPIED) and file_digest(path) == file.digest:
        copy.symlink_to(path)
    elif packed is not None:
        _write(packed, copy)
    else:
        raise ModelError(
            f"{path} is missing or different on this node, and a file over "
            f"{MAX_NAMED // 2**20} MiB is not sent. Put it at that path on every node."
        )


def _write(packed: Packed, path: Path) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, packed.mode), "wb") as file:  # noqa: PTH123
        file.write(packed.content)
    os.utime(path, ns=(packed.modified, packed.modified))


def _pack(path: Path) -> Packed:
    found = path.stat()
    return Packed(path.read_bytes(), found.st_mode & 0o777 | 0o600, found.st_mtime_ns)
