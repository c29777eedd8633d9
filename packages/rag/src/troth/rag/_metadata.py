"""Checks names and metadata, so that every store can hold them unchanged."""

import datetime
import math
import numbers
import os
import re
from collections.abc import Mapping

from troth.rag._errors import RagError

Scalar = str | int | float | bool
Metadata = Mapping[str, Scalar | list[Scalar]]

MAX_NAME_BYTES = 2_000  # Postgres cannot index a longer key.
# Postgres holds no NUL, and UTF-8 no half of a surrogate pair.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    """The text at the same length, so that offsets into it still hold."""
    if text.isascii() and "\0" not in text:
        return text
    return _UNSTORABLE.sub("\ufffd", text)


def checked_name(what: str, name: object) -> str:
    if not isinstance(name, str) or not name.strip():
        raise RagError(f"{what} must be a string that is not blank; got {name!r:.80}.")
    if storable(name) != name:
        raise RagError(f"{what}, {name!r:.80}, has a NUL or a lone surrogate. Take it out.")
    if len(name.encode()) > MAX_NAME_BYTES:
        raise RagError(f"{what}, {name!r:.80}…, is over {MAX_NAME_BYTES:,} bytes. Shorten it.")
    return name


def checked_metadata(owner: str, given: object) -> Metadata:
    """A copy in which dates are ISO strings, and keys whose value is None are left out."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise RagError(f"{owner} has a {type(given).__name__} as its metadata. Give a dict.")
    checked: dict[str, Scalar | list[Scalar]] = {}
    for key, value in given.items():
        if checked_name(f"{owner}: a metadata key", key).startswith("$"):
            raise RagError(f"{owner}: the key {key!r} starts with $, as operators do. Rename it.")
        what = f"{owner}: metadata[{key!r}]"
        if isinstance(value, list | tuple):
            checked[key] = [checked_scalar(f"{what}[{n}]", one) for n, one in enumerate(value)]
        elif value is not None:
            checked[key] = checked_scalar(what, value)
    return checked


def checked_scalar(what: str, value: object) -> Scalar:
    match value:
        case str():
            return storable(str.__str__(value))  # An enum's own `__str__` gives its name.
        case bool():
            return value
        case numbers.Integral() if abs(int(value)) < 2**63:
            return int(value)
        case numbers.Integral():
            raise RagError(f"{what} does not fit in 64 bits. Give it as a string.")
        case numbers.Real() if math.isfinite(value):
            return float(value)
        case numbers.Real():
            raise RagError(f"{what} is {value}. Give a finite number, or leave it out.")
        case datetime.date():
            return value.isoformat()
        case os.PathLike():
            return storable(os.fsdecode(value))
    raise RagError(
        f"{what} is a {type(value).__name__}. Give a string, a number, a boolean or a date."
    )
