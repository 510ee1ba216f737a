"""Read and write reference files: a study's predictions, budget and provenance.

A file has one part for each corpus, task and setting. It holds no corpus text and no gold label.
"""

import gzip
import math
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config

from ...reports.inputs.results import ModelInfo, Run, SearchRecord
from ..errors import InputError, unknown

PREFIX = "reference:"
HOME = Path(__file__).parent
MAX_BYTES = 256 * 2**20  # after unpacking
# Format 1 is a single part, and format 2 a list of them.
_START = re.compile(rb'\s*\{\s*"(?:(?P<list>discotune_reference")|corpus"\s*:\s*".*?",\s*"digest")')
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


@with_config(ConfigDict(ser_json_bytes="base64", val_json_bytes="base64"))
@dataclass(frozen=True)
class ReferenceModel:
    model: ModelInfo
    searches: Sequence[SearchRecord]
    runs: Sequence[Run]
    # For each run, the labels of its fold's ids, by number. A missing answer is -1.
    predicted: Sequence[Sequence[int]]
    probabilities: Sequence[bytes] = ()  # for each run, packed, if the metric scores them
    score: float | None = None  # as its own study reported it. Reports never use this value.
    seeds: int | None = None  # in each repeat, which may be more than the part's


@dataclass(frozen=True)
class ReferenceLook:
    """A `Look` of the part's setting."""

    number: int
    shown: Sequence[str]
    grown: Sequence[str]


@dataclass(frozen=True)
class ReferencePart:
    corpus: str
    digest: str
    task: str
    relations: str
    labels: Sequence[str]
    setting: str  # without the corpus's name
    metric: str
    scoring: str
    seeds: int
    folds: Sequence[str]  # a digest of each fold's train, dev and test ids
    ids: Sequence[Sequence[str]]  # of each fold's test relations
    models: Annotated[Sequence[ReferenceModel], Field(alias="entrants")]  # its key in the file
    source: str = ""  # the name that downloads its corpus, if the study used one
    release: str = ""  # which release of a public corpus it is, in words
    positive: str | None = None  # the class of a one-against-rest task
    own_seeds: bool = True  # these two are as in `SettingInfo`
    tuned_once: bool = False
    looks: Sequence[ReferenceLook] = ()
    retested: Sequence[str] = ()  # models that were changed after they had shown a test score

    @property
    def title(self) -> str:
        return f"{self.corpus} ({self.task}, {self.setting})"

    @property
    def file_name(self) -> str:
        return f"{self.corpus}.{self.task}.{self.setting}.json.gz"


@dataclass(frozen=True)
class _File:
    discotune_reference: Literal[2]
    parts: Annotated[Sequence[ReferencePart], Field(min_length=1)]


_FILE, _PART = TypeAdapter(_File), TypeAdapter(ReferencePart)


def read_reference(name: str) -> list[ReferencePart]:
    """Read a reference that ships with discotune, such as `benchmark`."""
    known = sorted({path.parent.name for path in HOME.glob("*/*.json.gz")})
    if name not in known:
        raise InputError(unknown("reference", name, known))
    return [part for path in sorted((HOME / name).glob("*.json.gz")) for part in read_parts(path)]


def is_reference_file(path: Path) -> bool:
    try:
        return path.is_file() and _START.match(_content(path, 4096)) is not None
    except InputError:  # the reader of prediction files will name the cause
        return False


def read_parts(path: Path) -> list[ReferencePart]:
    """Read a reference file. Refuse one that is damaged or that lacks a planned run."""
    content = _content(path, MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} holds over {MAX_BYTES // 2**20} MB, the limit for a reference.")
    start = _START.match(content)
    try:
        if start and start["list"]:
            parts = list(_FILE.validate_json(content).parts)
        else:
            parts = [_PART.validate_json(content)]
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the file"
        raise InputError(
            f"{path} is not a reference file that this release can read ({where}: {first['msg']}). "
            "Export it again, or upgrade discotune."
        ) from None
    for part in parts:
        if problem := next(_problems(part), None):
            raise InputError(f"{path}, {part.title}: {problem}. Export it again.")
    return parts


def file_content(parts: Sequence[ReferencePart], packed: bool) -> bytes:
    """Return the bytes of a reference file: JSON, which `packed` compresses with gzip."""
    content = _FILE.dump_json(_File(2, parts), by_alias=True)
    return gzip.compress(content, mtime=0) if packed else content + b"\n"


def _content(path: Path, limit: int) -> bytes:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return file.read(limit).removeprefix(_BYTE_ORDER_MARK)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {error}.") from None


def _problems(part: ReferencePart) -> Iterator[str]:
    """Yield the ways in which a part is incomplete, or disagrees with itself."""
    folds = len(part.folds)
    if not part.models or not folds or len(part.ids) != folds:
        yield f"it has {len(part.models)} models, {folds} folds and {len(part.ids)} test sets"
    if any(len(set(ids)) < len(ids) for ids in part.ids):
        yield "a fold lists a relation twice"
    if len({entry.model.name for entry in part.models}) < len(part.models):
        yield "two models have the same name"
    for entry in part.models:
        name, repeats = entry.model.name, max(1, len({s.repeat for s in entry.searches}))
        seeds = max(part.seeds, entry.seeds or 0)
        planned = folds * repeats * seeds
        have = {
            (run.fold, run.repeat, run.seed)
            for run in entry.runs
            if 0 <= run.fold < folds and 0 <= run.repeat < repeats and 0 <= run.seed < seeds
        }
        if ({s.model for s in entry.searches} | {run.model for run in entry.runs}) - {name}:
            yield f"{name} has runs or searches of another model"
        if not planned == len(have) == len(entry.runs) == len(entry.predicted) > 0:
            found = min(len(have), len(entry.predicted))
            yield f"{name} has predictions for {found} runs, and its design has {planned}"
        one_may_serve = part.tuned_once or not any(search.space for search in entry.searches)
        if len(entry.searches) not in (repeats * folds, repeats * (1 if one_may_serve else folds)):
            yield f"{name} lacks the record of some of its searches"
        yield from (f"{name} has {problem}" for problem in _damaged_records(entry))
        sizes = [len(part.ids[run.fold]) for run in entry.runs]
        for run, size, labels in zip(entry.runs, sizes, entry.predicted, strict=True):
            if len(labels) != size:
                yield f"{name} has {len(labels)} answers for {size} relations in fold {run.fold}"
            if not all(-1 <= label < len(part.labels) for label in labels):
                yield f"{name} predicts a label number that the task does not have"
        expected = [2 * size * len(part.labels) for size in sizes]
        if entry.probabilities and list(map(len, entry.probabilities)) != expected:
            yield f"{name} lacks the probabilities of some relations"


def _damaged_records(entry: ReferenceModel) -> Iterator[str]:
    seconds = [run.seconds for run in entry.runs]
    for search in entry.searches:
        seconds += [trial.seconds for trial in search.trials]
        seconds += [stage.seconds for stage in search.stages or ()]
        if search.winner not in {trial.number for trial in search.trials}:
            yield "a search whose winner is not among its trials"
        for name, shape in search.space.items():
            is_range = all(isinstance(shape.get(end), int | float) for end in ("low", "high"))
            if not (is_range or isinstance(shape.get("choices"), list)):
                yield f"neither a range nor choices for {name!r}"
    if not all(0 <= each < math.inf for each in seconds):
        yield "a time that is negative or not a number"
    if any(run.state != "complete" for run in entry.runs):
        yield "a run that is not complete"
