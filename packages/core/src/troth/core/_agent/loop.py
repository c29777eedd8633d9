"""The agent loop. It is plain code over recorded calls, and knows nothing of resuming."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from troth.core._agent.middleware import Middleware, chain, hooks, nested, with_those_of
from troth.core._agent.output import TypedOutput
from troth.core._agent.toolbox import Toolbox
from troth.core._agent.unusable import fail_until_retried, why_unusable
from troth.core._kernel.calls import call
from troth.core._kernel.policy import CallSpec
from troth.core._models.exchange import ModelRequest, Reply
from troth.core._models.messages import (
    AssistantMessage,
    Message,
    ToolCall,
    ToolResult,
    UserMessage,
)
from troth.core._models.model import recorded_reply, reply_codec
from troth.core._values.plain import canonical
from troth.core.errors import InvalidValue, LimitReached, ModelError, Stalled

if TYPE_CHECKING:
    from troth.core._agent.agent import Agent

_PATIENCE = 5  # Turns in a row on which middleware or a person may refuse every call.


class Loop:
    """Unless its answer `is_final`, no `on_answer` hook judges it, and its turns are `interim`."""

    def __init__(
        self,
        agent: "Agent",
        typed: TypedOutput | None,
        inherited: Sequence[Middleware] = (),
        *,
        is_final: bool = True,
    ) -> None:
        self._agent, self._typed, self._is_final = agent, typed, is_final
        middleware = nested(inherited, agent.middleware)
        self._toolbox = Toolbox(agent.name, agent.tools, middleware)
        every = with_those_of(agent.tools, middleware)
        self._ask_model = chain(every, "on_model", functools.partial(recorded_reply, agent.model))
        self._checks = hooks(every, "on_answer") if is_final else []
        self._turn = CallSpec(
            kind="model_request", name=agent.name, effect="none", output=reply_codec(), commit=False
        )
        self._check = CallSpec(kind="answer_check", name=agent.name, effect="none")
        parts = (agent.instructions, self._typed.instructions if self._typed else "")
        self._instructions = "\n\n".join(filter(None, parts))

    async def converse(self, earlier: Sequence[Message]) -> tuple[Any, list[Message]]:
        """Give the answer, and the messages that led to it."""
        agent, messages = self._agent, list(earlier)
        repeats, repairs, choice = _Repeats(self._toolbox.polling), 0, agent.tool_choice
        for turn in range(1, agent.max_turns + 1):
            may_repair, is_last = repairs < agent.max_repairs, turn == agent.max_turns
            said = await self._next_message(messages, choice, may_repair, is_last=is_last)
            messages.append(said)
            choice = "none" if agent.tool_choice == "none" else "auto"  # Forcing would never end.
            if said.tool_calls:
                if not is_last:  # No model would see the last turn's results.
                    messages += await self._use_tools(said.tool_calls, messages, repeats)
                continue
            try:
                answer = said.text if self._typed is None else self._typed.read(said.text)
            except InvalidValue as error:
                repairs, choice = repairs + 1, "none"
                messages.append(UserMessage(f"{error} Answer again, with only the corrected JSON."))
                continue
            if (objection := await self._objection(answer)) is None:
                return answer, messages[len(earlier) :]
            messages.append(UserMessage(objection))
        raise LimitReached(
            f"Agent {agent.name!r} gave no accepted answer in {agent.max_turns} model requests. "
            "Raise its `max_turns` and resume, or see in the journal what it kept doing."
        )

    async def _next_message(
        self, messages: list[Message], tool_choice: str, may_repair: bool, *, is_last: bool
    ) -> AssistantMessage:
        def through_middleware() -> Any:
            # Some APIs want tools defined beside a history of calls, and some ignore `tool_choice`.
            patience_left = _PATIENCE - _refused_turns(messages)
            request = ModelRequest(
                messages=tuple(messages),
                instructions=self._instructions,
                tools=self._toolbox.schemas if patience_left >= 0 else (),
                tool_choice=tool_choice if patience_left > 0 else "none",
                output_schema=self._typed.schema if self._typed else None,
            )
            return self._ask_model(request)

        name, must_fit = self._agent.name, None if may_repair else self._typed
        marks = {"last_turn": True} if is_last else {}
        if not self._is_final:
            marks["interim"] = True
        while True:
            # The prompt is no part of the identity, so instructions can change during a pause.
            reply: Reply = await call(
                self._turn,
                through_middleware,
                describe=lambda: marks or None,
            )
            if (reason := why_unusable(name, reply, must_fit)) is None:
                return _with_distinct_ids(reply.message, len(messages))
            await fail_until_retried(ModelError(reason), kind="unusable_reply", name=name)
            if reply.finish == "stop" and not is_last:
                # One more repair, as a cache would give the same request the same reply.
                return reply.message

    async def _use_tools(
        self, calls: Sequence[ToolCall], messages: list[Message], repeats: "_Repeats"
    ) -> list[ToolResult]:
        agent = self._agent
        results = await self._toolbox.answer_all(calls, messages, agent.tool_concurrency)
        if agent.stall_after is not None and repeats.count(calls, results) >= agent.stall_after:
            raise Stalled(
                f"Agent {agent.name!r} has spent {agent.stall_after} turns on the same calls "
                f"with the same results, the last being {calls[-1].name!r}. If it is waiting "
                "for a change, mark that tool `polling=True`."
            )
        return results

    async def _objection(self, answer: Any) -> str | None:
        async def first_objection() -> str | None:
            for check in self._checks:
                if objection := await check(answer):
                    return str(objection)
            return None

        found: str | None = await call(self._check, first_objection) if self._checks else None
        return found


class _Repeats:
    """Counts turns in a row that brought nothing new. Failing tools are a tool limit's job."""

    def __init__(self, polling: frozenset[str]) -> None:
        self._polling = polling
        self._seen: set[int] = set()
        self._streak = 0

    def count(self, calls: Sequence[ToolCall], results: Sequence[ToolResult]) -> int:
        known, expected = len(self._seen), False
        for asked, result in zip(calls, results, strict=True):
            expected |= result.is_error or result.name in self._polling
            self._seen.add(
                hash((asked.name, canonical(asked.arguments), result.text, result.images))
            )
        self._streak = 1 if expected or len(self._seen) > known else self._streak + 1
        return self._streak


def _refused_turns(messages: Sequence[Message]) -> int:
    turns = 0
    for message in reversed(messages):
        if isinstance(message, AssistantMessage):
            turns += 1
        elif not isinstance(message, ToolResult) or message.refused_by in ("", "bad call"):
            break
    return turns


def _with_distinct_ids(message: AssistantMessage, position: int) -> AssistantMessage:
    """Some servers send no call ids, or the same one twice."""
    ids = {asked.id for asked in message.tool_calls}
    if len(ids) == len(message.tool_calls) and "" not in ids:
        return message
    calls = tuple(
        msgspec.structs.replace(asked, id=f"call_{position}_{index}")
        for index, asked in enumerate(message.tool_calls)
    )
    return msgspec.structs.replace(message, tool_calls=calls)
