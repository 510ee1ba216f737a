"""Write a file whole or not at all."""

import os
from pathlib import Path

from .errors import InputError, StorageError


def write_whole(path: Path, *chunks: bytes, durable: bool = True) -> None:
    """`durable` also survives a power cut, at the cost of waiting for the disk."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            path.write_bytes(b"".join(chunks))
            return
        path = path.resolve()  # a link stays a link
        partial = path.with_name(f"{path.name}.partial")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.writelines(chunks)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(path, error.strerror or str(error)) from error
