"""Which files the sources stand for at this moment, what each one is, and its name in SQL."""

import contextlib
import os
import re
import sqlite3
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from troth.core.errors import DefinitionError
from troth.toolkits._sql.statements import unique

_DATABASE_SUFFIXES = (".db", ".db3", ".sqlite", ".sqlite3")
_SHEET_SUFFIXES = (".csv", ".tsv", ".tab", ".xls", ".xlsx", ".ods")
_MAX_DATABASES = 10  # SQLite opens eleven at once, and one holds the sheets.
SHEET_SCHEMA = "csv"


@dataclass(slots=True)
class Found:
    """Real paths by their names in SQL, and why other files are left out."""

    databases: dict[str, Path] = field(default_factory=dict)
    sheets: dict[str, Path] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def existing_source(given: str | os.PathLike[str]) -> Path:
    if not isinstance(given, str | os.PathLike) or given == "" or "://" in str(given):
        raise DefinitionError(
            f"A source of SQL must be the path of a SQLite file, a CSV file or a folder; got "
            f"{given!r}. Pass several as separate arguments."
        )
    path = Path(os.path.abspath(os.path.expanduser(given)))
    if not (os.path.isfile(path) or os.path.isdir(path)):
        raise DefinitionError(f"A source of SQL must be a file or a folder, and {path} is neither.")
    return path


def find(sources: Iterable[Path]) -> Found:
    found, schemas = Found(), {"main", "temp", SHEET_SCHEMA}
    files: dict[Path, Path] = {}
    for source in sources:
        try:
            for path in _files_in(source) if source.is_dir() else [source]:
                files.setdefault(Path(os.path.realpath(path)), path)
        except OSError as error:
            found.problems.append(f"The folder {source} cannot be read: {error.strerror}.")
    sheets: dict[Path, Path] = {}
    for real, path in files.items():
        if not _is_database(real):
            sheets[real] = path
        elif len(found.databases) == _MAX_DATABASES:
            found.problems.append(f"{path.name!r} is past the limit of {_MAX_DATABASES} databases.")
        else:
            found.databases[unique(_name(path.stem), schemas) if found.databases else "main"] = real
    stems, tables = Counter(_name(path.stem) for path in sheets.values()), set[str]()
    for real, path in sheets.items():
        name = _name(path.stem if stems[_name(path.stem)] == 1 else path.name)
        found.sheets[unique(name, tables)] = real
    return found


def _files_in(folder: Path) -> Iterable[Path]:
    for path in sorted(folder.iterdir()):
        is_lock = path.name.startswith((".", "~$")) or path.name.endswith(("-wal", "-shm"))
        if is_lock or not path.is_file():
            continue
        suffix = path.suffix.lower()
        is_named_so = suffix in _SHEET_SUFFIXES + _DATABASE_SUFFIXES
        if is_named_so or _is_database(path) or (suffix == ".txt" and _starts_with_tabs(path)):
            yield path


def _is_database(path: Path) -> bool:
    """SQLite is asked, since closing the file ourselves would drop this process's locks on it."""
    if not os.path.isfile(path):
        return False
    if os.path.getsize(path) < 2:  # SQLite takes any such file for a new database.
        return path.suffix.lower() in _DATABASE_SUFFIXES
    try:
        uri = f"{path.as_uri()}?mode=ro&immutable=1"
        with contextlib.closing(sqlite3.connect(uri, uri=True)) as db:
            db.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT  # Or in the middle of a write.
    return True


def _starts_with_tabs(path: Path) -> bool:
    """Tells a spreadsheet's "Unicode text" from a README."""
    try:
        with path.open("rb") as file:
            lines = file.read(20_000).replace(b"\0", b"").splitlines()[:10]
    except OSError:
        return False
    return sum(b"\t" in line.lstrip() for line in lines) * 2 > len(lines)


def _name(stem: str) -> str:
    name = re.sub(r"\W+", "_", unicodedata.normalize("NFC", stem).lower()).strip("_") or "data"
    return f"t_{name}" if name[0].isdigit() or name.startswith("sqlite_") else name
