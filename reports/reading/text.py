"""Turn a file's bytes into text, whatever encoding and line ends it was saved with."""

import codecs
import io
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..errors import ReportError

MAX_BYTES = 2 << 30
_CHUNK = 1 << 20

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_NOT_TEXT = {
    b"PK\x03\x04": "an Excel workbook or a zip archive. Save it as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "an Excel or Word file. Save it as CSV",
    b"\x1f\x8b": "compressed with gzip. Unpack it",
    b"\xfd7zXZ": "compressed with xz. Unpack it",
    b"PAR1\x15": "a Parquet file. Save it as CSV",
    b"%PDF-": "a PDF. Pass the data as a text file",
    b"version https://git-lfs": "a Git LFS pointer. Run `git lfs pull` to get its content",
}


@dataclass(frozen=True)
class Source:
    """A file's text, held as UTF-8 with LF line ends and no byte-order mark.

    Bytes, because one emoji makes a Python string take four bytes for every character.
    `guessed` names the one-byte encoding that was assumed, if the file was not Unicode.
    """

    path: Path
    data: bytes
    guessed: str | None = None

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line that is not blank, with its number. Only LF ends a line."""
        for number, raw in enumerate(io.BytesIO(self.data), 1):
            # Files that were joined with `cat` keep their marks at the seams.
            line = raw.decode().rstrip("\n").lstrip("\ufeff")
            if line and not line.isspace():
                yield number, line

    def error(self, line: int, problem: str) -> ReportError:
        return ReportError(f"{self.path}, line {line}: {problem}")


def read_text(path: str | Path, *, encoding: str | None = None, max_bytes: int = MAX_BYTES) -> str:
    """The text of a UTF-8, UTF-16, UTF-32 or Windows-1252 file, with LF line ends and no BOM."""
    return read_source(path, encoding=encoding, max_bytes=max_bytes).data.decode()


def read_source(
    path: str | Path,
    *,
    encoding: str | None = None,
    fallback: str = "windows-1252",
    max_bytes: int = MAX_BYTES,
) -> Source:
    """Read a text file. `fallback` is the encoding assumed for one that is not Unicode."""
    path = Path(path)
    data = read_bytes(path, max_bytes=max_bytes)
    for magic, advice in _NOT_TEXT.items():
        if data.startswith(magic):
            raise ReportError(f"{path} is not a text file: it is {advice}.")

    guessed = None
    encoding = encoding or unicode_encoding(data)
    if encoding is None and not _is_utf8(data):
        encoding = "utf-8" if _is_damaged_utf8(data) else (guessed := fallback)
    if encoding is not None:
        data = decode(data, encoding, path).encode()

    while data.startswith(codecs.BOM_UTF8):
        data = data[len(codecs.BOM_UTF8) :]
    if b"\r" in data:
        # Python's csv module writes CR CR LF on Windows when a file is opened carelessly.
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    source = Source(path, data.removesuffix(b"\x1a"), guessed)
    if (nul := data.find(b"\0")) >= 0:
        line = data.count(b"\n", 0, nul) + 1
        raise source.error(line, "a NUL byte, so this is not text. Save the file as UTF-8.")
    return source


def read_bytes(path: Path, *, max_bytes: int = MAX_BYTES) -> bytes:
    """The file's bytes, or an error that says why they cannot be had."""
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise ReportError(f"{path} is a folder, but a file is needed.")
        if stat.S_ISREG(status.st_mode) and status.st_size <= max_bytes:
            return path.read_bytes()
        if status.st_size <= max_bytes:
            # A pipe has no size until it has been read.
            with path.open("rb") as stream:
                data = bytearray()
                while len(data) <= max_bytes and (chunk := stream.read(_CHUNK)):
                    data += chunk
            if len(data) <= max_bytes:
                return bytes(data)
    except FileNotFoundError:
        raise ReportError(f"{path} does not exist.") from None
    except OSError as error:
        raise ReportError(f"{path} cannot be read: {error.strerror}.") from None
    raise ReportError(f"{path} is larger than the limit of {max_bytes:,} bytes.")


def decode(data: bytes, encoding: str, path: Path) -> str:
    """`data` as text, or an error that locates the first byte that does not fit."""
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise ReportError(
            f"{path}, line {line}: byte 0x{data[error.start]:02X} is not valid {encoding}. "
            "The file is damaged, mixes encodings or has another encoding. Save it as UTF-8."
        ) from None
    except (LookupError, ValueError):
        raise ReportError(
            f"unknown encoding {encoding!r}. Examples: utf-8, utf-16, latin-1, windows-1252."
        ) from None


def unicode_encoding(data: bytes) -> str | None:
    """The encoding that a byte-order mark, or the zero bytes of unmarked UTF-16, point to."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:256]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) <= len(head) / 32:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _is_utf8(data: bytes) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for start in range(0, len(data), _CHUNK):
            decoder.decode(data[start : start + _CHUNK])
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return False
    return True


def _is_damaged_utf8(data: bytes) -> bool:
    """Whether too many sequences are valid UTF-8 for a one-byte encoding to explain."""
    readable = data.decode("utf-8", "ignore")
    valid = len(readable) - len(readable.encode("ascii", "ignore"))
    invalid = len(data) - len(readable.encode())
    return valid * 20 >= invalid
