"""The place of a guard around a plain function, where there is no journal."""

import asyncio
import functools
import hashlib
import os
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar

import msgspec

from troth.core import ToolRequest
from troth.core.errors import TrothError, UsageError
from troth.core.journal import Question
from troth.core.kernel import SharedValues
from troth.core.models import ToolResult
from troth.core.stores import MemoryStore, Store
from troth.core.sync import block_on
from troth.tool_guard._place import Exceptions, PastCall, Span, Values, service_values

T = TypeVar("T")
_SCOPES = "tool guard scopes"  # A stored name.
_SCOPE_SECONDS = 30 * 24 * 3600
_CALLS_REMEMBERED = 60
_TURN_SECONDS = 60  # After a longer lull, the user has most likely spoken.
_NOTES = MemoryStore()  # Tools that pause one task may each have a Limits of their own.


@dataclass(frozen=True, slots=True)
class Scope:
    name: str
    store: Store | None = None  # Of its own, if it has no name to be found by again.


SCOPE: ContextVar[Scope | None] = ContextVar("troth_limits_scope", default=None)


class NotRun(Exception):
    """Takes a call out through its guards, which give back its try. `finish` then ends it."""

    def __init__(self, finish: Callable[[], Any]) -> None:
        self.finish = finish


async def before_running(waiting: Awaitable[T]) -> T:
    """A call that is cancelled while it waits for a person or a rate limit has not run."""
    try:
        return await waiting
    except (asyncio.CancelledError, KeyboardInterrupt) as error:
        raise NotRun(functools.partial(_raise, error)) from None


@dataclass(slots=True)
class PlainPlace:
    """Serves one call. For a sync function nothing here suspends, so it needs no event loop."""

    tool_name: str
    store: Store
    find_scope: Callable[[], Scope | None]
    asker: Callable[[Question], Awaitable[Any]] | None
    is_sync: bool
    error: Exception | None = None
    replays: bool = False
    _watched: str | None = field(default=None, init=False)

    async def once(self, name: str, work: Callable[[str], Awaitable[T]]) -> T:
        return await work(os.urandom(8).hex())

    def counts(self, per: Span) -> Values:
        if (scope := self.find_scope()) is None:
            raise UsageError(
                f"{self.tool_name} was called outside any scope, so nothing says which calls "
                "count together. Put each run of your agent in `with Limits.scope():`, or give "
                "Limits a `scope=` function."
            )
        shared = SharedValues(scope.store or self.store, _SCOPES, _SCOPE_SECONDS)
        return _Values(shared, f"{scope.name!r}: ", self.is_sync)

    def notes(self) -> Values:
        """What a caller keeps from a pause to the resume."""
        store = _NOTES if isinstance(self.store, MemoryStore) else self.store
        return _Values(SharedValues(store, _SCOPES, _SCOPE_SECONDS), "", self.is_sync)

    def services(self, own: Store, ttl: float) -> Values:
        return _Values(service_values(self.store, own, ttl), "", self.is_sync)

    def raised(self, kinds: Exceptions) -> bool:
        return isinstance(self.error, kinds)

    async def past_turns(self, request: ToolRequest) -> tuple[Any, list[list[PastCall]]]:
        self._watched = digest(request.arguments)
        past = await self.counts("run").update(
            "latest calls", lambda calls: (calls, _recent(calls))
        )
        return self._watched, [[PastCall(*call[1:])] for call in past]

    async def remember(self, result: ToolResult) -> None:
        """Add this call to `past_turns`, if any guard reads those."""
        if self._watched is not None and not result.refused_by:
            call = [time.time(), self.tool_name, self._watched, digest(result.text)]
            await self.counts("run").update(
                "latest calls", lambda calls: ([*_recent(calls), call][-_CALLS_REMEMBERED:], None)
            )

    async def sleep(self, seconds: float) -> None:
        await before_running(_blocking_sleep(seconds) if self.is_sync else asyncio.sleep(seconds))

    def stop(self, reason: TrothError) -> NoReturn:
        raise reason


@dataclass(frozen=True, slots=True)
class _Values:
    shared: SharedValues
    prefix: str
    is_sync: bool

    async def update(self, key: str, change: Callable[[Any], tuple[Any, T]]) -> T:
        # A memory store never suspends, and so needs no hop to a loop's thread.
        if self.is_sync and not isinstance(self.shared.store, MemoryStore):
            return block_on(lambda: self.shared.update(self.prefix + key, change))
        return await self.shared.update(self.prefix + key, change)


def _recent(calls: list[list[Any]] | None) -> list[list[Any]]:
    return calls if calls and calls[-1][0] > time.time() - _TURN_SECONDS else []


async def _blocking_sleep(seconds: float) -> None:
    time.sleep(seconds)


def _raise(error: BaseException) -> NoReturn:
    raise error


def digest(value: Any) -> str:
    raw = msgspec.json.encode(value, order="deterministic")
    return hashlib.blake2b(raw, digest_size=8).hexdigest()
