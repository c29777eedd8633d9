"""The one event loop behind every sync call, since an HTTP client breaks on a second loop."""

import asyncio
import atexit
import contextlib
import functools
import os
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from troth.core._kernel.run import Interruption
from troth.core._stability import beta
from troth.core.errors import UsageError

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal

P = ParamSpec("P")
S = TypeVar("S")
T = TypeVar("T")

_THREAD_NAME = "troth-portal"
_SIGNAL_SECONDS = 0.25
_starting = threading.Lock()
_portals: dict[int, "BlockingPortal"] = {}  # By process id: a forked child has no threads.


def _portal() -> "BlockingPortal":
    with _starting:
        if (pid := os.getpid()) not in _portals:
            from anyio.from_thread import start_blocking_portal

            stack = contextlib.ExitStack()
            _portals[pid] = stack.enter_context(start_blocking_portal(name=_THREAD_NAME))
            atexit.register(_shut_down, pid, stack)
        return _portals[pid]


def _shut_down(pid: int, stack: contextlib.ExitStack) -> None:
    if pid == os.getpid():
        _portals[pid].call(_portals[pid].stop, True)
        stack.close()


@beta
def block_on(work: Callable[[], Awaitable[T]]) -> T:
    """From sync code, run async work on the loop that all sync callers share."""
    if threading.current_thread().name == _THREAD_NAME:
        raise UsageError("A `_sync` method was called from async code. Await its async twin.")
    ended = threading.Event()

    async def guarded() -> Callable[[], T]:
        try:
            return await outcome_of(work)
        finally:
            ended.set()

    future = _portal().start_task_soon(guarded)
    try:
        # A signal that reaches another thread is handled only when the main one wakes.
        while not future.done():
            with contextlib.suppress(TimeoutError):
                future.exception(_SIGNAL_SECONDS)
        outcome = future.result()
    except KeyboardInterrupt:
        future.cancel()
        ended.wait(5)
        raise
    return outcome()


async def outcome_of(work: Callable[[], Awaitable[T]]) -> Callable[[], T]:
    """A function that gives the result in another thread. An exit here would end the loop."""
    try:
        value = await work()
    except (Exception, asyncio.CancelledError, GeneratorExit, Interruption):
        raise
    except BaseException as error:  # noqa: BLE001 - an exit, or a test framework's outcome
        return functools.partial(_raise, error)
    return lambda: value


def _raise(error: BaseException) -> Any:
    raise error


@beta
def blocking(method: Callable[Concatenate[S, P], Awaitable[T]]) -> Callable[Concatenate[S, P], T]:
    """The sync view of an async method."""

    @functools.wraps(method, assigned=("__module__",))
    def view(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return block_on(lambda: method(self, *args, **kwargs))

    view.__doc__ = f"`{method.__name__}`, for sync code."
    return view


@beta
def blocking_iterator(
    method: Callable[Concatenate[S, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate[S, P], Iterator[T]]:
    """The sync view of an async generator method."""

    @functools.wraps(method, assigned=("__module__",))
    def view(self: S, /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        items = method(self, *args, **kwargs)
        try:
            while (item := block_on(lambda: anext(items, None))) is not None:
                yield item
        finally:
            block_on(items.aclose)

    view.__doc__ = f"`{method.__name__}`, for sync code."
    return view
