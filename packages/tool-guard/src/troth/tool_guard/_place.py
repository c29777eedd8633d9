"""Where a guard works: in a Troth run, or around a plain function.

A guard decides; its place remembers, waits and asks. So each guard is written once for both.
"""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, NoReturn, Protocol, TypeVar

from troth.core import ToolRequest, current
from troth.core.errors import TrothError
from troth.core.journal import Question
from troth.core.kernel import CallSpec, SharedValues, call, record_value
from troth.core.models import AssistantMessage, Message, ToolResult
from troth.core.stores import MemoryStore, Store

T = TypeVar("T")
Proceed = Callable[[ToolRequest], Awaitable[ToolResult]]
Span = Literal["run", "conversation"]
Exceptions = type[Exception] | tuple[type[Exception], ...]

_SERVICES = "tool guard services"  # A stored name.
_MESSAGES_SEARCHED = 120


class Values(Protocol):
    """As `SharedValues`."""

    async def update(self, key: str, change: Callable[[Any], tuple[Any, T]]) -> T: ...


class PastCall(NamedTuple):
    tool: str
    arguments: Any
    result: Hashable


class Place(Protocol):
    @property
    def replays(self) -> bool:
        """Whether a call that is cut short will be taken up again."""

    @property
    def asker(self) -> Callable[[Question], Awaitable[Any]] | None:
        """As in `with_approval`."""

    async def once(self, name: str, work: Callable[[str], Awaitable[T]]) -> T:
        """Do work that a replay must not repeat. It gets an id, the same after a crash."""

    def counts(self, per: Span) -> Values: ...

    def services(self, own: Store, ttl: float) -> Values:
        """What runs share, as in `service_values`."""

    def raised(self, kinds: Exceptions) -> bool:
        """Whether the latest attempt raised one of these."""

    async def past_turns(self, request: ToolRequest) -> tuple[Any, list[list[PastCall]]]:
        """The call's arguments as `PastCall` has them, and the calls that ran before it."""

    async def sleep(self, seconds: float) -> None: ...

    def stop(self, reason: TrothError) -> NoReturn: ...


@dataclass(frozen=True, slots=True, kw_only=True)
class PlacedRequest(ToolRequest):
    """A call from outside any Troth agent."""

    place: Place


def place_of(request: ToolRequest) -> Place:
    return request.place if isinstance(request, PlacedRequest) else IN_RUN


def service_values(store: Store, own: Store, ttl: float) -> SharedValues:
    """A memory store may end with its run, so then the guard's `own` is used."""
    return SharedValues(own if isinstance(store, MemoryStore) else store, _SERVICES, ttl)


def has_started() -> bool:
    """From `on_tool` in a run: whether the journal has an attempt at this call."""
    run = current()
    return any(call.kind == "tool" for call in run.journal.calls_in(run.call_key))


class _InRun:
    replays, asker = True, None

    async def once(self, name: str, work: Callable[[str], Awaitable[T]]) -> T:
        outcome: T = await call(_spec(name), lambda: work(current().idempotency_key))
        return outcome

    def counts(self, per: Span) -> Values:
        run = current()
        started = run.journal.started
        # A fork adds no turn to its conversation, so it spends none of its tries.
        if per == "run" or started.conversation is None or started.forked_from is not None:
            return _JournalValues()
        return SharedValues.of_conversation(run.store, started.conversation)

    def services(self, own: Store, ttl: float) -> Values:
        return service_values(current().store, own, ttl)

    def raised(self, kinds: Exceptions) -> bool:
        run = current()
        attempts = [call for call in run.journal.calls_in(run.call_key) if call.kind == "tool"]
        if not attempts or (failure := attempts[-1].failure) is None:
            return False
        classes = kinds if isinstance(kinds, tuple) else (kinds,)
        labels = {f"{cls.__module__}:{cls.__qualname__}" for cls in classes}
        return Exception in classes or not labels.isdisjoint(failure.types)

    async def past_turns(self, request: ToolRequest) -> tuple[Any, list[list[PastCall]]]:
        *earlier, asking = request.messages[-_MESSAGES_SEARCHED:]
        calls = asking.tool_calls if isinstance(asking, AssistantMessage) else ()
        # As the model wrote them, whatever a person or middleware has made of them since.
        arguments = next((c.arguments for c in calls if c.id == request.id), request.arguments)
        return arguments, list(_turns(earlier))[::-1] if _may_repeat(earlier) else []

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def stop(self, reason: TrothError) -> NoReturn:
        current().stop(reason)


IN_RUN = _InRun()


class _JournalValues:
    """One run's values. Each change is a record, and the latest record is the value."""

    async def update(self, key: str, change: Callable[[Any], tuple[Any, T]]) -> T:
        versions = current().journal.values_named(key)
        old = versions[-1] if versions else None
        new, result = change(old)
        if new != old:
            record_value(key, lambda: new)
        return result


@functools.cache
def _spec(name: str) -> CallSpec:
    # It is stored with the next commit, which at the latest comes before the tool starts.
    return CallSpec(kind="guard", name=name, effect="none", commit=False)


def _may_repeat(messages: Sequence[Message]) -> bool:
    """Whether the latest result has been seen before. It rarely has, and this is quick."""
    texts = [m.text for m in messages if type(m) is ToolResult and not m.refused_by]
    return bool(texts) and texts.count(texts[-1]) > 1


def _turns(messages: Sequence[Message]) -> Iterator[list[PastCall]]:
    """Latest first, as far back as the last thing that the user said."""
    results: dict[str, ToolResult] = {}
    for message in reversed(messages):
        if isinstance(message, ToolResult):
            results[message.call_id] = message
        elif not isinstance(message, AssistantMessage):
            return
        else:
            answered = ((asked, results.get(asked.id)) for asked in message.tool_calls)
            yield [
                PastCall(asked.name, asked.arguments, (result.text, result.images))
                for asked, result in answered
                if result is not None and not result.refused_by
            ]
            results = {}
