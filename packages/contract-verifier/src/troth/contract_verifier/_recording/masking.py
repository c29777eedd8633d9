"""Turns what a caller reports into JSON that is safe to store: masked, and of bounded size."""

import dataclasses
import enum
import itertools
import math
import os
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from troth.core.journal import masked_copy

MAX_TEXT = 1_000_000
MAX_ITEMS = 100_000
MAX_DEPTH = 50
_LEFT_OUT = "[… output truncated …]"
_COMMAND_KEYS = ("command", "cmd", "script")
# What a mask must not swallow, or the stored command would not be the one that ran.
_SHELL_SYNTAX = re.compile(r"(\$\([^)]{0,200}\)?|[()<>|`])")
_ASSIGNED_QUOTE = re.compile(r"""(\S{0,100}[=:] ?(?:'[^'\n]*+'|"[^"\n`(]*+"))""")


def storable(text: str) -> str:
    """JSON cannot hold half of a surrogate pair."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def masked_text(text: str) -> str:
    """Over the limit, the middle goes: a runner's report is at the end."""
    if len(text) > MAX_TEXT:
        head, tail = text[: MAX_TEXT // 5], text[-MAX_TEXT * 4 // 5 :]
        text = f"{head}\n{_LEFT_OUT}\n{tail}"
    return storable(masked_copy(text))


def masked_command(command: str) -> str:
    if len(command) > MAX_TEXT or masked_copy(command) == command:
        return masked_text(command)
    pieces = []
    for index, part in enumerate(_ASSIGNED_QUOTE.split(command)):
        pieces += [part] if index % 2 else _SHELL_SYNTAX.split(part)
    # The first pass is for secrets that run over several pieces, such as a private key.
    whole = "PRIVATE KEY-----" in command
    return masked_text(command) if whole else storable("".join(map(masked_copy, pieces)))


def masked_pair(old: str | None, new: str | None) -> tuple[str | None, str | None]:
    """Both texts of a change, or neither if storing them would hide what changed."""
    if any(text is not None and len(text) > MAX_TEXT for text in (old, new)):
        return None, None
    before, after = (text and masked_text(text) for text in (old, new))
    return (None, None) if before == after and old != new else (before, after)


def masked_data(value: object) -> Any:
    """Any value as JSON data. What JSON cannot hold is stored as its `repr`."""
    return _Converter().data(value, 0)


class _Converter:
    def __init__(self) -> None:
        self._items = 0

    def data(self, value: object, depth: int) -> Any:
        self._items += 1
        if depth > MAX_DEPTH or self._items > MAX_ITEMS:
            return _LEFT_OUT
        match value := _plainer(value):
            case None | bool():
                return value
            case int() | float():
                finite = abs(value) < 2**63 and math.isfinite(value)
                return (
                    value + 0 if finite else str(value) if isinstance(value, float) else _LEFT_OUT
                )
            case str():
                return masked_text(str.__str__(value))
            case Mapping():
                pairs = itertools.islice(value.items(), max(1, MAX_ITEMS - self._items))
                return {masked_text(str(k)): self._named(str(k), v, depth + 1) for k, v in pairs}
            case list() | tuple() | set() | frozenset():
                items = itertools.islice(value, max(1, MAX_ITEMS - self._items))
                return [self.data(item, depth + 1) for item in items]
        return masked_text(repr(value))

    def _named(self, name: str, value: object, depth: int) -> Any:
        if isinstance(value, str) and name in _COMMAND_KEYS:
            return masked_command(str.__str__(value))
        data = self.data(value, depth)
        hidden = masked_copy({name: ""})[name] if isinstance(data, str) else ""
        return hidden or data


def _plainer(value: Any) -> object:
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="replace")
    if isinstance(value, type):
        return value
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.asdict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value.model_dump() if hasattr(type(value), "model_dump") else value
