"""Identify the release of an open corpus from the checksum or names of its files."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from .fetch import Files, checksum, release_files
from .readers.disrpt import CORPUS_NAME
from .releases import DISRPT_EDITIONS, RELEASES, ChecksumError, Release, find_release


def release_of(files: Sequence[Path], credit: str, download: str | None = None) -> str:
    """Describe the release, or return "" if it is not known.

    Args:
        files: The files that the corpus was read from.
        credit: The corpus's credit line, which narrows down the releases to check.
        download: The corpus's name, if it was downloaded.
    """
    if download and (release := find_release(download)).sha256:
        return release.in_words
    # A download without a checksum may come from a mirror of another release, so it is checked too.
    corpus = files[0].name.partition("_")[0]
    if CORPUS_NAME.fullmatch(corpus):
        for edition in DISRPT_EDITIONS:
            release = find_release(f"{edition}:{corpus}")
            if release.sha256 and _is_flat_copy(release, files):
                return release.in_words
        return find_release(download).in_words if download else "DISRPT files of an unknown release"
    for release in (own for own in RELEASES.values() if own.credit.notice == credit):
        roots = (root for root in files[0].parents if (root / release.files[0]).is_file())
        if any(_is_clone(release, root, files) for root in roots) or _is_flat_copy(release, files):
            return release.in_words
    return ""


def _is_flat_copy(release: Release, files: Sequence[Path]) -> bool:
    """Compare the files, with the other parts in their folder, with the release's checksum."""
    paths = {name: files[0].with_name(Path(name).name) for name in release.files}
    if not (set(files) <= set(paths.values()) and all(path.is_file() for path in paths.values())):
        return False
    return checksum({name: path.read_bytes() for name, path in paths.items()}) == release.sha256


def _is_clone(release: Release, root: Path, files: Sequence[Path]) -> bool:
    def get(names: Sequence[str]) -> Files:
        # One name ends in spaces, which some copies have lost.
        paths = {name: root / (name if (root / name).exists() else name.rstrip()) for name in names}
        return {name: path.read_bytes() for name, path in paths.items()}

    with suppress(OSError, ChecksumError):
        own = release_files(release, get)
        read = {file.relative_to(root).as_posix().rstrip() for file in files}
        return read <= own.keys() and checksum(own) == release.sha256
    return False
