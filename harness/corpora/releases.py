"""The corpora that can be downloaded, each with its repository, commit and checksum."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError, unknown
from ..tables.text_file import TextFile
from . import credits
from .readers import discogem
from .readers.disrpt import CORPUS_NAME
from .readers.standoff import parse_splits

GUM_INDEX = "splits.md"
GUM_INDEX_SHA256 = "957bad1a952eefbccd5b4807e1fc90a82ceadbbbe3a8f7de371d68883a1b40a6"


class ChecksumError(Exception):
    pass


@dataclass(frozen=True)
class Release:
    """One version of an open corpus. Only the repository's files that are read are kept.

    `sha256` is the hash of the output of `sha256sum FILES`, in sorted order. If it is None, missing
    files are allowed. `more_files` lists further files, given the content of the first file.
    """

    name: str  # of its folder in the cache
    repository: str
    commit: str
    mirror: str  # the environment variable that can name a mirror
    credit: credits.Credit
    files: Sequence[str]
    sha256: str | None
    inside: str = ""  # the corpus's folder in the repository
    more_files: Callable[[bytes], list[str]] = lambda first: []
    as_archive: bool = False  # download one archive, because the corpus has many files
    title: str = ""  # if the repository's name does not say which release this is

    @property
    def in_words(self) -> str:
        where = f"commit {self.commit[:7]} of {self.repository}"
        return f"{self.title} ({where})" if self.title else where


def _gum_files(index: bytes) -> list[str]:
    """List GDTB's files. The index's checksum is checked first, because its names become paths."""
    if hashlib.sha256(index).hexdigest() != GUM_INDEX_SHA256:
        raise ChecksumError
    docs = parse_splits(TextFile(Path(GUM_INDEX), index))
    return [f"rst/gdtb/pdtb/{kind}/00/{doc}" for doc in docs for kind in ("gold", "raw")]


def _ted_mdb(language: str, code: str, last: Sequence[str], sha256: str) -> Release:
    talks = [f"{talk}_{code}" for talk in (1927, 1971, 1976, 1978, 2009)]
    talks += [f"2150_{code}{half}" for half in last]
    return Release(
        f"ted-mdb-{code}",
        "MurathanKurfali/Ted-MDB-Annotations",
        "b2300f41c6a6eaa7d679a7e331a9e749ca7de9d7",
        "DISCOTUNE_TED_MDB_URL",
        credits.TED_MDB,
        [f"{language}/{kind}/01/talk_{talk}.txt" for talk in talks for kind in ("ann", "raw")],
        sha256,
        language,
    )


def _ted_cdb_files() -> list[str]:
    plain = [1, 3, 5, 6, 7, 9, 10, 12, 67, 68, 70, 75, 78, 81, *range(83, 89), 90, 93, 97, 98, 99]
    plain += [103, 105, 106]
    marked = [n for n in range(17, 50) if n not in (26, 38, 40, 41, 44, 45)]
    marked += [52, 54, 55, 56, 61, 64, 65]
    talks = [769, 824, 837, 1756, 1971, 1978, 2009, 2150]
    names = [f"{n}.txt" for n in plain] + [f"{n}_w.txt" for n in marked]
    names += [f"token{n}.txt" for n in talks] + ["038_w.txt", "63_w.txt   "]
    return [f"TED_CDB_Data/{kind}/tokens/{name}" for name in names for kind in ("Ann", "raw")]


_TED_MDB_ENGLISH = _ted_mdb(
    "English",
    "en",
    ["_inter", "_intra"],
    "454b881f92799f233cb12af5b4fac444c7b9b2cd511c9c29b72794c3ed08d018",
)
RELEASES = {
    "gdtb": Release(
        "gdtb",
        "amir-zeldes/gum",
        "72ce5ac14978a324c2fd18d49484e65292cbe316",
        "DISCOTUNE_GDTB_URL",
        credits.GDTB,
        [GUM_INDEX, "LICENSE.txt"],
        "81367c244ad316305fcd1ca0d527a89879a8967505095c51861b63c07f229524",
        more_files=_gum_files,
        as_archive=True,
    ),
    "ted-cdb": Release(
        "ted-cdb",
        "wanqiulong0923/TED-CDB",
        "1684a0a01028a94ef7e962bb98ea6a68c9f03b03",
        "DISCOTUNE_TED_CDB_URL",
        credits.TED_CDB,
        _ted_cdb_files(),
        "94b61984ecb8cd95b72beb156813b5f621fbfec607c632fcc896a0c3d85058a7",
        as_archive=True,
    ),
    "discogem": Release(
        "discogem",
        "merelscholman/DiscoGeM",
        "0ba7caa95f57c04d3de0a7fdd2f763580e5d8b5d",
        "DISCOTUNE_DISCOGEM_URL",
        credits.DISCOGEM,
        [f"DiscoGeM_corpus/{name}" for name in (discogem.ITEMS, discogem.SPLITS)],
        "8aff7785708aea62cfc1d76c28551e6caa8c43b3dc2ae17a15c2146849c745b6",
    ),
    "discogem-qa": Release(
        "discogem-qa",
        "merelscholman/DiscoGeM",
        "0ba7caa95f57c04d3de0a7fdd2f763580e5d8b5d",
        "DISCOTUNE_DISCOGEM_URL",
        credits.DISCOGEM_QA,
        [f"QADiscourse_annotations/{g}_qa_wide.tsv" for g in ("europarl", "novel", "wikipedia")],
        "6292954ed8ce268e370f0a85d91af02abf6af116fe4acc17e84b3ce77044f5fa",
        "QADiscourse_annotations",
    ),
    "ted-mdb": _TED_MDB_ENGLISH,
    "ted-mdb:en": _TED_MDB_ENGLISH,
    "ted-mdb:tr": _ted_mdb(
        "Turkish",
        "tr",
        ["", "_inter", "_intra"],
        "6117f8f02fb62b889a3e2e0a2c74899922a8df488c2f333cc541a08735655fd8",
    ),
}

# The repository, its commit, and the release's title.
DISRPT_EDITIONS = {
    "disrpt": ("sharedtask2025", "7e2b014eddb86805f3145f5cdcd60b1a309e5743", "DISRPT 2025"),
    "disrpt-sample": (
        "sharedtask2025",
        "30efe3716d6ff31ef583ab0103caccffba78286c",
        "DISRPT 2025 sample of May 2025, which is not the shared task's final data",
    ),
    "disrpt-2023": ("sharedtask2023", "944b8c26264be60cd2d07e9ebd3adaf427540872", "DISRPT 2023"),
}
_DISRPT_SHA256 = {
    "disrpt-sample": {
        "eng.erst.gentle": "7a8bfbccfd3cc91f03b9079c0b7289bd4ae55c309d3eb3aa30bcae61a33425a7",
        "eng.pdtb.tedm": "4f5c89f4822b94a96aa0a2d01a58fb7779143a3073f80487958e2d878ec5cd09",
        "ita.pdtb.luna": "4edf4784ab249b02aa5b7e4511ea486585175cfaed59481f2b074fb9d53815e6",
        "nld.rst.nldt": "91cdafc23e7fd8cdae2133c272328e889a486a21f0443193360e9586a19cddee",
        "spa.rst.rststb": "f3bbdb463c4fa8d5f9af726de0b5e220606804917290996eb12539fb4d86e601",
        "spa.rst.sctb": "505ad41e3836890d7dd8ba3eff688f3fcf7cd108dbe3e053f67baa73d53e5a7c",
        "zho.rst.sctb": "028fbaf7614f33fb81d94c7b3d9ccad34b888fe21c177603317de5f2ce26eec8",
    },
    "disrpt-2023": {
        "nld.rst.nldt": "d171699c2add4df64aa7eb6adaea42d14bb2f85ff3720f44d4158f7ded98db43",
    },
}
# The corpora whose checksum covers fewer parts than train, dev and test.
_DISRPT_PARTS = {"disrpt-sample:eng.erst.gentle": "test", "disrpt-sample:eng.pdtb.tedm": "dev test"}
DOWNLOADS = (*RELEASES, *(f"{edition}:CORPUS" for edition in DISRPT_EDITIONS))


def is_download(name: str) -> bool:
    """Tell whether `name` looks like a downloadable corpus, even with a wrong part after `:`."""
    return name in RELEASES or name.startswith(("ted-mdb:", *(f"{e}:" for e in DISRPT_EDITIONS)))


def find_release(name: str) -> Release:
    if name in RELEASES:
        return RELEASES[name]
    edition, _, corpus = name.partition(":")
    if edition == "ted-mdb":
        raise InputError(
            f"unknown corpus {name!r}. ted-mdb:en and ted-mdb:tr can be downloaded. For another "
            f"language, pass its folder in a clone of github.com/{_TED_MDB_ENGLISH.repository}."
        )
    if edition not in DISRPT_EDITIONS:
        raise InputError(unknown("downloadable corpus", name, DOWNLOADS))
    if not CORPUS_NAME.fullmatch(corpus):
        raise InputError(
            f"unknown corpus {name!r}. DISRPT's are named by language, framework and source, as in "
            f"{edition}:nld.rst.nldt."
        )
    repository, commit, title = DISRPT_EDITIONS[edition]
    parts = _DISRPT_PARTS.get(name, "train dev test")
    return Release(
        f"{edition.removesuffix('-sample')}-{corpus}",  # the folder's name also has the commit
        f"disrpt/{repository}",
        commit,
        f"DISCOTUNE_{edition.upper().replace('-', '_')}_URL",
        credits.disrpt_credit(corpus),
        [f"data/{corpus}/{corpus}_{part}.rels" for part in parts.split()],
        _DISRPT_SHA256.get(edition, {}).get(corpus),
        f"data/{corpus}",
        title=title,
    )
