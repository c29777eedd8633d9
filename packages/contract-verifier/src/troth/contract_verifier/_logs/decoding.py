"""From a file's bytes to JSON data: one document, or one for each line."""

import codecs
import json
from dataclasses import dataclass

import msgspec

from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._tools.data import decoded

MAX_BYTES = 256 * 1024 * 1024
MAX_DEPTH = 100
_MAX_BROKEN_LINES = 1000
_NESTS = (dict, list)


class NotALog(VerifierError):
    """The data is valid JSON, but in no known format of log."""


@dataclass(frozen=True, slots=True)
class Broken:
    """A line that is not JSON. `what` completes "Line 3 …"."""

    what: str


@dataclass(frozen=True, slots=True)
class Lines:
    """The lines of a JSONL file, each with its number."""

    rows: list[tuple[int, object]]


def decode(data: bytes, source: str) -> object:
    """The file's one document, or its `Lines`."""
    if len(data) > MAX_BYTES:
        raise VerifierError(
            f"{source} is {len(data) / 2**20:,.0f} MiB, and a log may be {MAX_BYTES // 2**20} MiB "
            "at most. Put each run in a file of its own."
        )
    data = as_utf8(data)
    if not data or data.isspace():
        raise VerifierError(f"{source} is empty. Give the log that the agent wrote.")
    try:
        return _document_or_lines(data, source)
    except RecursionError:
        raise too_deep(source) from None


def too_deep(source: str) -> VerifierError:
    return VerifierError(
        f"{source} has data nested more than {MAX_DEPTH} levels deep, which no agent writes. "
        "Check that it is the right file."
    )


def is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nests = {id(item): item for item in level if isinstance(item, _NESTS)}
        if not nests:
            return False
        level = [
            item
            for nest in nests.values()
            for item in (nest.values() if isinstance(nest, dict) else nest)
        ]
    return True


def as_utf8(data: bytes) -> bytes:
    encoding = json.detect_encoding(data)
    if not encoding.startswith("utf-8"):
        data = data.decode(encoding, errors="replace").encode()
    return data.removeprefix(codecs.BOM_UTF8)


def _document_or_lines(data: bytes, source: str) -> object:
    try:
        return msgspec.json.decode(data)
    except (ValueError, msgspec.MsgspecError):
        pass
    # `[` or `{` alone on a line opens a document. Lines of it may still be JSON by themselves.
    first = data[:200].lstrip().splitlines()[:1]
    is_document = first in ([b"["], [b"{"]) or data[:200].lstrip().startswith(b"[{")
    if not is_document and (lines := _lines(data)):
        return lines
    try:
        return decoded(data)
    except ValueError as error:
        if is_document and (lines := _lines(data)) and not isinstance(lines.rows[0][1], Broken):
            return lines
        raise _not_json(source, error) from None


def _lines(data: bytes) -> Lines | None:
    """None unless at least half of two or more lines are objects or lists."""
    rows: list[tuple[int, object]] = []
    broken = 0
    for number, line in enumerate(data.splitlines(), 1):
        if not (line := line.removeprefix(codecs.BOM_UTF8).strip()):
            continue
        try:
            value = decoded(line) if line[0] in b"{[" else None
        except ValueError:
            value = None
        if value is None:
            broken += 1
            if broken > _MAX_BROKEN_LINES and broken * 2 > len(rows):
                return None
            is_cut = line.startswith(b"{") and not line.endswith(b"}")
            value = Broken("is cut short" if is_cut else "is not valid JSON")
        rows.append((number, value))
    return Lines(rows) if len(rows) > 1 and broken * 2 <= len(rows) else None


def _not_json(source: str, error: ValueError) -> VerifierError:
    if not isinstance(error, json.JSONDecodeError):
        return VerifierError(f"{source} is not valid JSON ({error}). Export the log again.")
    if not error.doc[:1000].lstrip().startswith(("{", "[")):
        return VerifierError(
            f"{source} is not JSON or JSONL. Give the log as the agent wrote it, unpacked."
        )
    if (
        error.msg.startswith("Unterminated")
        or not error.doc.rstrip().endswith(("}", "]"))
        or (error.pos >= len(error.doc.rstrip()))
    ):
        return VerifierError(
            f"{source} is cut short: its JSON stops unfinished at line {error.lineno}. "
            "Wait for the run to end, or export the log again."
        )
    return VerifierError(
        f"{source} is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg}). "
        "Mend that place, or export the log again."
    )
