"""Cuts a response's bytes into events, wherever the network happened to split them."""

from typing import NamedTuple, Protocol

_BOM = b"\xef\xbb\xbf"


class Event(NamedTuple):
    """One message from the server.

    Attributes:
        name: A server-sent event's own name, if it has one.
        whole: It is the entire body, and no part of a stream.
        unterminated: The stream ended inside it, so it may be incomplete.
    """

    data: bytes
    name: str = ""
    whole: bool = False
    unterminated: bool = False


class Framing(Protocol):
    def feed(self, chunk: bytes) -> list[Event]:
        """The events that this chunk completes."""

    def end(self) -> list[Event]:
        """The events that the end of the body completes."""


class WholeBody:
    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def feed(self, chunk: bytes) -> list[Event]:
        self._chunks.append(chunk)
        return []

    def end(self) -> list[Event]:
        return [Event(b"".join(self._chunks).removeprefix(_BOM), whole=True)]


class JsonLines:
    def __init__(self) -> None:
        self._lines = _Lines()

    def feed(self, chunk: bytes) -> list[Event]:
        return [Event(line) for line in self._lines.feed(chunk) if line.strip()]

    def end(self) -> list[Event]:
        rest = self._lines.rest()
        return [Event(rest, unterminated=True)] if rest.strip() else []


class ServerSentEvents:
    """A body that opens like JSON or HTML is one event: some servers ignore `stream`.

    JSON that begins later, outside any field, is an event named `error`. Gemini fails that way.
    """

    def __init__(self) -> None:
        self._lines = _Lines()
        self._name = ""
        self._data: list[bytes] = []
        self._stray = False
        self._opening = b""
        self._instead: WholeBody | None = None

    def feed(self, chunk: bytes) -> list[Event]:
        if not self._opening:
            self._opening = chunk.lstrip(_BOM + b" \t\r\n")[:1]
            if self._opening in (b"{", b"[", b"<"):
                self._instead, chunk = WholeBody(), chunk.lstrip(_BOM)
        if self._instead is not None:
            return self._instead.feed(chunk)
        events = []
        for line in self._lines.feed(chunk):
            if line:
                self._read_field(line)
                continue
            if any(self._data):
                events.append(Event(b"\n".join(self._data), self._name))
            self._name, self._data, self._stray = "", [], False
        return events

    def end(self) -> list[Event]:
        if self._instead is not None:
            return self._instead.end()
        self._read_field(self._lines.rest())
        data = b"\n".join(self._data)
        return [Event(data, self._name, unterminated=True)] if data else []

    def _read_field(self, line: bytes) -> None:
        field, _, value = line.partition(b":")
        if field == b"data":
            self._data.append(value.removeprefix(b" "))
        elif self._stray or (line.startswith(b"{") and not self._data):
            self._name, self._stray = "error", True
            self._data.append(line)
        elif field == b"event":
            self._name = value.strip().decode(errors="replace")


class _Lines:
    """Splits bytes, since text would also split at U+2028, which is legal inside JSON."""

    def __init__(self) -> None:
        self._unfinished: list[bytes] = []
        self._after_cr = False
        self._at_start = True

    def feed(self, chunk: bytes) -> list[bytes]:
        if not chunk:
            return []
        if self._after_cr:
            chunk = chunk.removeprefix(b"\n")
        self._after_cr = chunk.endswith(b"\r")
        lines = chunk.splitlines()
        tail = lines.pop() if lines and not chunk.endswith((b"\r", b"\n")) else b""
        if lines:
            self._unfinished.append(lines[0])
            lines[0] = self.rest()
        self._unfinished.append(tail)
        return lines

    def rest(self) -> bytes:
        line = b"".join(self._unfinished)
        if self._at_start:
            line = line.removeprefix(_BOM)
        self._unfinished, self._at_start = [], False
        return line
