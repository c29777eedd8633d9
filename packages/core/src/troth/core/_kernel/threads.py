"""Sync code inside a run: it lives in worker threads, and its calls hop back to the loop."""

import asyncio
import concurrent.futures
import contextlib
import functools
import inspect
import math
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar, TypeVarTuple

from troth.core._kernel.pending import Pending
from troth.core._kernel.portal import outcome_of
from troth.core._kernel.run import Halted
from troth.core._kernel.scope import SCOPE, Scope
from troth.core.errors import UsageError

T = TypeVar("T")
Args = TypeVarTuple("Args")
# Set where waiting for a free thread would do harm: below another thread it could deadlock, and
# below a timeout it would use up the time.
NEVER_QUEUE: ContextVar[bool] = ContextVar("troth_never_queue", default=False)


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def from_anywhere(scope: Scope, what: object, work: Callable[[], Awaitable[Any]]) -> Any:
    """An awaitable for async code, and the result itself for sync code in a worker thread."""
    here, home = running_loop(), scope.frame.run.loop
    if here is home:
        if (decision := scope.frame.run.deciding) is not None:
            raise UsageError(
                f"The function that decides {decision!r} calls {what}, and may not wait for it. "
                "Make a router `async def` and await the call, or move it into a node."
            )
        if scope.frame.unawaited is None:
            scope.frame.unawaited = []
        return Pending(what, work, scope.frame.unawaited, home)
    if scope.frame.closed:
        raise Halted
    leaving = scope.frame.run.leaving
    is_line = here is None and leaving is not None and threading.get_ident() in leaving.line_threads
    future = asyncio.run_coroutine_threadsafe(_as_guest(scope, work, is_line=is_line), home)
    if here is not None:
        return _from_other_loop(future)
    try:
        return future.result()()
    except concurrent.futures.CancelledError:
        raise Halted from None


def on_loop(scope: Scope, work: Callable[[*Args], T], *args: *Args) -> T:
    """Do something instant on the run's loop, from any thread."""
    home = scope.frame.run.loop
    if running_loop() is home:
        return work(*args)
    if scope.frame.closed:
        raise Halted
    return asyncio.run_coroutine_threadsafe(_instantly(work, *args), home).result()


async def _instantly(work: Callable[[*Args], T], *args: *Args) -> T:
    return work(*args)


async def _from_other_loop(future: concurrent.futures.Future[Callable[[], T]]) -> T:
    return (await asyncio.wrap_future(future))()


async def _as_guest(
    scope: Scope, work: Callable[[], Awaitable[T]], *, is_line: bool
) -> Callable[[], T]:
    if scope.frame.guests is None:
        scope.frame.guests = []
    task, guests = asyncio.current_task(), scope.frame.guests
    assert task is not None
    NEVER_QUEUE.set(True)
    guests.append(task)
    if is_line and (leaving := scope.frame.run.leaving) is not None:
        leaving.add_line_task(task)
    try:
        return await outcome_of(work)
    finally:
        guests.remove(task)


async def in_thread(function: Callable[[], T]) -> T:
    """If the caller is cancelled the thread runs on, as Python cannot stop one."""
    import anyio.to_thread

    leaving = None if (scope := SCOPE.get()) is None else scope.frame.run.leaving
    if leaving is not None and leaving.is_on_a_line():
        function = functools.partial(_as_line, leaving.line_threads, function)
    limiter = anyio.CapacityLimiter(math.inf) if NEVER_QUEUE.get() else None
    return await anyio.to_thread.run_sync(function, abandon_on_cancel=True, limiter=limiter)


@contextlib.contextmanager
def lending_the_thread() -> Iterator[None]:
    """While sync code sleeps, other work may have its place among the worker threads."""
    import anyio.to_thread

    limiter, lent = anyio.to_thread.current_default_thread_limiter(), int(NEVER_QUEUE.get())
    limiter.total_tokens += lent
    try:
        yield
    finally:
        limiter.total_tokens -= lent


def _as_line(line_threads: set[int | None], function: Callable[[], T]) -> T:
    line_threads.add(thread := threading.get_ident())
    try:
        return function()
    finally:
        line_threads.discard(thread)


def is_recorded(function: Any) -> bool:
    """Whether a call of this is a recorded call and nothing more.

    The marker points at its owner, because `functools.wraps` copies it to other wrappers.
    """
    while isinstance(function, functools.partial):
        function = function.func
    function = getattr(function, "__func__", function)
    return getattr(function, "__troth_recorded__", None) is function


def is_async(function: Any) -> bool:
    while isinstance(function, functools.partial):
        function = function.func
    return (
        is_recorded(function)
        or inspect.iscoroutinefunction(function)
        or inspect.iscoroutinefunction(type(function).__call__)
    )


def awaitable_form(function: Callable[..., Any]) -> Callable[..., Awaitable[Any]]:
    """An async function as it is, and a sync one run in a worker thread."""
    if is_async(function):
        return function

    async def threaded(*args: Any, **kwargs: Any) -> Any:
        value = await in_thread(functools.partial(function, *args, **kwargs))
        # A lambda or a plain decorator can hide an async function.
        return await value if inspect.isawaitable(value) else value

    return threaded
