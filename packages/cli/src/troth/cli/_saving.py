"""Writes a page that `-o` names, without harm to what is there."""

import os
import tempfile
from pathlib import Path

from troth.cli._terminal import BadInput, printable


def save(path: str, data: bytes) -> None:
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(data)  # A pipe or a device, which must not be replaced.
        else:
            _replace(Path(os.path.realpath(path)), data)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise BadInput(printable(f"Cannot write {path}: {cause}. Give -o another file.")) from None


def _replace(target: Path, data: bytes) -> None:
    """The old file stays until the new one is whole. A new one is private, as the journal is."""
    if target.is_file() and _is_database(target):
        raise ValueError("it is a SQLite database")
    if target.exists() and not os.access(target, os.W_OK):
        raise ValueError("it is read-only")
    handle, temporary = tempfile.mkstemp(dir=target.parent, prefix=".troth-")
    try:
        with open(handle, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(handle)
        if target.exists():
            os.chmod(temporary, target.stat().st_mode & 0o777)
        os.replace(temporary, target)
    finally:
        Path(temporary).unlink(missing_ok=True)


def _is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"
