"""Download an open corpus once, at a pinned commit, into the user's cache."""

import hashlib
import logging
import os
import shutil
import tarfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock
from platformdirs import user_cache_path

from ..errors import InputError
from .downloader import THREADS, Downloader, DownloadError
from .releases import ChecksumError, Release, find_release

MAX_DOWNLOAD = 512 << 20
MAX_ARCHIVE = 8 << 30  # unpacked, including the files that are not needed

_FILES = "https://raw.githubusercontent.com/{0.repository}/{0.commit}"
_ARCHIVE = "https://codeload.github.com/{0.repository}/tar.gz/{0.commit}"
_RECORDED = ".sha256"  # the checksum of the first download, where none is pinned

Files = dict[str, bytes]


@dataclass(frozen=True)
class Fetched:
    """A corpus's folder, its licence and credit, and whether this call downloaded it."""

    path: Path
    notice: str
    downloaded: bool


def cached_folder(name: str) -> Path:
    """Return the cache folder of a downloadable corpus, whether or not it exists yet."""
    release = find_release(name)
    cache = Path(os.environ.get("DISCOTUNE_CACHE") or user_cache_path("discotune"))
    return cache.expanduser().absolute() / f"{release.name}-{release.commit[:12]}"


def fetch_corpus(name: str) -> Fetched:
    """Download an open corpus, unless the cache has a copy with the right checksum.

    The variable DISCOTUNE_CACHE moves the cache. A variable such as DISCOTUNE_GDTB_URL or
    DISCOTUNE_TED_CDB_URL names a mirror of the repository, or of its `.tar.gz`.

    Args:
        name: `gdtb`, `ted-cdb`, `discogem`, `discogem-qa`, `ted-mdb` (English), `ted-mdb:tr`,
            `disrpt:CORPUS` (2025), `disrpt-sample:CORPUS` (the sample of May 2025) or
            `disrpt-2023:CORPUS`.
    """
    release = find_release(name)
    folder = cached_folder(name)
    downloaded = False
    if not _is_intact(release, folder):
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{folder}.lock"):
                if not _is_intact(release, folder):
                    logging.getLogger("discotune").info(f"Downloading {name} to {folder}.")
                    _install(_download(release, name, Path(f"{folder}.download")), folder)
                    downloaded = True
        except NotImplementedError:  # how filelock says that the file system has no locks
            raise InputError(
                f"the cache {folder.parent} is on a file system that refuses file locks. "
                "Set DISCOTUNE_CACHE to a folder on a local disk."
            ) from None
        except OSError as error:
            raise InputError(
                f"cannot write to the cache {folder.parent}: {error.strerror}. "
                "Set DISCOTUNE_CACHE to a folder that can be written."
            ) from None
    notice = release.credit.notice
    if "LICENSE.txt" in release.files:
        notice += f"\nLicence: {folder / 'LICENSE.txt'}"
    if release.sha256 is None:
        notice += (
            "\nIts commit is pinned, but no checksum is known, so the download is not verified."
        )
    return Fetched(folder / release.inside, notice, downloaded)


def release_files(release: Release, get: Callable[[Sequence[str]], Files]) -> Files:
    """Return a release's files by name.

    Spaces at the end of a name are removed, because some file systems cannot store them.
    """
    first, *names = release.files
    found = get([first])
    found |= get([*names, *release.more_files(found.get(first, b""))])
    return {name.rstrip(): data for name, data in found.items()}


def checksum(files: Mapping[str, bytes]) -> str:
    listing = "".join(f"{hashlib.sha256(files[n]).hexdigest()}  {n}\n" for n in sorted(files))
    return hashlib.sha256(listing.encode()).hexdigest()


def _is_intact(release: Release, folder: Path) -> bool:
    def get(names: Sequence[str]) -> Files:
        paths = {name: folder / name.rstrip() for name in names}
        return {name: path.read_bytes() for name, path in paths.items() if path.exists()}

    try:
        expected = release.sha256 or (folder / _RECORDED).read_text(errors="replace")
        files = release_files(release, get)
        present = [path for path in folder.rglob("[!.]*") if path.is_file()]
    except (OSError, ChecksumError):
        return False
    # A file added beside the annotations would be read as part of the corpus.
    return len(present) == len(files) and checksum(files) == expected


