"""The base of every model: a provider says how to get a reply, and this records it."""

import abc
import functools
import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextvars import ContextVar
from typing import Any, Protocol, Self, TypeVar, cast

import msgspec

from troth.core._kernel.calls import call
from troth.core._kernel.policy import CallSpec
from troth.core._kernel.portal import block_on
from troth.core._kernel.run import Run, TextDelta
from troth.core._kernel.scope import SCOPE, current_scope
from troth.core._kernel.threads import from_anywhere, running_loop
from troth.core._models.exchange import ModelRequest, Reply, ToolSchema
from troth.core._models.messages import Prompt, as_messages
from troth.core._models.prompts import store_request
from troth.core._models.usage import Price, Usage
from troth.core._stability import beta, stable
from troth.core._values.codec import Codec, StructCodec
from troth.core._values.plain import canonical
from troth.core.errors import UsageError

T = TypeVar("T")
_HELD_BACK: ContextVar[bool] = ContextVar("troth_held_back", default=False)
OnDelta = Callable[[str], object]
"""Hears each piece of a reply as it is streamed."""


class _HasSchema(Protocol):
    @property
    def schema(self) -> ToolSchema: ...


class _Paid(Protocol):
    name: str
    price: Price | None


@stable
class Model(abc.ABC):
    """A language model. To add one, subclass this and write `complete`.

    Attributes:
        name: What the journal calls it, such as `ollama:qwen3`.
        price: None if unknown, and then a cost budget refuses the model.
    """

    name: str = "model"
    price: Price | None = None

    @abc.abstractmethod
    async def complete(self, request: ModelRequest, on_delta: OnDelta | None) -> Reply:
        """Make one unrecorded call, streaming text to `on_delta` if given. Raise `ModelError`."""

    @property
    def fingerprint(self) -> str:
        """Stands for all that decides a reply besides the request. A cache keys on it."""
        return self.name

    async def priced_reply(self, request: ModelRequest, on_delta: OnDelta | None) -> Reply:
        """`complete`, with the cost filled in. A model that wraps another calls this."""
        reply = await self.complete(request, on_delta)
        return msgspec.structs.replace(reply, usage=priced(reply.usage, self))

    async def aclose(self) -> None:  # noqa: B027 - most models hold nothing
        """Free connections."""

    def generate(
        self,
        prompt: Prompt,
        *,
        instructions: str = "",
        tools: Iterable[ToolSchema | _HasSchema] = (),
        tool_choice: str = "auto",
        output_schema: dict[str, Any] | None = None,
        options: Mapping[str, Any] | None = None,
        on_delta: OnDelta | None = None,
    ) -> Awaitable[Reply]:
        """Get one reply. Inside a run it is recorded, and a replay streams nothing."""
        if inspect.iscoroutinefunction(on_delta):
            raise UsageError("on_delta must be a plain function, such as a queue's `put_nowait`.")
        request = ModelRequest(
            messages=as_messages(prompt),
            instructions=instructions,
            tools=tuple(t if isinstance(t, ToolSchema) else t.schema for t in tools),
            tool_choice=tool_choice,
            output_schema=output_schema,
            options=dict(options or {}),
        )
        if (scope := SCOPE.get()) is None:
            return self.priced_reply(request, on_delta)
        identity = canonical(request.messages)
        reply: Awaitable[Reply] = from_anywhere(
            scope, "generate()", lambda: recorded_reply(self, request, on_delta, identity)
        )
        return reply

    def generate_sync(self, prompt: Prompt, **options: Any) -> Reply:
        """`generate`, for sync code."""
        return sync_view("generate", lambda: self.generate(prompt, **options))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


@beta
def sync_view(method: str, start: Callable[[], Awaitable[T]]) -> T:
    """The result for sync code. Inside a run, a recorded call gives that by itself."""
    if SCOPE.get() is None:
        return block_on(start)
    if running_loop() is not None:
        raise UsageError(f"`{method}_sync` was called from async code. Await `{method}`.")
    return cast(T, start())


def priced(usage: Usage, model: _Paid) -> Usage:
    """The usage of one call, with its cost if that can be known."""
    cost = usage.cost
    # No call is free of tokens: a server that reports none has left the cost unknown.
    if cost is None and usage.total_tokens and (price := model.price) is not None:
        cost = price.cost(usage)
    return msgspec.structs.replace(usage, requests=1, cost=cost)


@functools.cache
def reply_codec() -> Codec:
    return StructCodec(Reply)


@functools.lru_cache(maxsize=256)
def _spec(name: str) -> CallSpec:
    return CallSpec(
        kind="model",
        name=name,
        effect="idempotent",
        output=reply_codec(),
        usage=lambda reply: reply.usage,
    )


def recorded_reply(
    model: Model, request: ModelRequest, on_delta: OnDelta | None = None, identity: bytes = b""
) -> Awaitable[Reply]:
    run = current_scope("A recorded model call").frame.run

    def body() -> Awaitable[Reply]:
        if on_delta is None and (run.listener is None or _HELD_BACK.get()):
            return model.priced_reply(request, None)
        key = current_scope("A model call").frame.key

        def forward(text: str) -> None:
            run.emit(TextDelta(key, text))
            if on_delta is not None:
                on_delta(text)

        return model.priced_reply(request, forward)

    def describe() -> dict[str, Any]:
        check_cost_is_known(run, model)
        return store_request(run, request)

    return call(_spec(model.name), body, identity=identity, describe=describe)


@beta
async def held_back(work: Callable[[], Awaitable[T]]) -> T:
    """From middleware: stream nothing that models say during the work.

    If it gives a `Reply`, which the middleware may have changed, that is streamed in one piece.
    """
    outside = _HELD_BACK.set(True)
    try:
        outcome = await work()
    finally:
        _HELD_BACK.reset(outside)
    if isinstance(outcome, Reply) and outcome.text and not _HELD_BACK.get():
        frame = current_scope("held_back()").frame
        frame.run.emit(TextDelta(frame.key, outcome.text))
    return outcome


def check_cost_is_known(run: Run, model: _Paid) -> None:
    if run.journal.budget.cost is None:
        return
    if model.price is None:
        fault = (
            f"the price of {model.name!r}, or of a model that it falls back on, is unknown. Give "
            "that model a `price=Price(…)`"
        )
    elif run.journal.usage.cost is None:
        fault = "an earlier call had no price or reported no tokens. Start a new run"
    else:
        return
    raise run.halt(UsageError(f"The run has a cost budget, but {fault}, or use another budget."))
