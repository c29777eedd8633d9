"""`ResponseCache`: a request that was answered before is not paid for again."""

import asyncio
import threading
from concurrent.futures import Future
from time import time

from troth.core import beta
from troth.core.diagnostics import check_count, log
from troth.core.errors import ModelError, UsageError
from troth.core.models import Model, ModelRequest, OnDelta, Reply
from troth.core.stores import Store, open_store
from troth.providers._checks import check_seconds
from troth.providers._wrappers.base import Relay, Wrapper, stream
from troth.providers._wrappers.cache_entries import RecentEntries, key_of, pack, unpack

_DEFAULT_MAX_BYTES = 32 * 1024 * 1024


class _Flight:
    """One caller's lookup and call, which callers with the same request wait for.

    With neither an entry nor an error, as when that caller was cancelled, they start over.
    """

    def __init__(self) -> None:
        self.entry: bytes | None = None
        self.error: ModelError | None = None
        self.loop = asyncio.get_running_loop()
        self.landed: Future[None] = Future()
        self.landed.set_running_or_notify_cancel()  # So that no waiter can cancel it.


@beta
class ResponseCache(Wrapper):
    """Answers a repeated request from a store. A hit streams, uses no tokens and costs 0.0.

    Errors, refusals and replies that a token limit cut off are not kept.

    Args:
        store: A `Store`, which you close, or a URL such as `sqlite:///cache.db`, which `aclose`
            closes. By default, replies are kept in memory.
        ttl: Seconds that a reply stays usable. By default, for ever.
        max_bytes: The size of the cache in memory, 32 MiB by default.
    """

    def __init__(
        self,
        model: Model,
        *,
        store: Store | str | None = None,
        ttl: float | None = None,
        max_bytes: int | None = None,
    ) -> None:
        super().__init__(model)
        check_seconds("ttl", ttl)
        self._store = _opened(store, max_bytes)
        self._url = store if isinstance(store, str) else None
        self._ttl = ttl
        self._space = f"replies:{self.name}"
        self._flights: dict[str, _Flight] = {}
        # Reentrant, since the collector can finalise an abandoned caller at any moment.
        self._lock = threading.RLock()

    def __repr__(self) -> str:
        # Not the URL, which may hold a password.
        where = "memory" if isinstance(self._store, RecentEntries) else type(self._store).__name__
        return f"ResponseCache({self._model!r}, store=<{where}>, ttl={self._ttl})"

    async def complete(self, request: ModelRequest, on_delta: OnDelta | None) -> Reply:
        key, own = key_of(self.fingerprint, request), _Flight()
        while (flight := self._join(key, own)) is not own:
            await asyncio.wrap_future(flight.landed)
            if flight.error is not None:
                raise flight.error
            if flight.entry is not None and (reply := unpack(flight.entry)) is not None:
                return self._hit(reply, on_delta)
        try:
            if (reply := await self._look_up(key, own)) is not None:
                return self._hit(reply, on_delta)
            return await self._miss(key, own, request, Relay(on_delta))
        finally:
            self._land(key, own)

    async def clear(self) -> None:
        """Forget every reply of the models with this name."""
        await self._store.clear(self._space)

    async def aclose(self) -> None:
        try:
            await self._model.aclose()
        finally:
            if self._url is not None and not isinstance(self._store, RecentEntries):
                # Other models work again after `aclose`, and an unused store holds nothing.
                used, self._store = self._store, open_store(self._url)
                await used.aclose()

    def _join(self, key: str, own: _Flight) -> _Flight:
        with self._lock:
            if (flight := self._flights.get(key)) is not None and flight.loop.is_closed():
                self._land(key, flight)
            return self._flights.setdefault(key, own)

    def _land(self, key: str, flight: _Flight) -> None:
        with self._lock:
            if self._flights.get(key) is flight:
                del self._flights[key]
                flight.landed.set_result(None)

    async def _look_up(self, key: str, flight: _Flight) -> Reply | None:
        try:
            entry = await self._store.get(self._space, key)
        except Exception as error:  # noqa: BLE001 - whatever ails the store, the model can answer
            log("response_cache_read_failed", model=self.name, error=type(error).__name__)
            return None
        stored_after = 0 if self._ttl is None else time() - self._ttl
        if entry is None or (reply := unpack(entry, stored_after)) is None:
            return None
        flight.entry = entry
        return reply

    def _hit(self, reply: Reply, on_delta: OnDelta | None) -> Reply:
        log("response_cache_hit", model=self.name)
        stream(reply.text, on_delta)
        return reply

    async def _miss(self, key: str, flight: _Flight, request: ModelRequest, relay: Relay) -> Reply:
        try:
            reply = await self._model.priced_reply(request, relay.on_delta)
        except ModelError as error:
            # Shared, or in an outage each waiter would sit through all the calls before its own.
            flight.error = None if relay.has_raised else error
            raise
        try:
            flight.entry = pack(reply, now := time())
            if reply.finish == "stop":
                expires_at = None if self._ttl is None else now + self._ttl
                await self._store.put(self._space, key, flight.entry, expires_at=expires_at)
        except Exception as error:  # noqa: BLE001 - the reply is paid for, and must not be lost
            log("response_cache_write_failed", model=self.name, error=type(error).__name__)
        return reply


def _opened(store: Store | str | None, max_bytes: int | None) -> Store | RecentEntries:
    if store is None:
        max_bytes = _DEFAULT_MAX_BYTES if max_bytes is None else max_bytes
        check_count("max_bytes", max_bytes)
        return RecentEntries(max_bytes)
    if max_bytes is not None:
        raise UsageError("max_bytes limits only the cache in memory. Give a `store` a `ttl`.")
    if isinstance(store, str):
        return open_store(store)
    if not all(hasattr(store, method) for method in ("get", "put", "clear")):
        raise UsageError(
            "store= takes a Store, or a URL such as 'sqlite:///cache.db'; got a "
            f"{type(store).__name__}."
        )
    return store
