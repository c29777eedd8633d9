"""A response cache's keys and entries, and the memory that holds them by default."""

import contextlib
import hashlib
import threading
import zlib
from collections import OrderedDict
from typing import Any

import msgspec

from troth.core.errors import InvalidValue
from troth.core.models import ModelRequest, Reply, Usage
from troth.providers._wrappers.stored import plain_request, reply_codec

FORMAT = 1


class _Entry(msgspec.Struct, frozen=True):
    format: int
    stored_at: float
    crc32: int
    reply: msgspec.Raw


def key_of(fingerprint: str, request: ModelRequest) -> str:
    plain = plain_request(request, "ResponseCache")
    plain["options"] = _sorted(plain.get("options", {}))
    return hashlib.sha256(msgspec.json.encode([fingerprint, plain])).hexdigest()


def _sorted(value: Any, name: str = "") -> Any:
    """Options can hold a schema, and a model writes its `properties` in their order."""
    if isinstance(value, dict):
        if name == "properties":
            return {key: _sorted(item) for key, item in value.items()}
        return {key: _sorted(value[key], key) for key in sorted(value)}
    return [_sorted(item) for item in value] if isinstance(value, list) else value


def pack(reply: Reply, now: float) -> bytes:
    """The entry whose hit is this reply, free of charge. Raises `InvalidValue`."""
    free = msgspec.structs.replace(reply, usage=Usage(cost=0.0))
    raw = msgspec.json.encode(reply_codec().store(free, "The reply")[0])
    return msgspec.json.encode(_Entry(FORMAT, now, zlib.crc32(raw), msgspec.Raw(raw)))


def unpack(raw: bytes, stored_after: float = 0) -> Reply | None:
    """None for an entry that is too old, damaged or in another format."""
    with contextlib.suppress(ValueError, RecursionError, InvalidValue):
        entry = msgspec.json.decode(raw, type=_Entry)
        intact = entry.format == FORMAT and zlib.crc32(entry.reply) == entry.crc32
        if intact and entry.stored_at > stored_after:
            reply: Reply = reply_codec().load(msgspec.json.decode(entry.reply), "The reply")
            return reply
    return None


class RecentEntries:
    """The part of a `Store` that a cache uses, for one space. It keeps what was used last."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes, self._bytes = max_bytes, 0
        self._entries: OrderedDict[str, bytes] = OrderedDict()
        self._lock = threading.Lock()

    async def get(self, space: str, key: str) -> bytes | None:
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
            return self._entries.get(key)

    async def put(self, space: str, key: str, value: bytes, *, expires_at: float | None) -> None:
        with self._lock:
            self._bytes -= len(self._entries.pop(key, b""))
            if len(value) <= self._max_bytes:
                self._entries[key] = value
                self._bytes += len(value)
            while self._bytes > self._max_bytes:
                self._bytes -= len(self._entries.popitem(last=False)[1])

    async def clear(self, space: str) -> None:
        with self._lock:
            self._entries.clear()
            self._bytes = 0
