"""Finds paths, commands and file contents in the arguments and results of tool calls."""

import hashlib
import re
from collections.abc import Iterator

from troth.contract_verifier._tools.data import Fields
from troth.contract_verifier._tools.names import COMMAND_KEYS, NEW_KEYS, OLD_KEYS, PATH_KEYS

_LINE_NUMBER = re.compile(r"^ *\d+(?:\t|[:|] ?|$)", re.MULTILINE)


def command_of(arguments: object) -> str | None:
    return Fields(arguments).text(*COMMAND_KEYS)


def path_of(arguments: object) -> str | None:
    return Fields(arguments).text(*PATH_KEYS)


def replacement_of(arguments: object) -> tuple[str, str] | tuple[None, None]:
    """The old and the new passage of a search-and-replace edit."""
    given = Fields(arguments)
    old, new = given.text(*OLD_KEYS), given.text(*NEW_KEYS)
    return (old, new) if old and new is not None else (None, None)


def whole_text(payload: object, sha256: str | None) -> str | None:
    """A file's whole contents, if the payload holds them. Only the hash can say that it does."""
    if sha256 is None:
        return None
    for value in payload.values() if isinstance(payload, dict) else [payload]:
        if isinstance(value, str):
            for text, saved in _spellings(value):
                if hashlib.sha256(saved.encode(errors="replace")).hexdigest() == sha256:
                    return text
    return None


def _spellings(shown: str) -> Iterator[tuple[str, str]]:
    """Tools number lines, and hide a BOM, CRLF and the last newline."""
    yield shown, shown
    for body in dict.fromkeys([shown, _LINE_NUMBER.sub("", shown)]):
        for text in (body, body + "\n"):
            for saved in (text, text.replace("\n", "\r\n")):
                yield text, saved
                yield text, "\ufeff" + saved
