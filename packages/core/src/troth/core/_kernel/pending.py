"""A recorded call that async code has made and has yet to await."""

import asyncio
import types
from collections.abc import Awaitable, Callable, Generator
from typing import Any, NoReturn

from troth.core.errors import UsageError


class Pending:
    """A coroutine that objects to being dropped or tested.

    A bare one is true, so `if ask("Pay?"):` would pay without asking.
    """

    __slots__ = ("_coroutine", "_dropped", "_maker", "_what", "_work")

    def __init__(
        self,
        what: object,
        work: Callable[[], Awaitable[Any]],
        dropped: list[object],
        loop: asyncio.AbstractEventLoop,
    ) -> None:
        self._what, self._work, self._dropped = what, work, dropped
        self._maker = asyncio.current_task(loop)
        self._coroutine: Any = None

    def __bool__(self) -> NoReturn:
        raise not_awaited(self._what)

    def __del__(self) -> None:
        # A task that it was handed to may rightly end before its turn.
        maker = self._maker
        if self._coroutine is None and maker and asyncio.current_task(maker.get_loop()) is maker:
            self._dropped.append(self._what)

    def __await__(self) -> Generator[Any, None, Any]:
        steps: Generator[Any, None, Any] = self._begun().__await__()
        return steps

    def send(self, value: Any) -> Any:
        return self._begun().send(value)

    def throw(self, *error: Any) -> Any:
        return self._begun().throw(*error)

    def close(self) -> None:
        self._begun().close()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Libraries decide whether to await a result with `inspect.iscoroutine`."""
        return types.CoroutineType

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("cr_"):
            raise AttributeError(f"{name!r} is not there yet. {not_awaited(self._what)}")
        return getattr(self._begun(), name)

    def _begun(self) -> Any:
        if self._coroutine is None:
            self._coroutine = self._work()
        return self._coroutine


def not_awaited(what: object) -> UsageError:
    return UsageError(
        f"The call of {what} was not awaited, so it did not run. On the event loop, await it, "
        "even if its function is sync. A sync helper that makes such calls needs a thread: "
        "`await asyncio.to_thread(helper)`."
    )
