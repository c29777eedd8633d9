"""Takes values out of a log's entries. A value of the wrong type makes its entry a gap."""

from typing import Any

from troth.contract_verifier._tools.data import whole_number

Entry = dict[str, Any]
Row = tuple[str, object]  # How a person finds an entry, and the entry.

_TEXT_TYPES = (None, "text", "input_text", "output_text")


class Malformed(Exception):
    """An entry is not what its format says. The message completes "Line 3 …"."""


def _wrong(value: object, wanted: str) -> Malformed:
    names = {dict: "an object", list: "a list", str: "text", bool: "true or false"}
    return Malformed(f"has {names.get(type(value), 'a number')} where {wanted} belongs")


def entry(value: object) -> Entry:
    if isinstance(value, dict):
        return value
    if value is None:
        return {}
    raise _wrong(value, "an object")


def items(value: object) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    if value is None:
        return []
    raise _wrong(value, "a list")


def entries(value: object) -> list[Entry]:
    return [entry(item) for item in items(value)]


def string(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    raise _wrong(value, "text")


def key(value: object) -> str:
    """An id, which some formats write as a number."""
    if isinstance(value, str):
        return value
    return string(value) if (number := whole_number(value)) is None else str(number)


def blocks(content: object) -> list[Entry]:
    """A message's content, which is text or a list of blocks, as blocks."""
    if not content and content != 0:
        return []
    listed = [content] if isinstance(content, str | dict) else items(content)
    return [{"type": "text", "text": b} if isinstance(b, str) else entry(b) for b in listed]


def text(content: object) -> str:
    if isinstance(content, str):
        return content
    parts = (string(b.get("text")) for b in blocks(content) if b.get("type") in _TEXT_TYPES)
    return "\n".join(filter(None, parts))


def peek(value: object, *path: str) -> Any:
    """A nested value, or None. For detail that a log may leave out or shape in its own way."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def peek_text(value: object, *path: str) -> str:
    return found if isinstance(found := peek(value, *path), str) else ""


def numbered(noun: str, values: object) -> list[Row]:
    return [(f"{noun} {number}", value) for number, value in enumerate(items(values), 1)]


def brief(message: object) -> str:
    """The first line of an error, in brackets, to follow a few words on how a run ended."""
    line = message.strip().partition("\n")[0][:160] if isinstance(message, str) else ""
    return f" ({line})" if line else ""
