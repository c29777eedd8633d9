"""One queue for callers on any thread and event loop."""

import asyncio
import contextlib
import math
import os
import threading
from collections import OrderedDict
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from time import monotonic

from troth.providers._wrappers.window import Charge, Window


@dataclass(eq=False)
class Ticket:
    """A caller's place. It sets `tokens` to the real count before it leaves."""

    tokens: int
    loop: asyncio.AbstractEventLoop
    woken: asyncio.Event = field(default_factory=asyncio.Event)
    charge: Charge | None = None


class Gate:
    """Lets callers in by order of arrival.

    The first in line is only woken, and takes its slot itself. A slot that was handed over
    could reach a caller that has just been cancelled.
    """

    def __init__(self, concurrency: int | None, requests: int | None, tokens: int | None) -> None:
        self._concurrency = concurrency or math.inf
        self._requests, self._tokens = Window(requests), Window(tokens)
        self._waiting: OrderedDict[Ticket, None] = OrderedDict()
        self._inside: set[Ticket] = set()
        # Reentrant, since the collector can finalise an abandoned caller at any moment.
        self._lock, self._pid = threading.RLock(), os.getpid()

    @contextlib.asynccontextmanager
    async def admitted(self, tokens: int) -> AsyncIterator[Ticket]:
        if self._pid != os.getpid():  # The callers that a fork copied will never leave.
            self._waiting, self._inside = OrderedDict(), set()
            self._lock, self._pid = threading.RLock(), os.getpid()
        ticket = Ticket(tokens, asyncio.get_running_loop())
        try:
            with self._lock:
                self._waiting[ticket] = None
                self._wake_first()  # In case its loop, or that of a slot's holder, has closed.
            while (wait := self._try_to_enter(ticket)) != 0:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(wait):
                        await ticket.woken.wait()
                ticket.woken.clear()
            yield ticket
        finally:
            self._leave(ticket)

    def _try_to_enter(self, ticket: Ticket) -> float | None:
        """Zero once inside, or else the seconds to wait. None means until woken."""
        with self._lock:
            if next(iter(self._waiting)) is not ticket or self._is_full():
                return None
            now = monotonic()
            if wait := max(self._requests.wait(1, now), self._tokens.wait(ticket.tokens, now)):
                return wait
            self._requests.charge(1, now)
            ticket.charge = self._tokens.charge(ticket.tokens, now)
            self._inside.add(ticket)
            del self._waiting[ticket]
            self._wake_first()
            return 0

    def _leave(self, ticket: Ticket) -> None:
        with self._lock:
            self._waiting.pop(ticket, None)
            self._inside.discard(ticket)
            if ticket.charge is not None:
                self._tokens.correct(ticket.charge, ticket.tokens, monotonic())
            self._wake_first()

    def _is_full(self) -> bool:
        if len(self._inside) >= self._concurrency:
            self._inside = {t for t in list(self._inside) if not t.loop.is_closed()}
        return len(self._inside) >= self._concurrency

    def _wake_first(self) -> None:
        while first := next(iter(self._waiting), None):
            try:
                first.loop.call_soon_threadsafe(first.woken.set)
                return
            except RuntimeError:  # Its loop was closed without cancelling it.
                self._waiting.pop(first, None)
