"""Values to JSON by their run-time type: for identity, for display and for models."""

import math
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import msgspec

from troth.core._stability import beta
from troth.core._values.fields import field_names, is_pydantic
from troth.core.errors import InvalidValue

ENCODING_ERRORS = (TypeError, ValueError, OverflowError, RecursionError, msgspec.EncodeError)


def _encode_other(value: Any) -> Any:
    if is_pydantic(type(value)):
        return value.model_dump(mode="json", by_alias=True, round_trip=True)
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    for base in (str, int, float):
        if isinstance(value, base):
            return base(value)
    raise TypeError(f"a {type(value).__name__} has no JSON form")


encode = msgspec.json.Encoder(enc_hook=_encode_other).encode
decode = msgspec.json.Decoder().decode
_encode_sorted = msgspec.json.Encoder(enc_hook=_encode_other, order="deterministic").encode


def canonical(value: object) -> bytes:
    """JSON that is the same in every process for equal values. Raises `InvalidValue`."""
    try:
        try:
            return _encode_sorted(value)
        except TypeError:
            return _encode_sorted(_sortable(value))
    except ENCODING_ERRORS as error:
        raise InvalidValue(why_not_encoded(error)) from error


def _sortable(value: Any) -> Any:
    """Rewrite what msgspec cannot order: keys that are not strings, and mixed sets."""
    if isinstance(value, Mapping):
        return {
            key if isinstance(key, str) else canonical(key).decode(): _sortable(item)
            for key, item in value.items()
        }
    if isinstance(value, set | frozenset):
        return sorted(map(_sortable, value), key=_encode_sorted)
    if isinstance(value, list | tuple):
        return [_sortable(item) for item in value]
    if names := field_names(type(value)):
        return {name: _sortable(getattr(value, name)) for name in names}
    return value


def why_not_encoded(error: BaseException) -> str:
    if isinstance(error, UnicodeEncodeError):
        return "it holds a string with a lone surrogate, which is not valid Unicode"
    if isinstance(error, RecursionError):
        return "it contains itself or is nested too deeply"
    if "integer string conversion" in str(error):
        return "it holds an integer of more than 4,300 digits"
    if "coroutine" in str(error) or "a Pending " in str(error):
        return "it holds a coroutine, so an `await` is missing"
    return str(error)


def valid_unicode(text: str) -> str:
    """Spell out lone surrogates, which file names and cut-off model output can hold."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


@beta
def displayable(value: Any, depth: int = 0) -> Any:
    """The nearest JSON to any value. It never fails, and may lose types on the way."""
    if value is None or type(value) is bool or (type(value) is int and value.bit_length() < 9000):
        return value
    if type(value) is float:
        return value if math.isfinite(value) else str(value)
    if type(value) is str:
        return valid_unicode(value)
    if depth > 50:
        return "…"
    if isinstance(value, (dict, Mapping)):
        shown = {}
        for key, item in value.items():
            name = valid_unicode(key) if type(key) is str else str(displayable(key))
            shown[name] = displayable(item, depth + 1)
        return shown
    if isinstance(value, (list, tuple)):
        return [displayable(item, depth + 1) for item in value]
    try:
        return decode(canonical(value))
    except InvalidValue:
        return "<a very large integer>" if type(value) is int else valid_unicode(str(value))


def as_text(value: Any) -> str:
    """Text as it is, and any other value as JSON for a model to read."""
    return value if isinstance(value, str) else encode(displayable(value)).decode()
