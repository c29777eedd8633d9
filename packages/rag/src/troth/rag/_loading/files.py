"""One file to one document."""

import os
import stat

from troth.core import stable
from troth.rag._document import Document
from troth.rag._errors import RagError, UnreadableFile
from troth.rag._loading.decoding import check_encoding, decode
from troth.rag._loading.formats import conversion_advice, format_of, suffix_of
from troth.rag._loading.html import read_html
from troth.rag._loading.markdown import read_markdown
from troth.rag._loading.parsed import Parsed, Unreadable, check_length
from troth.rag._loading.pdf import read_pdf
from troth.rag._loading.records import read_records
from troth.rag._loading.tables import read_table
from troth.rag._loading.word import read_word

LOADER_VERSION = 1  # Raise it when the same bytes give another document.
MAX_FILE_BYTES = 200_000_000


@stable
def load_file(
    path: str | os.PathLike[str], *, id: str | None = None, encoding: str | None = None
) -> Document:
    """Read a text, Markdown, HTML, PDF, Word, CSV or JSON file, as its suffix says.

    A file with another suffix is read as plain text.

    Args:
        id: The document's id and source. By default the path as given, with forward slashes.
        encoding: For a file that is not Unicode. By default it is detected.

    Raises:
        UnreadableFile: Its `reason` names the cause and the fix.
    """
    name = _name_of(path)
    return parse_bytes(
        read_bytes(path), name=name, id=name if id is None else id, encoding=encoding
    )


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """The whole of a regular file. Raises `UnreadableFile`."""
    try:
        _check(os.stat(path))  # Merely opening a device can have effects.
        with open(path, "rb", opener=_open_without_waiting) as file:
            _check(os.fstat(file.fileno()))
            return file.read()
    except Unreadable as error:
        raise UnreadableFile(_name_of(path), str(error)) from None
    except (OSError, ValueError) as error:
        raise UnreadableFile(_name_of(path), access_fault(error)) from error


def parse_bytes(data: bytes, *, name: str, id: str, encoding: str | None = None) -> Document:
    """The same bytes and suffix always give the same document. Raises `UnreadableFile`."""
    if advice := conversion_advice(name):
        raise UnreadableFile(name, advice)
    format = format_of(name) or "text"
    try:
        check_encoding(encoding)
        parsed = _parse(data, format, name, encoding) if data else Parsed("")
        metadata = {"format": format, **parsed.metadata}
        return Document(id, parsed.text, metadata, id, parsed.title, parsed.layout)
    except (Unreadable, RagError) as error:
        raise UnreadableFile(name, str(error)) from error
    except Exception as error:  # A parser's own fault must not stop a folder.
        reason = f"The {format} reader failed ({error!r:.200}). Export it again, or exclude it."
        raise UnreadableFile(name, reason) from error


def access_fault(error: OSError | ValueError) -> str:
    match error:
        case FileNotFoundError() | NotADirectoryError():
            return "There is no such file. Check the path."
        case PermissionError():
            return "Permission to read it was denied. Grant it, or close the program that has it."
        case OSError():
            return f"It could not be read: {error.strerror}. Check the path and the disk."
    return f"This is not a usable path: {error}. Check it."


def _parse(data: bytes, format: str, name: str, encoding: str | None) -> Parsed:
    if format == "pdf":
        return read_pdf(data)
    if format == "word":
        return read_word(data)
    text = decode(data, encoding)
    if format == "html":  # Most of a long page may be scripts and pictures.
        return read_html(text)
    check_length(len(text))
    match format:
        case "markdown":
            return read_markdown(text)
        case "csv":
            return read_table(text, is_tabbed=suffix_of(name) != ".csv")
        case "json":
            return read_records(text, is_stream=suffix_of(name) != ".json")
    return Parsed(text)


def _name_of(path: str | os.PathLike[str]) -> str:
    return os.fsdecode(path).replace(os.sep, "/")


def _open_without_waiting(path: str, flags: int) -> int:
    """The file may have become a pipe since it was checked."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _check(status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise Unreadable("It is a folder. Read it with `load_folder`.")
    if not stat.S_ISREG(status.st_mode):
        raise Unreadable("It is a pipe, a socket or a device. Save its contents to a file.")
    if status.st_size > MAX_FILE_BYTES:
        raise Unreadable(
            f"It has {status.st_size:,} bytes, and the limit is {MAX_FILE_BYTES:,}. "
            "Split it into several files."
        )
