"""One call of a plain function, through its guards and back to its caller."""

import inspect
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any

from troth.core import ToolRequest
from troth.core.errors import UsageError
from troth.core.journal import Question
from troth.core.models import ToolResult
from troth.core.stores import Store
from troth.tool_guard._errors import ToolRefused
from troth.tool_guard._place import PlacedRequest, Proceed
from troth.tool_guard._plain import function as plain
from troth.tool_guard._plain.place import SCOPE, PlainPlace, Scope


@dataclass(frozen=True, slots=True)
class Options:
    """As in `Limits`."""

    store: Store
    scope: Callable[[Mapping[str, Any]], object] | None
    ask: Callable[[dict[str, Any]], Any] | None
    tell: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class _Request(PlacedRequest):
    call: "Call"


class Call:
    def __init__(
        self, function: plain.Function, bound: inspect.BoundArguments, options: Options
    ) -> None:
        self._function, self._bound, self._options = function, bound, options
        self._name, self._arguments = function.tool.name, function.arguments(bound)
        self._place = PlainPlace(
            self._name, options.store, self._scope, self._ask, is_sync=not function.is_async
        )
        self._value: Any = None
        self._text: str | None = None

    async def outcome(self, through_guards: Proceed) -> Any:
        """The function's own value, unless a guard has changed it."""
        request = _Request(
            tool=self._function.tool,
            id=self._name,
            arguments=self._function.arguments(self._bound),
            agent_name="",
            place=self._place,
            call=self,
        )
        result = await through_guards(request)
        await self._place.remember(result)
        if not result.is_error:
            return (
                self._value if result.text == self._text else plain.like(self._value, result.text)
            )
        if self._options.tell:
            return result.text
        raise self._place.error or ToolRefused(result.text, result.refused_by)

    async def attempt(self, request: ToolRequest) -> ToolResult:
        function, bound, seconds = self._function, self._bound, request.tool.timeout
        if request.arguments != self._arguments:
            function.edit(bound, request.arguments)

        def run() -> Any:
            return function.call(*bound.args, **bound.kwargs)

        self._place.error = None
        try:
            if function.is_async:
                self._value = await plain.await_within(seconds, run, self._name)
            else:
                self._value = (
                    run() if seconds is None else plain.call_within(seconds, run, self._name)
                )
        except Exception as error:
            if plain.is_control_flow(error):
                raise
            self._place.error = error
            return request.result(plain.as_text(f"{type(error).__name__}: {error}"), is_error=True)
        self._text = plain.as_text(self._value)
        return request.result(self._text)

    def _scope(self) -> Scope | None:
        if (scope := SCOPE.get()) is not None or self._options.scope is None:
            return scope
        id = self._options.scope(self._bound.arguments)
        return None if id is None else Scope(str(id))

    async def _ask(self, question: Question) -> Any:
        if (ask := self._options.ask) is None:
            raise UsageError(
                f"A Policy asks before {self._name}, and there is nobody to ask. Give Limits an "
                "`ask=` function, such as LangGraph's `interrupt`."
            )
        answer = ask({"prompt": question.prompt, **question.payload})
        return await answer if inspect.isawaitable(answer) else answer


async def attempt(request: ToolRequest) -> ToolResult:
    assert isinstance(request, _Request)
    return await request.call.attempt(request)


def without_a_loop(work: Coroutine[Any, Any, Any], name: str) -> Any:
    """Keeps a sync function in its caller's thread, which may already be running a loop."""
    try:
        work.send(None)
    except StopIteration as finished:
        return finished.value
    work.close()
    raise UsageError(
        f"A check or `ask` function awaits something, and {name} is sync. Make both async, or "
        "both sync."
    )
