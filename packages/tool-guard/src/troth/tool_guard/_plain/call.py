"""One call of a plain function, through its guards and back to its caller."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from troth.core import ToolRequest
from troth.core.diagnostics import told_to_a_model
from troth.core.errors import AnswerRejected, UsageError
from troth.core.journal import Question
from troth.core.kernel import with_approval
from troth.core.models import ToolResult
from troth.core.stores import Store
from troth.tool_guard._errors import ToolRefused, TriesExhausted
from troth.tool_guard._place import PlacedRequest, Proceed
from troth.tool_guard._plain.caller import Caller
from troth.tool_guard._plain.function import Function
from troth.tool_guard._plain.langchain import is_control_flow
from troth.tool_guard._plain.place import SCOPE, NotRun, PlainPlace, Scope, before_running
from troth.tool_guard._plain.waiting import await_within, call_within

_MOST_BAD_ANSWERS = 20  # An `ask` that never pauses must not be asked for ever.
# From a guarded function that this one calls. They are for the program, and not for a model.
_NOT_TOLD = (UsageError, AnswerRejected, TriesExhausted)


@dataclass(frozen=True, slots=True)
class Options:
    """As in `Limits`."""

    store: Store
    scope: Callable[[Mapping[str, Any]], object] | None
    ask: Callable[[dict[str, Any]], Any] | None
    tell: bool
    has_policy: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class _Request(PlacedRequest):
    call: "Call"


class Call:
    def __init__(
        self, function: Function, bound: inspect.BoundArguments, options: Options, caller: Caller
    ) -> None:
        self._function, self._bound, self._options, self._caller = function, bound, options, caller
        self._name, self._arguments = function.name, function.arguments(bound)
        self._place = PlainPlace(
            self._name, options.store, self._scope, self._answer, is_sync=not function.is_async
        )
        self._value: Any = None
        self._text: str | None = None
        self._started = self._edited_by_a_person = False
        self._bad_answers: list[str] = []
        self._cut_short_by: BaseException | None = None

    async def outcome(self, through_guards: Proceed) -> Any:
        """The function's own value, unless a guard has changed it."""
        unchecked = self._options.has_policy and not self._caller.checks_types
        if unchecked and (fault := self._function.misfit(self._arguments)):
            return self._failure(fault, "bad call")  # Or "true" would slip past a rule on True.
        try:
            result = await self._result(through_guards)
        except NotRun as stopped:
            return stopped.finish()
        if self._cut_short_by is not None:
            raise self._cut_short_by
        await self._place.remember(result)
        if result.is_error:
            return self._failure(result.text, result.refused_by)
        text = result.text
        if self._edited_by_a_person and not self._options.tell:
            text = text.partition("\n")[2]  # The first line tells a model of the edit.
        return self._value if text == self._text else self._caller.with_text(self._value, text)

    async def attempt(self, request: ToolRequest) -> ToolResult:
        """A person's "no" holds even if the rule that asked no longer fits after the pause."""
        if not self._options.has_policy:
            return await self._attempt(request)
        call, notes = {"tool": self._name, "arguments": self._arguments}, self._place.notes()
        if request.approved is None and await self._caller.was_asked(call, notes):
            result = await with_approval(request, self._attempt, asker=self._answer)
        else:
            result = await self._attempt(request)
        await self._caller.note_the_end(notes)
        return result

    async def _attempt(self, request: ToolRequest) -> ToolResult:
        bound = self._bound
        if request.arguments != self._arguments:
            bound = self._function.edited(bound, request.arguments)
        self._started, self._place.error = True, None
        try:
            self._value = await self._run(bound, request.tool.timeout)
        except BaseException as error:
            if is_control_flow(error):
                raise
            if isinstance(error, _NOT_TOLD) or not isinstance(error, Exception):
                # The guards see a call that neither failed nor succeeded, and settle their counts.
                self._cut_short_by = error
                return request.refusal("The call was cut short.", by="Limits")
            self._place.error = error
            return request.result(told_to_a_model(error), is_error=True)
        self._caller.check_not_paused(self._value)
        self._text = self._caller.text_of(self._value)
        return request.result(self._text)

    async def _result(self, through_guards: Proceed) -> ToolResult:
        while True:
            request = _Request(
                tool=self._function.tool,
                id=self._name,
                arguments=self._function.arguments(self._bound),
                agent_name="",
                place=self._place,
                call=self,
            )
            try:
                return await through_guards(request)
            except AnswerRejected as error:
                self._bad_answers.append(str(error))
                gives_up = self._started or len(self._bad_answers) > _MOST_BAD_ANSWERS
                if gives_up or not self._caller.asks_again:
                    raise

    async def _run(self, bound: inspect.BoundArguments, seconds: float | None) -> Any:
        def run() -> Any:
            return self._function.call(*bound.args, **bound.kwargs)

        if self._function.is_async:
            return await await_within(seconds, run, self._name)
        value = run() if seconds is None else call_within(seconds, run, self._name)
        if inspect.iscoroutine(value):
            value.close()
            raise UsageError(
                f"{self._name} is sync and returned a coroutine, which would run outside its "
                "limits. Give Limits an `async def` that awaits it."
            )
        return value

    def _failure(self, text: str, refused_by: str) -> Any:
        if self._options.tell:
            return self._caller.failure(text)
        raise self._place.error or ToolRefused(text, refused_by)

    def _scope(self) -> Scope | None:
        if (scope := SCOPE.get()) is not None or self._options.scope is None:
            return scope
        try:
            id = self._options.scope(self._bound.arguments)
        except KeyError as error:
            raise UsageError(
                f"The `scope=` function found no {error} for {self._name}, whose parameters are "
                f"{list(self._bound.arguments)}. Supply it, or call in `with Limits.scope():`."
            ) from error
        return None if id is None else Scope(str(id))

    async def _answer(self, question: Question) -> Any:
        shown = {"prompt": question.prompt, **question.payload}
        if self._bad_answers:
            shown["error"] = self._bad_answers[-1]
        ask = None if self._options.ask is None else self._ask
        answer = await before_running(self._caller.answer(shown, ask, self._place.notes()))
        if isinstance(answer, dict) and isinstance(edit := answer.get("arguments"), dict):
            self._function.edited(self._bound, edit)  # Now, before it has taken a rate slot.
            self._edited_by_a_person = edit != shown["arguments"]
        return answer

    async def _ask(self, question: dict[str, Any]) -> Any:
        assert self._options.ask is not None
        answer = self._options.ask(question)
        return await answer if inspect.isawaitable(answer) else answer


async def attempt(request: ToolRequest) -> ToolResult:
    assert isinstance(request, _Request)
    return await request.call.attempt(request)
