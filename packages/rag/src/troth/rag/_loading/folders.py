"""Finds the documents in a folder."""

import os
import unicodedata
from collections import deque
from collections.abc import Sequence
from pathlib import Path

import msgspec

from troth.core import stable
from troth.rag._document import Document
from troth.rag._errors import RagError, UnreadableFile
from troth.rag._loading.decoding import check_encoding
from troth.rag._loading.files import access_fault, parse_bytes, read_bytes
from troth.rag._loading.formats import conversion_advice, format_of
from troth.rag._loading.patterns import Ignores, Patterns
from troth.rag._metadata import storable

_TOOL_FOLDERS = {"node_modules", "__pycache__", "__MACOSX", "site-packages"}
_ENVIRONMENT_SIGNS = ("pyvenv.cfg", "conda-meta")


class FolderFile(msgspec.Struct, frozen=True):
    path: Path
    relative: str  # Storable and unique, in NFC, with forward slashes.


class Listing(msgspec.Struct, frozen=True):
    """All in order of relative name. A failure's `path` may be that of a subfolder."""

    files: tuple[FolderFile, ...]
    skipped: tuple[str, ...]
    failed: tuple[UnreadableFile, ...]


@stable
class Loaded(msgspec.Struct, frozen=True):
    """What a folder gave. Every name has the form of an id, `folder/relative/path`.

    Attributes:
        failed: Files and subfolders that could not be read, each with its reason.
        skipped: Files of kinds that are not read unless `include` names them.
    """

    documents: tuple[Document, ...]
    failed: tuple[UnreadableFile, ...]
    skipped: tuple[str, ...]


@stable
def load_folder(
    path: str | os.PathLike[str],
    *,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    encoding: str | None = None,
) -> Loaded:
    """Read the documents in a folder and below it. One that cannot be read stops no other.

    Args:
        include: Patterns as in `.gitignore`. If given, only these files are read, of any kind.
        exclude: Patterns of files and folders to leave out.
        encoding: For the files that are not Unicode. By default it is detected for each.

    Raises:
        RagError: The folder is missing, or an option is not valid.
    """
    check_encoding(encoding)
    listing = list_folder(path, include=include, exclude=exclude)
    prefix = folder_name(path) + "/"
    documents, failed = [], [(failure.path, failure.reason) for failure in listing.failed]
    for file in listing.files:
        try:
            data, id = read_bytes(file.path), prefix + file.relative
            documents.append(parse_bytes(data, name=id, id=id, encoding=encoding))
        except UnreadableFile as failure:
            failed.append((file.relative, failure.reason))
    return Loaded(
        tuple(documents),
        tuple(UnreadableFile(prefix + name, reason) for name, reason in sorted(failed)),
        tuple(prefix + name for name in listing.skipped),
    )


def folder_name(root: str | os.PathLike[str]) -> str:
    """What ids start with. It is the same for `docs`, `docs/` and, from inside, `.`."""
    return _stored(os.path.basename(os.path.abspath(root)))


def list_folder(
    root: str | os.PathLike[str], *, include: Sequence[str] = (), exclude: Sequence[str] = ()
) -> Listing:
    """The files to read, without reading them. Raises `RagError` if the root cannot be listed."""
    if not os.path.isdir(root):
        if os.path.exists(root):
            raise RagError(
                f"{os.fspath(root)} is not a folder. Give its folder, and its name as `include`."
            )
        raise RagError(f"There is no folder {os.fspath(root)!r}. Check the path.")
    return _Walk(Path(root), Patterns("include", include), Patterns("exclude", exclude)).run()


def _stored(name: str) -> str:
    return unicodedata.normalize("NFC", storable(name))


class _Entry(msgspec.Struct, frozen=True):
    path: Path
    relative: str
    ignores: Ignores  # Those of the folders above it.


class _Walk:
    def __init__(self, root: Path, include: Patterns, exclude: Patterns) -> None:
        self._root, self._real_root = root, root.resolve()
        self._include, self._exclude = include, exclude
        self._pending = deque([_Entry(root, "", Ignores())])
        self._taken: set[str] = set()  # Real paths, so that nothing is read twice.
        self._files: list[FolderFile] = []
        self._skipped: set[str] = set()
        self._failed: dict[str, str] = {}

    def run(self) -> Listing:
        while self._pending:
            entry = self._pending.popleft()
            try:
                self._visit(entry)
            except OSError as error:
                if not entry.relative:
                    raise RagError(f"{self._root}: {access_fault(error)}") from error
                self._failed[entry.relative] = access_fault(error)
        return Listing(
            tuple(sorted(self._files, key=lambda file: file.relative)),
            tuple(sorted(self._skipped)),
            tuple(UnreadableFile(*failure) for failure in sorted(self._failed.items())),
        )

    def _visit(self, entry: _Entry) -> None:
        real = os.path.realpath(entry.path)
        if real in self._taken:
            return
        self._taken.add(real)
        if not Path(real).is_relative_to(self._real_root):
            self._refuse(entry, "It is a link that leads out of the folder. Load its target too.")
        elif entry.path.is_symlink() and not os.path.exists(real):
            self._refuse(entry, "It is a broken link. Mend it or delete it.")
        elif entry.path.is_dir():
            self._list(entry)
        elif advice := conversion_advice(entry.relative):
            self._failed[entry.relative] = advice
        else:
            self._files.append(FolderFile(entry.path, entry.relative))

    def _refuse(self, link: _Entry, reason: str) -> None:
        self._taken.discard(os.path.realpath(link.path))  # Another link to it is reported too.
        self._failed[link.relative] = reason

    def _list(self, folder: _Entry) -> None:
        with os.scandir(folder.path) as found:
            # Of two names that are the same in NFC, the one that is stored as it is wins.
            children = sorted(
                found, key=lambda child: (_stored(child.name) != child.name, child.name)
            )
        if folder.relative and any(child.name in _ENVIRONMENT_SIGNS for child in children):
            return
        prefix = folder.relative and folder.relative + "/"
        ignores = folder.ignores.with_file(folder.path / ".gitignore", prefix)
        names: set[str] = set()
        for child in children:
            entry = _Entry(Path(child.path), prefix + _stored(child.name), ignores)
            if child.name.startswith((".", "~$")) or not self._wants(entry):
                continue
            if storable(child.name) != child.name:
                self._failed[entry.relative] = "Its name is not valid UTF-8. Rename it."
            elif entry.relative in names:
                self._failed[entry.relative] = (
                    "Two names here differ only in how their accents are encoded, and one was "
                    "not read. Rename it."
                )
            elif child.is_symlink():
                self._pending.append(entry)  # Links go last, so a file keeps its own name.
            else:
                self._pending.appendleft(entry)
            names.add(entry.relative)

    def _wants(self, entry: _Entry) -> bool:
        is_folder = os.path.isdir(entry.path)
        name = entry.relative + "/" * is_folder
        if self._exclude.match(name) or entry.ignores.match(name):
            return False
        if is_folder:
            return entry.path.name not in _TOOL_FOLDERS
        is_document = format_of(name) or conversion_advice(name)
        if not is_document and not os.path.exists(entry.path):
            return True  # A broken link, which may have led to a folder.
        if self._include and not self._include.match(name):
            return False
        if is_document or self._include.names_file(name):
            return True
        self._skipped.add(name)
        return False
