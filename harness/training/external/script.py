"""A program in any language, which reads and writes JSON Lines."""

import logging
import os
import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ....models import File, ModelError, Pair
from ....reports.wording import count, listed
from ...corpora.relation import Relation
from ...errors import InputError, RunError
from ..answers import AnswersBySet
from ..fit_request import FinalRunCheck, FitRequest
from ..fold_data import TrainData
from .command import RESERVED, UNFILLED, filled
from .dependencies import DependencyFinder
from .exchange import read_predictions, with_ids, write_request
from .external_spec import ExternalSpec
from .folder_copy import MAX_COPIED, PackedFolders, pack_folders, pack_named
from .job_folder import JobFolder, job_folder
from .named_files import CODE, SETTINGS, file_digest, is_code, is_log, paths_in, with_imports
from .process import Exit, run_supervised

log = logging.getLogger("discotune")

_COMPILED = (".o", ".so", ".a", ".class", ".pyc", ".nbi", ".nbc")


class ScriptFailed(RunError):
    """A script failed. The message has the cause and the script's last lines of output."""


@dataclass(frozen=True, kw_only=True, repr=False)
class ScriptSpec(ExternalSpec):
    has_own_environment = True

    words: Sequence[str]
    folder: Path
    code: Mapping[Path, str]  # the digest of each watched file
    declared: frozenset[Path]  # the row's `files`
    private: Sequence[Path]  # the corpora and the study file
    runs_originals: bool  # it starts code by an absolute path, which is outside the job's copy
    named_digest: str  # format 2's digest, of only the files that the command names
    unhashed_code: Sequence[Path]  # the code that format 2's digest left out
    _reached: dict[str, list[Path]] = field(default_factory=dict, compare=False)

    def shown(
        self, relations: Sequence[Relation], data: TrainData, params: Mapping[str, Any]
    ) -> list[Pair]:
        return with_ids(relations, data.features)

    def fit(self, request: FitRequest) -> AnswersBySet:
        with job_folder(*self._files(request)) as place:
            start = place.scratch.joinpath("tmp").stat().st_mtime_ns
            answers = self._run(request, place)
            lost = [] if request.quiet else [p for p, at in place.versions().items() if at >= start]
            if lost := [path for path in lost if path.is_relative_to(self.folder)]:
                names = listed(sorted(str(path.relative_to(self.folder)) for path in lost), 3)
                log.warning(
                    f"The job's copy is removed, with {count(len(lost), 'new file')}: {names}."
                )
            return answers

    def check_caches(self, check: FinalRunCheck) -> str | None:
        if self.unhashed_code and self.named_digest in check.stored_digests:
            log.warning(
                f"The stored search of {check.row} did not record {_names(self.unhashed_code)}, so "
                "it may have run other code. It is searched afresh."
            )
        # The jobs of format 2 ran in the user's folder, not in copies of it.
        shared_before = not self.former_digests.isdisjoint(check.stored_digests)
        (packed, watched), cause = self._files(check.final), None
        present = {*packed.files, *packed.hidden, *packed.links, *watched}
        linked = {  # these are too large to copy, so a job would write to the original
            path: path.stat().st_mtime_ns
            for path in (*packed.links, *watched)
            if path.is_file() and (path not in watched or path.stat().st_size > MAX_COPIED)
        }
        try:
            written, reused = self._probe(check.final, lambda p: shared_before or p in present)
        except ScriptFailed:
            cause, reused = self.failure(check.final), set()
            written = {p for p, t in linked.items() if not p.exists() or p.stat().st_mtime_ns != t}
        _refuse_caches(reused, present, shared_before)
        if overwritten := written & linked.keys():
            raise InputError(
                f"the script writes {_names(overwritten)}, which is too large to copy for each "
                "job. Move it out of the folder, or have the script write under {out}."
            )
        return cause

    def _probe(
        self, request: FitRequest, matters: Callable[[Path], bool]
    ) -> tuple[set[Path], set[Path]]:
        """Run the script with only its code and settings, to learn which files it makes itself.

        Returns the files that it wrote, and those among them that look like a cache: they pass
        `matters`, and a second run left them unchanged. Raises ScriptFailed if the script needs
        other files.
        """
        packed, watched = self._files(request)
        needed = {
            path: file
            for path, file in watched.items()
            if path in self.declared or is_code(path) or path.suffix in {*SETTINGS} - {".json"}
        }
        with job_folder(packed, needed, probing=True) as place:
            before = place.versions()
            self._run(request, place)
            first = place.versions()
            written = {
                path
                for path in first
                if first[path] != before.get(path)
                and not (is_log(path) or path.suffix in _COMPILED or is_code(place.copy_of(path)))
            }
            shared = {path for path in written if place.shared & {*path.parents}}
            if not (suspects := {*filter(matters, written), *shared}):
                return written, set()
            self._run(request, place)
            second = place.versions()
        # A file named after the time of its run also stays unchanged, but it is not a cache:
        # the second run adds another file with the same suffix.
        renewed = {path.suffix for path in second.keys() - first.keys()}
        kept = {path for path in suspects if second.get(path) == first[path]}
        return written, {path for path in kept if path.suffix not in renewed}

    def _files(self, request: FitRequest) -> tuple[PackedFolders, dict[Path, File]]:
        prefix, files = self._key(Path())[:-1], request.data.files
        watched = {Path(k[len(prefix) :]): v for k, v in files.items() if k.startswith(prefix)}
        return files[self._folders_key].content, watched

    def _run(self, request: FitRequest, place: JobFolder) -> AnswersBySet:
        data, out = place.scratch / "data", place.scratch / "out"
        for folder in (data, out):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        write_request(request, data)
        ours = {"data": str(data), "out": str(out), "seed": request.seed}
        words = list(map(place.redirected, self._filled(request.params, **ours)))
        folder = place.copy_of(self.folder)
        if "/" in words[0] and not (folder / words[0]).exists():
            words[0] = str(self.folder / words[0])  # an environment's interpreter is not copied
        environment = place.environment(request.device, self.folder)
        ended = run_supervised(
            words, folder, environment, place.scratch, quiet=request.quiet, seconds=request.seconds
        )
        if ended.code:
            last = f": {ended.last_lines[-1].strip()}" if ended.last_lines else "."
            for path in place.left_out(ended.last_lines)[:1]:
                last += f"\nIf it needs {path}, add that to the row's `files`."
            raise _failure(f"the script {ended.cause}{last}", ended)
        for path, mark in self.code.items() if self.runs_originals else ():
            if file_digest(path) not in (mark, None):
                raise ScriptFailed(f"{path} was edited during the run. Repeat the command.")
        try:
            return read_predictions(request, out)
        except InputError as error:
            cause = "the script's " + str(error).replace(str(out), "{out}")
            raise _failure(cause, ended) from None

    def check_probabilities(self, requests: Sequence[FitRequest]) -> None:
        with suppress(ScriptFailed):  # the sample may be the cause; a real trial would record it
            self.fit(requests[0])

    def check_call(self, params: Mapping[str, Any]) -> None:
        program, *others = self._filled(params)
        if not shutil.which(self.folder / program if "/" in program else program):
            beside = self.folder / program
            if os.path.isfile(beside):  # noqa: PTH113 (a word may be too long for a path)
                hint = "Make it executable" if "/" in program else f"Write ./{program}"
                hint += ", or put its interpreter first."
            elif " " in program:
                hint = "Give each word of the command as its own item of the list."
            else:
                hint = f"It is not {f'in {self.folder}' if '/' in program else 'on the PATH'}."
                hint += ' "{python}" is the one that runs discotune.' * ("python" in program)
            raise ModelError(f"cannot run the program {program!r}. {hint}")
        first = next((word for word in others if word != "-u"), "")
        names_code = first.lower().endswith(CODE) and not first.startswith("-")
        if names_code and not os.path.exists(self.folder / first):  # noqa: PTH110
            raise ModelError(f"the command names {self.folder / first}, which does not exist.")

    def unknown_parameter(self, key: str) -> str:
        if key in RESERVED:
            return f"discotune fills {{{key}}}. Give this parameter another name."
        return f'the command has no "{{{key}}}", so this would have no effect.'

    def own_files(self, params: Mapping[str, Any]) -> set[Path]:
        return {*self.code, *self._files_named_by(params)}

    def file_keys(self, params: Mapping[str, Any]) -> set[str]:
        return set(map(self._key, self._files_named_by(params)))

    def _files_named_by(self, params: Mapping[str, Any]) -> list[Path]:
        """Return the files that the command leads to only with these parameter values."""
        words = self._filled(params)
        if (key := repr(words)) not in self._reached:
            named = with_imports(paths_in(self.words, words, self.folder), words, self.folder)
            found = (
                DependencyFinder(self.folder, self.private).follow(words, named)
                if self.required
                else named
            )
            self._reached[key] = sorted(found - self.code.keys())
        return self._reached[key]

    def pack_files(
        self, params: Mapping[str, Any], files: dict[str, File], private: Collection[Path]
    ) -> None:
        for path in (*self.code, *self._files_named_by(params)):
            if self._key(path) not in files:
                files[self._key(path)] = pack_named(path)
        if self._folders_key not in files:
            sources = (path for path in self.code if is_code(path) or path.suffix in SETTINGS)
            small = (path for path in sources if path.stat().st_size <= MAX_COPIED)
            texts = [path.read_text("utf-8", "replace") for path in small]
            code = "\n".join([*texts, *map(repr, self._filled(params))])
            files[self._folders_key] = pack_folders(self._tops, code, private)

    @cached_property
    def _tops(self) -> list[Path]:
        """The study file's folder, and any other folders that hold the script's code."""
        places = {path.parent for path in self.code if path.suffix.lower() in CODE}
        outside = {place for place in places if not place.is_relative_to(self.folder)}
        return [self.folder, *sorted(p for p in outside if outside.isdisjoint(p.parents))]

    @property
    def _folders_key(self) -> str:
        return f"folders={self._tops} for {self.digest}"

    def _key(self, path: Path) -> str:
        return f"script {self.digest[:16]}={path}"

    def _filled(self, params: Mapping[str, Any], **ours: Any) -> list[str]:
        values = {**self.resolve(params), **UNFILLED, **ours}
        return [filled(word, values) for word in self.words]


