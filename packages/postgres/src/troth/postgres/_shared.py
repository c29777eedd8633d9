"""The values that runs share."""

import asyncio
import contextvars
import math
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from hashlib import blake2b

from troth.core.stores import StoredValue
from troth.postgres._changes import Change
from troth.postgres._readers import Readers
from troth.postgres._writer import Writer

_IS_LIVE = "(expires_at IS NULL OR expires_at > extract(epoch FROM now())::float8)"
_PAGE = 200


@dataclass(slots=True)
class _Update:
    change: Callable[[bytes | None], bytes | None]
    expires_at: float | None
    done: asyncio.Future[None]
    error: Exception | None = None


class Shared:
    """Each write is synced: a journal that is mended after a crash counts on them."""

    def __init__(self, readers: Readers, writer: Writer) -> None:
        self._readers, self._writer = readers, writer
        self._waiting: dict[tuple[asyncio.AbstractEventLoop, str, str], list[_Update]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def put(
        self, space: str, key: str, value: bytes, expires_at: float | None, version: int | None
    ) -> bool:
        """With a `version`, only if the value still has it."""
        fields = {"type": "put", "sync": True, "id": _digest(space, key), "version": version}
        expiry = None if expires_at == math.inf else expires_at
        fields |= {"space_id": _digest(space), "expires_at": expiry}
        return await self._writer.make(Change(fields, (_raw(space), _raw(key), value))) is None

    async def update(
        self,
        space: str,
        key: str,
        change: Callable[[bytes | None], bytes | None],
        expires_at: float | None,
    ) -> None:
        """Updates that wait together are made as one, or each would undo the others' tries."""
        loop = asyncio.get_running_loop()
        if (waiting := self._waiting.get((loop, space, key))) is None:
            waiting = self._waiting[loop, space, key] = []
            task = loop.create_task(self._drain(space, key, waiting), context=contextvars.Context())
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        waiting.append(update := _Update(change, expires_at, loop.create_future()))
        await update.done

    async def get(self, space: str, key: str) -> tuple[bytes | None, int]:
        """The value and its version."""
        sql = f"SELECT CASE WHEN {_IS_LIVE} THEN value END, version FROM SCHEMA.shared"
        rows = await self._readers.rows(f"{sql} WHERE id = %s::uuid", _digest(space, key))
        return (rows[0][0], rows[0][1]) if rows else (None, 0)

    async def scan(self, space: str) -> list[bytes]:
        sql = f"SELECT value FROM SCHEMA.shared WHERE space_id = %s::uuid AND {_IS_LIVE}"
        return [
            row[0] for row in await self._readers.rows(f"{sql} ORDER BY number", _digest(space))
        ]

    async def values(self) -> AsyncIterator[StoredValue]:
        sql = f"""SELECT space_id::text, number, space, key, value, expires_at FROM SCHEMA.shared s
            WHERE (space_id, number) > (%s::uuid, %s) AND {_IS_LIVE}
            ORDER BY s.space_id, number LIMIT {_PAGE}"""
        last: tuple[object, ...] = ("0" * 32, 0)
        while rows := await self._readers.rows(sql, *last):
            last = rows[-1][:2]
            for _, _, space, key, value, expires_at in rows:
                yield StoredValue(_text(space), _text(key), value, expires_at)

    async def clear(self, space: str) -> None:
        await self._writer.make(Change({"type": "clear", "sync": True, "space_id": _digest(space)}))

    async def _drain(self, space: str, key: str, waiting: list[_Update]) -> None:
        try:
            while updates := [update for update in waiting if not update.done.done()]:
                waiting[:] = updates
                try:
                    if not await self._try(space, key, updates):
                        continue
                except Exception as error:  # noqa: BLE001 - handed to the callers that are waiting
                    for update in updates:
                        update.error = error
                for update in updates:
                    _finish(update)
        finally:
            del self._waiting[asyncio.get_running_loop(), space, key]
            for update in waiting:
                update.done.cancel()

    async def _try(self, space: str, key: str, updates: list[_Update]) -> bool:
        """Whether no other process has changed the value meanwhile."""
        value, version = await self.get(space, key)
        last = None
        for update in updates:
            try:
                update.error, new = None, update.change(value)
            except Exception as error:  # noqa: BLE001 - raised to its own caller
                update.error, new = error, None
            if new is not None:
                value, last = new, update
        if last is None or value is None:
            return True
        return await self.put(space, key, value, last.expires_at, version)


def _finish(update: _Update) -> None:
    if update.done.done():
        return
    if update.error is None:
        update.done.set_result(None)
    else:
        update.done.set_exception(update.error)


def _raw(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _text(raw: bytes) -> str:
    return raw.decode(errors="surrogatepass")


def _digest(*parts: str) -> str:
    """Part of the stored format. No UTF-8 text holds the byte between the parts."""
    return blake2b(b"\xff".join(map(_raw, parts)), digest_size=16).hexdigest()
