"""A file to plain data, within limits, and with the line of every value."""

import codecs
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from troth.serve._errors import SpecError
from troth.serve._specs.format.source import Route, Source

MOST_BYTES = 1_000_000
DEEPEST = 32
MOST_VALUES = 20_000
_TOO_DEEP = f"This is nested more than {DEEPEST} deep. Flatten it."
_WORDS = {
    spelling: value
    for word, value in {"": None, "~": None, "null": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}
_WHOLE = re.compile(r"[-+]?[0-9]{1,300}")
_OTHER_BASE = re.compile(r"0x[0-9a-fA-F]{1,64}|0o[0-7]{1,64}")
_FRACTION = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NO_BREAK_SPACE = re.compile("(^ *|[:-])\xa0")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]")


def read_text(path: Path) -> str:
    """UTF-8, or UTF-16 with its mark."""
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise SpecError(f"Cannot read {path}: {error.strerror}.") from None
    _check_size(path, len(data))
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SpecError(f"{path}:{line}: This is not UTF-8. Save the file as UTF-8.") from None


def parse(path: Path, text: str) -> Source:
    """Only what YAML 1.2 calls a number or a truth is one: `no` and dates stay text."""
    import yaml

    _check_size(path, len(text))
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    source = Source(path, text)
    if odd := _CONTROL.search(text):
        raise source.fault_at(
            text.count("\n", 0, odd.start()) + 1,
            f"U+{ord(odd[0]):04X} is no character of text. Remove it, and save the file as UTF-8.",
        )
    events = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    try:
        root = _Tree(source, events).only_document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_fault(source, error) from None
    source.data = _flattened(root, (), root.line, source)
    return source


def scalar(text: str) -> Any:
    """What unquoted text stands for."""
    if text in _WORDS:
        return _WORDS[text]
    if _WHOLE.fullmatch(text):
        return int(text)
    if _OTHER_BASE.fullmatch(text):
        return int(text, 0)
    return float(text) if _FRACTION.fullmatch(text) and math.isfinite(float(text)) else text


def _check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise SpecError(f"{path} is over {MOST_BYTES:,} bytes, the most for a spec.")


def _syntax_fault(source: Source, error: Any) -> SpecError:
    lines = source.text.split("\n")
    problem, context = error.problem_mark, error.context_mark or error.problem_mark
    # An unclosed quote or bracket is noticed only further down.
    is_unclosed = re.search("quoted|flow|simple key", error.context or "")
    index = min((context if is_unclosed else problem).line, len(lines) - 1)
    if "nesting depth" in (error.problem or ""):  # The scanner reads ahead of the tree.
        return source.fault_at(index + 1, _TOO_DEEP)
    cause = ", ".join(filter(None, [error.context, error.problem]))
    advice = _advice(lines[index], lines[max(index - 1, 0)], error.context or "")
    return source.fault_at(index + 1, f"{advice} This is not valid YAML ({cause}).")


def _advice(line: str, before: str, context: str) -> str:
    if re.match(r" *\t", line):
        return "This line is indented with a tab. Use spaces."
    if line.startswith("```"):
        return "This line is a Markdown fence. Remove it, and the closing one."
    if _NO_BREAK_SPACE.search(line) or _NO_BREAK_SPACE.search(before):
        return "A no-break space, here or a line up, stands for a space. Type that again."
    if "${" in line and "flow" in context:
        return 'Inside brackets or braces, a variable needs quotes, as in "${NAME}".'
    return "Check the indent and the brackets. Text with ': ' or a leading symbol needs quotes."


@dataclass(frozen=True, slots=True)
class _Node:
    """A mapping's `value` holds each key's line and node. `size` counts through aliases."""

    value: Any
    line: int
    size: int = 1
    written: str | None = None


class _Tree:
    """Builds from the parser's events, so that a limit is met before the whole file is read."""

    def __init__(self, source: Source, events: Iterator[Any]) -> None:
        self._source, self._events = source, events
        self._anchors: dict[str, _Node] = {}
        self._size = 0

    def only_document(self) -> _Node:
        found = _Node(None, 1)
        for event in self._events:
            if type(event).__name__ != "DocumentStartEvent":
                continue
            if (node := self._node(next(self._events), 0)).value is None:
                continue
            if found.value is not None:
                raise self._fault(event, "A second document begins here. A file holds one spec.")
            found = node
        return found

    def _node(self, event: Any, depth: int) -> _Node:
        kind, before = type(event).__name__, self._size
        if kind == "AliasEvent":
            if (node := self._anchors.get(event.anchor)) is None:
                raise self._fault(event, f"*{event.anchor} names no anchor. Put text in quotes.")
            self._count(event, node.size)
            return node
        if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            raise self._fault(event, "A tag has no meaning here. Put text with a ! in quotes.")
        if depth > DEEPEST:
            raise self._fault(event, _TOO_DEEP)
        written = event.value if kind == "ScalarEvent" else None
        self._count(event, 1 + len(written or "") // 1000)
        if written is not None:
            if "\0" in written:
                raise self._fault(event, "Text cannot hold a NUL. For a backslash, write two.")
            value = written if event.style or event.tag else scalar(written)
        elif kind == "SequenceStartEvent":
            value = [self._node(item, depth + 1) for item in self._until_end()]
        else:
            value = self._mapping(depth + 1)
        node = _Node(value, event.start_mark.line + 1, self._size - before, written)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _mapping(self, depth: int) -> dict[str, tuple[int, _Node]]:
        merged: dict[str, tuple[int, _Node]] = {}
        own: dict[str, tuple[int, _Node]] = {}
        for key in self._until_end():
            if type(key).__name__ != "ScalarEvent":
                raise self._fault(key, "A key must be plain text. Put text with braces in quotes.")
            if key.value in own:
                first = own[key.value][0]
                raise self._fault(key, f"{key.value!r} is set on line {first} too. Keep one.")
            node = self._node(next(self._events), depth)
            bases = node.value if isinstance(node.value, list) else [node]
            if key.value == "<<" and all(isinstance(base.value, dict) for base in bases):
                for base in bases:
                    merged = base.value | merged
            else:
                own[key.value] = key.start_mark.line + 1, node
        return merged | own

    def _until_end(self) -> Iterator[Any]:
        while not type(event := next(self._events)).__name__.endswith("EndEvent"):
            yield event

    def _count(self, event: Any, values: int) -> None:
        self._size += values
        if self._size > MOST_VALUES:
            raise self._fault(
                event, f"The spec has over {MOST_VALUES:,} values, counting those of its aliases."
            )

    def _fault(self, event: Any, message: str) -> SpecError:
        return self._source.fault_at(event.start_mark.line + 1, message)


def _flattened(node: _Node, route: Route, line: int, source: Source) -> Any:
    if len(route) > DEEPEST:  # Through aliases.
        raise source.fault_at(line, _TOO_DEEP)
    source.lines[route] = line
    if isinstance(node.value, list):
        return [_flattened(n, (*route, i), n.line, source) for i, n in enumerate(node.value)]
    if isinstance(node.value, dict):
        return {k: _flattened(n, (*route, k), at, source) for k, (at, n) in node.value.items()}
    source.written[route] = node.written or ""
    return node.value
