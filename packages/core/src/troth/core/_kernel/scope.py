"""Where in a run some code is, which gives each of its calls an identity."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextvars import ContextVar
from hashlib import blake2b
from typing import Any, TypeVar

import msgspec

from troth.core._kernel.leaving import Exit
from troth.core._kernel.pending import Pending, not_awaited
from troth.core._kernel.run import Halted, Interruption, Paused, Run
from troth.core._kernel.unclaimed import Unclaimed
from troth.core.errors import UsageError

T = TypeVar("T")


# Frames and scopes are structs because one of each is made for every call, and C makes them fast.
class Frame(msgspec.Struct, eq=False):
    """One entry into the body of a call, or of the workflow itself."""

    run: Run
    key: str
    unclaimed: Unclaimed | None
    exit: Exit = Exit.NEVER  # Anything else only on a worker.
    main: "Scope | None" = None  # Set while the body runs.
    # Most bodies need none of these lists, and each would be more work for the collector.
    unawaited: list[object] | None = None  # Names the calls that its code made and dropped.
    waits: list[tuple[tuple[int, ...], str]] | None = None  # A branch's path, and a question's id.
    guests: list[asyncio.Task[Any]] | None = None  # Tasks that act for this body's thread.
    in_flight: int = 0
    paused: bool = False
    halted: bool = False
    closed: bool = False

    async def enter(self, body: Callable[[], Awaitable[T]]) -> T:
        """Run the body. A pause or halt inside it comes out even if the body caught it."""
        self.main = Scope(self.key, self, (), asyncio.current_task() if self.unclaimed else None)
        token = SCOPE.set(self.main)
        try:
            try:
                value = await body()
            except (Exception, Interruption, BaseExceptionGroup):
                await self._settle()
                raise
            if self.in_flight or self.paused or self.halted:
                await self._settle()
            if self.unawaited or type(value) is Pending:
                raise not_awaited(self.unawaited[0] if self.unawaited else "what was returned")
            return value
        finally:
            self.closed = True
            self.main = None  # Breaks the cycle, so that frames never wait for the collector.
            SCOPE.reset(token)
            if self.guests:
                for guest in self.guests:
                    guest.cancel()
                await asyncio.wait(self.guests)

    def open_questions(self) -> tuple[str, ...]:
        """In the order of their branches, whichever paused first."""
        waits = sorted(self.waits or (), key=lambda wait: wait[0])
        return tuple(dict.fromkeys(id for _, id in waits))

    async def _settle(self) -> None:
        # Only tasks that the body started itself and left behind, as `gather` does, get here.
        while self.in_flight:
            await asyncio.sleep(0.002)
        if self.halted:
            raise Halted
        if self.paused:
            raise Paused


class Scope(msgspec.Struct, eq=False):
    """A frame's main line, or one of its parallel branches."""

    id: str
    frame: Frame
    path: tuple[int, ...]
    task: asyncio.Task[Any] | None = None  # That runs its own line. Only a replay needs to know.
    seen: dict[str, int] = {}
    digests: dict[tuple[str, str], str] | None = None  # Of calls that a loop has repeated.
    branches: dict[int, "Scope"] | None = None
    paused: bool = False

    def next_key(self, kind: str, name: str, identity: bytes) -> str:
        """Order counts only between calls that are alike in every other way."""
        base = None if identity or not self.digests else self.digests.get((kind, name))
        if base is None:
            prefix = f"{self.id}\0{kind}\0{name}\0".encode()
            base = blake2b(prefix + identity, digest_size=8).hexdigest()
        occurrence = self.seen.get(base, 0)
        self.seen[base] = occurrence + 1
        if occurrence == 1 and not identity:
            self.digests = self.digests or {}
            self.digests[kind, name] = base
        return f"{base}.{occurrence}" if occurrence else base

    def branch(self, index: int) -> "Scope":
        if self.branches is None:
            self.branches = {}
        if (found := self.branches.get(index)) is None:
            found = Scope(f"{self.id}~{index}", self.frame, (*self.path, index))
            self.branches[index] = found
        if self.frame.unclaimed:
            found.task = asyncio.current_task()
        return found

    def pause(self, question_ids: Iterable[str] = ()) -> Paused:
        self.paused = self.frame.paused = True
        self.frame.waits = self.frame.waits or []
        self.frame.waits.extend((self.path, id) for id in question_ids)
        return Paused()

    def check_open(self) -> None:
        """Refuse work from a `finally` that a pause is unwinding, or from an abandoned thread.

        Recorded now, that work would be skipped when its real turn came.
        """
        if self.paused:
            raise Paused
        if self.frame.closed:
            raise Halted

    def move_to(self, frame: Frame) -> None:
        """Carry on in a later entry of the same call, as a parked generator does."""
        frame.unclaimed, frame.unawaited = self.frame.unclaimed, self.frame.unawaited
        if self.id == frame.key:
            frame.main = self
        self.frame, self.paused = frame, False
        for branch in (self.branches or {}).values():
            branch.move_to(frame)


SCOPE: ContextVar[Scope | None] = ContextVar("troth_scope", default=None)


def current_scope(needed_by: str) -> Scope:
    if (scope := SCOPE.get()) is None:
        raise UsageError(
            f"{needed_by} works only inside a run. Start the code with `Runner.run`, and if it "
            "starts threads of its own, give them its context with `contextvars.copy_context`."
        )
    return scope