def _download(release: Release, corpus: str, kept: Path) -> Files:
    """Download a release. Finished files stay in `kept`, so that a later call can resume."""
    mirror = os.environ.get(release.mirror, "").rstrip("/")
    if mirror and not mirror.startswith(("http://", "https://")):
        raise InputError(f"{release.mirror} must begin with http:// or https://, not {mirror!r}.")
    clone = release.repository.partition("/")[2]
    advice = (
        f"To use a clone instead: git clone https://github.com/{release.repository} && "
        f"git -C {clone} checkout {release.commit[:12]}, then pass the folder "
        f"`{Path(clone, release.inside)}` in place of `{corpus}`."
    )
    try:
        with closing(Downloader()) as downloader:
            files = _from_best_source(release, mirror, downloader, kept)
    except DownloadError as error:
        if error.status == 413:
            shutil.rmtree(kept, ignore_errors=True)
        again = " The same command goes on from what has arrived." if kept.exists() else ""
        raise InputError(f"{error}{again} {advice}") from None
    except ChecksumError:
        shutil.rmtree(kept, ignore_errors=True)
        raise InputError(f"the download of {corpus} fails its checksum. {advice}") from None
    shutil.rmtree(kept, ignore_errors=True)
    if not files:
        raise InputError(
            f"unknown corpus {corpus!r}: there is no {release.inside}. The corpora are listed at "
            f"https://github.com/{release.repository}/tree/{release.commit[:12]}/data."
        )
    return files if release.sha256 else files | {_RECORDED: checksum(files).encode()}


def _from_best_source(release: Release, mirror: str, downloader: Downloader, kept: Path) -> Files:
    def checked(get: Callable[[Sequence[str]], Files]) -> Files:
        files = release_files(release, get)
        if release.sha256 not in (None, checksum(files)):
            raise ChecksumError
        return files

    def from_archive(url: str) -> Files:
        return checked(partial(_unpack, downloader.get(url, kept / "all.tar.gz")))

    if mirror.endswith(".tar.gz"):
        return from_archive(mirror)
    if release.as_archive and not mirror and not (kept / "files").exists():
        try:
            return from_archive(_ARCHIVE.format(release))
        except (DownloadError, ChecksumError) as error:
            if isinstance(error, DownloadError) and error.status is None:
                raise  # the connection failed, and would for single files too
    base = mirror or _FILES.format(release)
    return checked(partial(_one_by_one, release, base, downloader, kept / "files"))


def _unpack(archive: Path, names: Sequence[str]) -> Files:
    """Read the files `names` from under the archive's top folder. Nothing is written to disk."""
    wanted, size = set(names), 0
    found: Files = {}
    try:
        with tarfile.open(archive, "r|gz") as members:
            for member in members:
                name = member.name.partition("/")[2]
                size += member.size
                taken = sum(map(len, found.values())) + member.size if name in wanted else 0
                if size > MAX_ARCHIVE or taken > MAX_DOWNLOAD:
                    limits = f"{MAX_ARCHIVE:,} bytes unpacked, and {MAX_DOWNLOAD:,} of the corpus"
                    raise DownloadError("the archive", f"the limit is {limits}", 413)
                if name in wanted and member.isfile() and (file := members.extractfile(member)):
                    found[name] = file.read()
                if len(found) == len(wanted):
                    break
    except (tarfile.TarError, zlib.error, EOFError):
        raise ChecksumError from None
    return found


def _one_by_one(
    release: Release, base: str, downloader: Downloader, folder: Path, names: Sequence[str]
) -> Files:
    sizes: list[int] = []

    def get(name: str) -> bytes | None:
        try:
            data = downloader.get(f"{base}/{quote(name)}", folder / name.rstrip()).read_bytes()
        except DownloadError as error:
            if error.status == 404 and name.endswith(" "):  # a mirror may have lost the spaces
                return get(name.rstrip())
            if error.status == 404 and release.sha256 is None:
                return None
            raise
        sizes.append(len(data))
        if sum(sizes) > MAX_DOWNLOAD:
            raise DownloadError(base, f"the limit is {MAX_DOWNLOAD:,} bytes in all", 413)
        return data

    pool = ThreadPoolExecutor(THREADS)
    try:
        found = dict(zip(names, pool.map(get, names), strict=True))
    finally:
        pool.shutdown(cancel_futures=True)
    return {name: data for name, data in found.items() if data is not None}


def _install(files: Mapping[str, bytes], folder: Path) -> None:
    """Write the files to a temporary folder and rename it, so that `folder` is never partial."""
    staging = Path(f"{folder}.partial")
    shutil.rmtree(staging, ignore_errors=True)
    try:
        for name, data in files.items():
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).write_bytes(data)
        shutil.rmtree(folder, ignore_errors=True)
        staging.rename(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
