"""Waiting for a function, with a time limit or without an event loop."""

import asyncio
import concurrent.futures
import contextvars
import inspect
import threading
from collections.abc import Callable, Coroutine
from typing import Any

from troth.core.errors import UsageError


def call_within(seconds: float, work: Callable[[], Any], name: str) -> Any:
    """The thread runs on after a timeout, as Python cannot stop one."""
    future: concurrent.futures.Future[Any] = concurrent.futures.Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # noqa: BLE001 - raised again in the caller
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    if not concurrent.futures.wait([future], seconds).done:
        raise _timed_out(name, seconds)
    return future.result()


async def await_within(seconds: float | None, work: Callable[[], Any], name: str) -> Any:
    try:
        async with asyncio.timeout(seconds) as timer:
            return await value if inspect.isawaitable(value := work()) else value
    except TimeoutError:
        if seconds is not None and timer.expired():
            raise _timed_out(name, seconds) from None
        raise


def _timed_out(name: str, seconds: float) -> TimeoutError:
    return TimeoutError(f"{name} timed out after {seconds} seconds. It may have had its effect.")


def without_a_loop(work: Coroutine[Any, Any, Any], name: str) -> Any:
    """Keeps a sync function in its caller's thread, which may already be running a loop."""
    try:
        work.send(None)
        work.throw(
            UsageError(
                f"A check or `ask` function awaits something, and {name} is sync. Make both "
                "async, or both sync."
            )
        )
    except StopIteration as finished:
        return finished.value
    finally:
        work.close()
