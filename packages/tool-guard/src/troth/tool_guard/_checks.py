"""`Checks`: plain functions over an agent's input, its output and its tools' results."""

import asyncio
import copy
import inspect
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from troth.core import Middleware, ToolRequest, current, stable
from troth.core.diagnostics import check_count
from troth.core.errors import DefinitionError
from troth.core.kernel import fail_until_retried, held_back
from troth.core.models import (
    AssistantMessage,
    Message,
    ModelRequest,
    Reply,
    ToolResult,
    UserMessage,
)
from troth.tool_guard._errors import CheckFailed
from troth.tool_guard._json_text import unescaped
from troth.tool_guard._place import IN_RUN, Proceed, place_of

Check = Callable[[str], Any]
_LONG_TEXT_CHARS = 50_000


@stable
class Checks(Middleware):
    """Runs functions of one text, sync or async, in the order given.

    A check returns None or True to accept the text, and another text to replace it. To reject
    it, a check raises `CheckFailed` with the reason, or returns False.

    Args:
        input: For what the user says. A rejection fails the run before any model is paid.
        output: For the final answer. On a rejection the model is told why, and answers again.
        tool_results: For every result and error, in sub-agents too. The model is told only why
            a rejected one is withheld.
        max_rewrites: How often an answer is sent back, before the run fails with `CheckFailed`.
    """

    def __init__(
        self,
        *,
        input: Check | Iterable[Check] = (),
        output: Check | Iterable[Check] = (),
        tool_results: Check | Iterable[Check] = (),
        max_rewrites: int = 2,
    ) -> None:
        check_count("max_rewrites", max_rewrites, least=0)
        self._input, self._output = _listed("input", input), _listed("output", output)
        self._tool_results = _listed("tool_results", tool_results)
        self._max_rewrites, self._holds_back = max_rewrites, bool(self._output)
        if not (self._input or self._output or self._tool_results):
            raise DefinitionError("Checks needs a function in input, output or tool_results.")

    def for_sub_agents(self) -> Middleware | None:
        if not (self._tool_results or self._holds_back):
            return None
        heir = copy.copy(self)
        heir._input, heir._output = [], []
        return heir

    async def on_prompt(self, messages: Sequence[Message]) -> Sequence[Message]:
        return [
            replace(message, text=await _checked(message.text, self._input))
            if isinstance(message, UserMessage)
            else message
            for message in messages
        ]

    async def on_model(
        self, request: ModelRequest, proceed: Callable[[ModelRequest], Awaitable[Reply]]
    ) -> Reply:
        async def unheard() -> list[Reply]:
            return [await proceed(request)]  # Not as a `Reply`, which would then be streamed.

        if not self._holds_back:
            return await proceed(request)
        if not self._output or _is_interim():
            return (await held_back(unheard))[0]
        return await held_back(lambda: self._acceptable_reply(request, proceed))

    async def on_tool(self, request: ToolRequest, proceed: Proceed) -> ToolResult:
        # A sub-agent streams to the same listener, and its words pass no output check.
        result = await (held_back(lambda: proceed(request)) if self._output else proceed(request))
        if result.refused_by:
            return result
        try:
            in_run = place_of(request) is IN_RUN
            text = await _checked(result.text, self._tool_results, has_loop=in_run)
            return replace(result, text=text)
        except CheckFailed as error:
            return request.result(
                f"The call ran, and its result is withheld: {error}", is_error=True
            )

    async def _acceptable_reply(
        self, request: ModelRequest, proceed: Callable[[ModelRequest], Awaitable[Reply]]
    ) -> Reply:
        """A rejected answer is seen by the model alone, and never joins the conversation."""
        rewrites = 0
        while True:
            reply = await proceed(request)
            said = reply.text if request.output_schema is None else unescaped(reply.text)
            try:
                text = await _checked(said, self._output) if said else ""
            except CheckFailed as error:
                if reply.tool_calls or reply.finish != "stop":
                    return replace(reply, message=replace(reply.message, text=""))
                if (rewrites := rewrites + 1) > self._max_rewrites:
                    await fail_until_retried(
                        CheckFailed(str(error)), kind="guard", name="output check"
                    )
                    rewrites = 0
                objection = UserMessage(f"That answer cannot be given: {error} Answer again.")
                request = request.replace(messages=(*request.messages, reply.message, objection))
                continue
            if text == said:
                return reply
            # Beside tool calls, the vendor's signed parts must go back to it as they came.
            message = replace(reply.message, text=text)
            return replace(reply, message=message if reply.tool_calls else AssistantMessage(text))


def _is_interim() -> bool:
    """Whether this turn is for a team's plan or subtask, which is no answer to the user."""
    run = current()
    turn = run.journal.calls[run.call_key or ""]
    return turn.kind == "model_request" and "interim" in (turn.input or {})


def needs_an_agent(checks: Checks) -> bool:
    return bool(checks._input or checks._output)


async def _checked(text: str, checks: Sequence[Check], *, has_loop: bool = True) -> str:
    for check in checks:
        would_stall = has_loop and len(text) >= _LONG_TEXT_CHARS
        found = await asyncio.to_thread(check, text) if would_stall else check(text)
        verdict = await found if inspect.isawaitable(found) else found
        name = getattr(check, "__name__", type(check).__name__)
        if isinstance(verdict, str):
            text = verdict
        elif verdict is False:
            raise CheckFailed(f"It fails the check {name!r}.")
        elif verdict is not None and verdict is not True:
            raise DefinitionError(
                f"The check {name!r} returned a {type(verdict).__name__}. Return None or True to "
                "accept the text, False to reject it, or the text to use instead."
            )
    return text


def _listed(option: str, given: Check | Iterable[Check]) -> list[Check]:
    checks = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for check in checks:
        if not callable(check):
            raise DefinitionError(f"{option} takes functions of one text; got {check!r}.")
    return checks
