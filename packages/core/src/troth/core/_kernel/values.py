"""Recorded values: decisions that have no effect, but must be the same on a replay."""

import asyncio
import contextlib
import functools
import math
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, TypeVar

from troth.core._journal.records import ValueRecorded
from troth.core._kernel.leaving import Exit
from troth.core._kernel.policy import Storage
from troth.core._kernel.scope import SCOPE, Scope
from troth.core._kernel.threads import from_anywhere, lending_the_thread, on_loop
from troth.core._stability import beta, stable
from troth.core._values.codec import ANY
from troth.core.errors import UsageError

if TYPE_CHECKING:
    from uuid import UUID

T = TypeVar("T")


@beta
def record_value(
    name: str, compute: Callable[[], T], *, codec: Storage = ANY, anchored: bool = False
) -> T:
    """The value that `compute` gave when the run first got here. Outside a run, it just calls it.

    `compute` must be quick and must not block. Nothing else in the run moves while it runs, so
    it can decide from `current().journal` without a race. `anchored` is as in `CallSpec`.
    """
    if (scope := SCOPE.get()) is None:
        return compute()
    scope.check_open()
    home = scope.frame.main if anchored and scope.frame.main else scope
    value: T = on_loop(scope, value_in, home, name, compute, codec)
    return value


def value_in(scope: Scope, name: str, compute: Callable[[], Any], codec: Storage) -> Any:
    """`record_value`, for code that is on the run's loop and knows its scope."""
    run, key = scope.frame.run, scope.next_key("value", name, b"")
    if key in run.journal.values:
        return codec.load(run.journal.values[key], _label(name))
    enclosing, run.deciding = run.deciding, name
    try:
        stored, loaded = codec.store(compute(), _label(name))
    finally:
        run.deciding = enclosing
    run.write(ValueRecorded(time.time(), key, scope.id, name, stored))
    return loaded


@functools.lru_cache(maxsize=256)
def _label(name: str) -> str:
    return f"The value {name!r}"


@stable
def now() -> datetime:
    """The time in UTC, as it was when the run first got here. It is not awaited."""
    return datetime.fromisoformat(record_value("now", lambda: datetime.now(UTC).isoformat()))


@stable
def uuid() -> "UUID":
    """A random UUID, the same on every replay. It is not awaited."""
    from uuid import UUID, uuid4

    return UUID(record_value("uuid", lambda: str(uuid4())))


@stable
def sleep(seconds: float) -> Awaitable[None]:
    """Wait. A resumed run waits only for what is left. Async code awaits it."""
    if isinstance(seconds, bool) or not isinstance(seconds, int | float):
        raise UsageError(f"sleep() takes a number of seconds; got {seconds!r}.")
    if not math.isfinite(seconds):
        raise UsageError(f"sleep() cannot wait for {seconds} seconds. To wait for word, ask().")
    if (scope := SCOPE.get()) is None:
        return asyncio.sleep(seconds)

    async def wait() -> None:
        run, exit = scope.frame.run, scope.frame.exit
        leaving = run.leaving if run.leaving is not None and run.leaving.is_on_a_line() else None
        wake_at = record_value("sleep", lambda: time.time() + seconds)
        if wake_at <= time.time():
            return
        await run.commit()
        # On a worker, a sibling that waited for a thread would keep the run from being left.
        with contextlib.nullcontext() if run.leaving is None else lending_the_thread():
            if leaving is None or exit is Exit.NEVER:
                await asyncio.sleep(wake_at - time.time())
            elif not await leaving.sleep_until(wake_at, exit):
                raise scope.pause()

    waiting: Awaitable[None] = from_anywhere(scope, "sleep()", wait)
    return waiting


vars(sleep)["__troth_recorded__"] = sleep  # So it needs no thread, as a branch of `parallel`.
