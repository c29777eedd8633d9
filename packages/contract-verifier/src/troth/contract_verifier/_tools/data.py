"""Reads the loose JSON that tools take and give."""

import json
import re
import warnings
from functools import lru_cache
from typing import Any

import msgspec

from troth.contract_verifier._paths import resolve

_MAX_LITERAL = 200_000  # Python's own parser is slow, and greedy for memory.
_MAX_WRAPPERS = 4
_DRIVE = re.compile(r"([A-Za-z]):[\\/]")
_BLOCK_TYPES = ("text", "input_text", "output_text")
_MCP_KEYS = {"content", "isError", "is_error", "structuredContent", "meta", "_meta"}


@lru_cache(maxsize=4096)
def squashed(name: str) -> str:
    """One spelling for `file_path`, `filePath` and `File-Path`."""
    return name.lower().replace("_", "").replace("-", "").replace(" ", "")


class Fields:
    """An object's fields, by squashed name. Anything but an object has none."""

    __slots__ = ("values",)

    def __init__(self, data: object) -> None:
        items = data.items() if isinstance(data, dict) else ()
        self.values: dict[str, Any] = {
            squashed(key): value
            for key, value in items
            if isinstance(key, str) and value is not None
        }

    def get(self, *names: str) -> Any:
        for name in names:
            if name in self.values:
                return self.values[name]
        return None

    def text(self, *names: str) -> str | None:
        for name in names:
            if isinstance(value := self.values.get(name), str):
                return value
        return None

    def texts(self, *names: str) -> list[str]:
        """The first field that holds text or a list of texts."""
        for name in names:
            if not (value := self.values.get(name)):
                continue
            if isinstance(value, str):
                return [value]
            items = value if isinstance(value, list | tuple) else ()
            if found := [item for item in items if isinstance(item, str) and item]:
                return found
        return []

    def number(self, *names: str) -> int | None:
        for name in names:
            if (value := whole_number(self.values.get(name))) is not None:
                return value
        return None

    def flag(self, *names: str) -> bool:
        if self.values.keys().isdisjoint(names):
            return False
        return any(self.values.get(name) in (True, "true", "True") for name in names)


def objects_in(data: object) -> list[Fields]:
    """Every object at any depth, outermost first."""
    return [Fields(value) for value in _values_in(data) if isinstance(value, dict)]


def texts_in(data: object) -> list[str]:
    return [value for value in _values_in(data) if isinstance(value, str)]


def _values_in(data: object) -> list[object]:
    values, seen = [data], set()
    for value in values:
        if isinstance(value, dict | list | tuple) and id(value) not in seen:
            seen.add(id(value))
            values += value.values() if isinstance(value, dict) else value
    return values


def whole_number(value: object) -> int | None:
    if isinstance(value, str) and len(value) < 12 and value.removeprefix("-").isdecimal():
        return int(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if type(value) is int else None


def decoded(text: bytes | str) -> object:
    """JSON as programs really write it: with NaN, half a surrogate pair or a stray byte.

    Raises:
        ValueError: It is not JSON.
    """
    try:
        return msgspec.json.decode(text)
    except (ValueError, msgspec.MsgspecError):
        text = text.decode(errors="replace") if isinstance(text, bytes) else text
    data = json.loads(text, strict=False)
    if "\\ud" in text or "\\uD" in text:  # Half a pair cannot be printed or stored.
        return json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))
    return data


def parsed(value: object) -> object:
    """The object or list that text spells, as JSON or as Python prints it. Else `value` itself."""
    if not isinstance(value, str):
        return value
    if value[:20].lstrip()[:1] not in ("{", "[") or value[-20:].rstrip()[-1:] not in ("}", "]"):
        return value
    try:
        return decoded(value)
    except (ValueError, RecursionError):
        return _literal(value) if value.startswith(("{'", "[{'")) else value


def _literal(text: str) -> object:
    import ast

    if len(text) > _MAX_LITERAL:
        return text
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def unwrapped(result: object) -> object:
    """A result without the wrappers of its protocol: content blocks, MCP's and ADK's."""
    for _ in range(0 if isinstance(result, str) else _MAX_WRAPPERS):
        if isinstance(result, dict) and len(result) == 1 and "result" in result:
            result = result["result"]
        elif isinstance(result, dict) and _is_mcp_success(result):
            result = result["content"]
        elif isinstance(result, list) and (texts := _block_texts(result)):
            return "\n".join(texts)
        else:
            break
    return result


def _is_mcp_success(result: dict[Any, Any]) -> bool:
    fits = isinstance(result.get("content"), list) and result.keys() <= _MCP_KEYS
    return fits and not (result.get("isError") or result.get("is_error"))


def _block_texts(blocks: list[Any]) -> list[str]:
    return [
        block["text"]
        for block in blocks
        if isinstance(block, dict)
        and block.get("type") in _BLOCK_TYPES
        and isinstance(block.get("text"), str)
    ]


def posix(path: str) -> str:
    """A Windows path as Git Bash spells it, so that tools and commands name a file alike."""
    path = path.removeprefix("file://")
    if drive := _DRIVE.match(path):
        return f"/{drive[1].lower()}/" + path[3:].replace("\\", "/")
    return path if "/" in path else path.replace("\\", "/")


@lru_cache(maxsize=1024)
def located(path: str, cwd: str | None) -> str:
    return resolve(posix(path), posix(cwd or ""))
