"""Any value as JSON or text for the guards, and a changed text as a value again."""

from typing import Any

import msgspec


def as_json(value: Any) -> Any:
    def other(item: Any) -> Any:
        return item.model_dump(mode="json") if hasattr(item, "model_dump") else str(item)

    try:
        return msgspec.json.decode(msgspec.json.encode(value, enc_hook=other))
    except (TypeError, ValueError, OverflowError, RecursionError):
        return ascii(value)


def as_text(value: Any) -> str:
    plain = value if isinstance(value, str) and value.isascii() else as_json(value)
    return plain if isinstance(plain, str) else msgspec.json.encode(plain).decode()


def like(value: Any, text: str) -> Any:
    """A changed result, as JSON again if the function's own was no text."""
    if not isinstance(value, str) and text.startswith(("{", "[")):
        try:
            return msgspec.json.decode(text)
        except msgspec.DecodeError:
            pass
    return text


def is_kind(cls: object, *kinds: str) -> bool:
    """Whether a class derives from a `"package.Name"`, which then need not be imported."""
    return any(
        f"{base.__module__.partition('.')[0]}.{base.__name__}" in kinds
        for base in (cls.__mro__ if isinstance(cls, type) else ())
    )
