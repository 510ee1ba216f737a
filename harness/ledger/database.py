"""Open a study folder's ledger, for one writer or any number of readers."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import InputError, StorageError

FORMAT = 1
APPLICATION_ID = 0x44546C67  # marks the file as ours, whatever it is called
LEDGER = "ledger.sqlite"
_LOCK = "run.lock"


def dumps(value: object) -> str:
    return json.dumps(value, allow_nan=False)


@contextmanager
def writing(folder: Path) -> Iterator[sqlite3.Connection]:
    """Create the ledger if need be, and hold the folder against a second run."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # The short wait outlasts a `status` that is probing the lock.
        lock = FileLock(folder / _LOCK).acquire(timeout=1)
    except Timeout:
        raise InputError(
            f"another run is using {folder}. Wait for it, or choose another --out."
        ) from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}.") from None
    with lock, _storage_errors(folder), closing(_connect(folder / LEDGER)) as db:
        # A rollback journal, because WAL is unsafe on the network filesystems of clusters.
        db.execute("PRAGMA journal_mode = TRUNCATE")
        yield _with_schema(db)


@contextmanager
def in_memory_copy(folder: Path) -> Iterator[sqlite3.Connection]:
    """For a dry run: it can be written to, and the folder stays as it is."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.row_factory = sqlite3.Row
        if (folder / LEDGER).is_file():
            with closing(_connect(folder / LEDGER)) as stored:
                stored.backup(db)
        yield _with_schema(db)


@contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """One consistent view, also while a run is writing."""
    path = folder / LEDGER
    if not path.is_file():
        raise InputError(f"{folder} is not a study folder: it has no {LEDGER}.")
    with closing(_connect(path)) as db:
        try:
            db.execute("BEGIN")
            if _is_blank(db) or not db.execute("SELECT 1 FROM study").fetchone():
                raise InputError(f"{folder} holds no study yet.")
            yield db
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path} cannot be read: {error}.") from None


def is_running(folder: Path) -> bool:
    try:
        with FileLock(folder / _LOCK).acquire(timeout=0.1):  # outlasts another reader's probe
            return False
    except Timeout:
        return True
    except OSError:  # a read-only copy
        return False


@contextmanager
def _storage_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise StorageError(folder, str(error)) from error


def _connect(path: Path) -> sqlite3.Connection:
    try:
        db = sqlite3.connect(path, timeout=120)
        db.row_factory = sqlite3.Row
        blank = _is_blank(db)
        (application,) = db.execute("PRAGMA application_id").fetchone()
        (version,) = db.execute("PRAGMA user_version").fetchone()
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} cannot be opened as a ledger: {error}.") from None
    if blank or (application == APPLICATION_ID and version == FORMAT):
        return db
    db.close()
    if application != APPLICATION_ID:
        raise InputError(f"{path} is not a discotune ledger. Choose another folder.")
    raise InputError(
        f"{path} has ledger format {version}; this discotune reads format {FORMAT}. Upgrade it."
    )


def _with_schema(db: sqlite3.Connection) -> sqlite3.Connection:
    if _is_blank(db):
        schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
        marks = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};"
        db.executescript(f"BEGIN; {schema} {marks} COMMIT;")
    return db


def _is_blank(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM sqlite_master").fetchone() is None
