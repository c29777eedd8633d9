"""A connection that many threads share, made at its first use."""

import contextlib
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")


class Late(Generic[T]):
    """Enters a context when it is first needed, and again if it is needed after `close`."""

    def __init__(self, opening: Callable[[], contextlib.AbstractContextManager[T]]) -> None:
        self._opening = opening
        self._idle = threading.Condition()
        self._users = 0
        self._open: tuple[T, Callable[[], object]] | None = None

    @contextlib.contextmanager
    def using(self) -> Iterator[T]:
        with self._idle:
            if self._open is None:
                stack = contextlib.ExitStack()
                value = stack.enter_context(self._opening())
                self._open = value, weakref.finalize(self, stack.close)
            value = self._open[0]
            self._users += 1
        try:
            yield value
        finally:
            with self._idle:
                self._users -= 1
                self._idle.notify_all()

    def close(self) -> None:
        """Wait until nobody is using it, and leave the context."""
        with self._idle:
            self._idle.wait_for(lambda: not self._users)
            if self._open is not None:
                (_, leave), self._open = self._open, None
                leave()
