"""Masks secrets on their way out of a journal. The journal itself must stay whole to replay."""

import contextlib
import functools
import json
import re
from typing import Any

from troth.core._journal.secret_patterns import MASK, is_secret_name, masked_by_pattern
from troth.core._stability import stable
from troth.core._values.plain import valid_unicode

_ESCAPE = re.compile(r"(\\[nrt])")
_PARTING = "\n\ufdd0\n"  # A noncharacter, on a line of its own.
_HEADER_OR_FLAG = re.compile(r"(?i)authorization|cookie|(?:--|x-|set-|proxy-|api-)[\w-]+")
_JSON_TYPES = ("string", "integer", "number", "boolean", "array", "object")
_LONGEST_NAME = 100


@stable
def masked_copy(value: Any, *, by_shape: bool = False) -> Any:
    """A copy of text or JSON with well-known kinds of secret replaced by `[masked]`.

    It knows common key formats, URL passwords, and values under names such as `password`.
    A secret that looks like ordinary text gets through.

    >>> masked_copy({"api_key": "abc", "note": "see postgresql://bob:hunter2@db/app"})
    {'api_key': '[masked]', 'note': 'see postgresql://bob:[masked]@db/app'}

    Args:
        by_shape: Also hide a number, list or object under a secret's name, the value of a header
            pair, a flag or a `name` and `value` record, and all these in a text that is JSON. It
            is for what people read: it hides harmless data too, which would mislead a program.
    """
    if isinstance(value, str):
        return _masked_text(value) if by_shape else _past_escapes(value)
    value = _masked_by_name(value) if by_shape else value
    if isinstance(value, dict):
        return {
            name: MASK
            if isinstance(item, str) and is_secret_name(str(name))
            else masked_copy(item, by_shape=by_shape)
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [masked_copy(item, by_shape=by_shape) for item in value]
    return value


def _masked_text(text: str) -> str:
    """A model is told a tool's result as JSON text, which must hide all that the result does."""
    plain = _past_escapes(text)
    if not text.lstrip().startswith(("{", "[", '"')):
        return plain
    try:
        masked = masked_copy(value := json.loads(text), by_shape=True)
    except (ValueError, RecursionError):
        return plain
    with contextlib.suppress(ValueError):
        if masked == value or masked == json.loads(plain):  # Then the text keeps its layout.
            return plain
    rewritten = json.dumps(masked, ensure_ascii=False, separators=(",", ":"))
    return _past_escapes(valid_unicode(rewritten))


def _past_escapes(text: str) -> str:
    masked = masked_by_pattern(text)
    # After the `n` of an escaped line break, a key does not seem to start a word.
    parted, escapes = _ESCAPE.subn(rf"\1{_PARTING}", masked)
    return masked_by_pattern(parted).replace(_PARTING, "") if escapes else masked


def _masked_by_name(value: Any) -> Any:
    """One level of a value, with whatever a secret's name stands over or before replaced."""
    if isinstance(value, dict):
        labels = (value.get(name) for name in ("name", "Name", "key", "Key"))
        named = ("value", "Value") if any(map(_names_a_secret, labels)) else ()
        return {
            name: _hidden(item, str(name)) if name in named or _names_a_secret(name) else item
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [
            _hidden(item, before) if _announces_a_secret(before) else item
            for before, item in zip(("", *value), value, strict=False)
        ]
    return value


def _hidden(value: Any, name: str) -> Any:
    match value:
        case None | bool():
            return value
        case int() | float() if name.lower().endswith("token"):  # A count, or a price per token.
            return value
        case {"type": kind} if (
            kind in _JSON_TYPES and "value" not in value
        ):  # A parameter's schema.
            return value
        case {"anyOf": _} | {"$ref": _}:
            return value
    return MASK


def _announces_a_secret(item: Any) -> bool:
    """Only a header or a flag does, as a list of field names can have `password` in it too."""
    is_short = isinstance(item, str) and len(item) < _LONGEST_NAME
    return is_short and bool(_HEADER_OR_FLAG.fullmatch(item)) and _names_a_secret(item)


def _names_a_secret(name: Any) -> bool:
    return isinstance(name, str) and _ends_as_a_secrets_name(name[-_LONGEST_NAME:])


@functools.lru_cache(maxsize=4096)
def _ends_as_a_secrets_name(name: str) -> bool:
    if name.isupper() and masked_by_pattern(f"{name}=x1y2z3").endswith(
        f"={MASK}"
    ):  # As in `DB_PASS`.
        return True
    return name == "secrets" or is_secret_name(name)
