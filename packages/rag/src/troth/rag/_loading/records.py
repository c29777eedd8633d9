"""JSON and JSON Lines as `path: value` lines, with a blank line between records.

`json` checks the text, and then its tokens are walked. Parsed values would have lost their lines,
repeated keys, and the way that numbers were written.
"""

import json
import re
from dataclasses import dataclass

from troth.rag._document import LINE_END
from troth.rag._loading.parsed import Parsed, TextBuilder, Unreadable

MAX_DEPTH = 100
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}\n]|[^][{}\s,:"]+')
_CONTENT = re.compile(r"\S")
_LIST_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)


def read_records(text: str, *, is_stream: bool) -> Parsed:
    text = LINE_END.sub("\n", text)
    is_stream = _count_values(text) > 1 or (is_stream and not _LIST_OF_OBJECTS.match(text))
    walk, line = _Walk(is_stream=is_stream), 1
    for found in _TOKEN.finditer(text):
        if (token := found[0]) != "\n":
            walk.take(token, line)
        line += token.count("\n")
    return walk.out.finish()


def _count_values(text: str) -> int:
    count = end = 0
    try:
        while start := _CONTENT.search(text, end):
            count, end = count + 1, _DECODER.raw_decode(text, start.start())[1]
    except json.JSONDecodeError as error:
        raise Unreadable(
            f"It is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg}). "
            "Mend it there, or rename it to .txt to read it as it is."
        ) from error
    except RecursionError:
        raise _too_deep() from None
    return count


def _too_deep() -> Unreadable:
    return Unreadable(f"It is nested over the limit of {MAX_DEPTH} levels. Flatten it.")


@dataclass
class _Container:
    path: str
    is_object: bool
    is_record: bool
    holds_records: bool
    count: int = 0
    key: str | None = None


class _Walk:
    def __init__(self, *, is_stream: bool) -> None:
        self.out = TextBuilder("line")
        self._is_stream = is_stream
        self._open: list[_Container] = []
        self._gap = "\n"

    def take(self, token: str, line: int) -> None:
        value = _DECODER.decode(token) if token[0] == '"' else token
        if token in ("]", "}"):
            self._close(line)
        elif self._open and self._open[-1].is_object and self._open[-1].key is None:
            self._open[-1].key = " ".join(value.split())
        elif token in ("[", "{"):
            self._start(is_object=token == "{")
        else:
            self._write(self._next_path(), value, line)

    def _start(self, *, is_object: bool) -> None:
        """A record is a value of a stream, or an item of an outermost list."""
        if len(self._open) >= MAX_DEPTH:
            raise _too_deep()
        if self._open:
            parent = self._open[-1]
            is_item = parent.holds_records and not parent.is_object
            # An object of objects is a table too, by id.
            is_record = is_item or (parent.holds_records and is_object and len(self._open) == 1)
            holds_records = parent.holds_records and not is_item
        else:
            is_record, holds_records = True, not self._is_stream
        self._open.append(_Container(self._next_path(), is_object, is_record, holds_records))
        if is_record:
            self._gap = "\n\n"

    def _close(self, line: int) -> None:
        closed = self._open.pop()
        if closed.path and not closed.count:
            self._write(closed.path, "{}" if closed.is_object else "[]", line)
        if closed.is_record:
            self._gap = "\n\n"

    def _next_path(self) -> str:
        if not self._open:
            self._gap = "\n\n"
            return ""
        parent = self._open[-1]
        key, parent.key, parent.count = parent.key, None, parent.count + 1
        if key is not None:
            return f"{parent.path}.{key}" if parent.path else key
        # With no index at the top, a list reads like the same records in JSON Lines.
        return parent.path and f"{parent.path}[{parent.count - 1}]"

    def _write(self, path: str, value: str, line: int) -> None:
        lines = LINE_END.split(value.replace("\0", ""))
        # A blank line in a value would read as the record's end.
        text = "\n".join(part.rstrip() for part in lines if part.strip())
        if entry := f"{path}: {text}".rstrip() if path else text:
            self.out.add(entry, line, gap=self._gap)
            self._gap = "\n"