def _refuse_caches(reused: set[Path], present: set[Path], shared_before: bool) -> None:
    """Raise InputError if the script reuses files between runs. `present` are in its copy."""
    if (outside := reused - present) and not shared_before:
        raise InputError(
            f"the script keeps {_names(outside)} from one run to the next, and all jobs would "
            "share that. Give it a relative path or {out} in place of that folder. If the file is "
            "a download, run the script once by hand first."
        )
    if reused and shared_before:
        raise InputError(
            f"the script keeps {_names(reused)} from one run to the next, and the jobs stored in "
            "this study folder shared that file, so their scores may be wrong. Delete the file, "
            "and use another --out or give the row another name."
        )
    if reused:
        raise InputError(
            f"the script makes {_names(reused)} if that is missing, and otherwise uses it. The one "
            "in your folder comes from another run, and would reach every job. Delete it, or list "
            "it under `files` if it does not depend on the training data."
        )


def _names(paths: Collection[Path]) -> str:
    return listed(sorted(map(str, paths)), 3)


def _failure(cause: str, ended: Exit) -> ScriptFailed:
    lines = "".join(f"\n  {line}" for line in ended.last_lines)
    output = f"Its last output:{lines}" if lines else "It printed nothing."
    return ScriptFailed(f"{cause}\n{output}")
