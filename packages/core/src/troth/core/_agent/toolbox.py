"""Answers a model's tool calls: the recorded request, the middleware, then the attempt."""

import functools
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextvars import ContextVar
from typing import Any

import msgspec

from troth.core._agent.approval import earlier_prompt, with_approval
from troth.core._agent.middleware import Middleware, ToolRequest, tool_chain
from troth.core._agent.tool import Tool
from troth.core._kernel.calls import call
from troth.core._kernel.parallel import run_branches
from troth.core._kernel.policy import CallSpec
from troth.core._kernel.scope import SCOPE
from troth.core._models.messages import Image, Message, ToolCall, ToolResult
from troth.core._tracebacks import told_to_a_model
from troth.core._values.codec import Codec, StructCodec
from troth.core._values.plain import encode
from troth.core._wording import choices_hint
from troth.core.errors import InvalidValue

# What the agents around this code pass on to an agent that it calls.
INHERITED: ContextVar[Sequence[Middleware]] = ContextVar("troth_inherited", default=())


class Toolbox:
    def __init__(self, agent: str, tools: Sequence[Tool], middleware: Sequence[Middleware]) -> None:
        self._agent = agent
        self._tools = {tool.name: tool for tool in tools}
        self._chains: dict[str, Callable[[ToolRequest], Awaitable[ToolResult]]] = {
            tool.name: tool_chain(middleware, tool.middleware, _ruled_attempt) for tool in tools
        }
        of_agent = passed_on(middleware)
        # A tool's own limit is about that tool alone. What only ever adds up goes on into it.
        self._passed_on = {
            tool.name: of_agent + passed_on(own for own in tool.middleware if not own.replaces(own))
            for tool in tools
        }
        self.schemas = tuple(tool.schema for tool in tools)
        self.polling = frozenset(tool.name for tool in tools if tool.polling)

    async def answer_all(
        self, calls: Sequence[ToolCall], messages: Sequence[Message], limit: int
    ) -> list[ToolResult]:
        if len(calls) == 1:
            return [await self._answer(calls[0], messages)]
        return await run_branches(
            SCOPE.get(), len(calls), lambda index: self._answer(calls[index], messages), limit
        )

    def _answer(self, asked: ToolCall, messages: Sequence[Message]) -> Awaitable[ToolResult]:
        return call(
            _request_spec(asked.name),
            lambda: self._through_middleware(asked, messages),
            describe=lambda: {"id": asked.id, "agent": self._agent},
        )

    async def _through_middleware(self, asked: ToolCall, messages: Sequence[Message]) -> ToolResult:
        if (fault := self._fault(asked)) is not None:
            return ToolResult(asked.id, asked.name, fault, is_error=True, refused_by="bad call")
        request = ToolRequest(
            tool=self._tools[asked.name],
            id=asked.id,
            # A copy, since the model's own message must stay as it was recorded.
            arguments=msgspec.to_builtins(asked.arguments),
            agent_name=self._agent,
            messages=messages,
        )
        outside = INHERITED.set(self._passed_on[asked.name])
        try:
            return await self._chains[asked.name](request)
        finally:
            INHERITED.reset(outside)

    def _fault(self, asked: ToolCall) -> str | None:
        if asked.name not in self._tools:
            return f"There is no tool {asked.name!r}. {choices_hint(asked.name, self._tools)}"
        if asked.malformed is not None:
            return "The arguments were not a JSON object. Call the tool again with valid JSON."
        try:
            self._tools[asked.name].check_arguments(asked.arguments)
        except InvalidValue as error:
            return f"{error} Call the tool again with that fixed."
        return None


def passed_on(middleware: Iterable[Middleware]) -> list[Middleware]:
    heirs = (item.for_sub_agents() for item in middleware)
    return [item for item in heirs if item is not None]


@functools.cache
def _result_codec() -> Codec:
    return StructCodec(ToolResult)


@functools.lru_cache(maxsize=1024)
def _request_spec(name: str) -> CallSpec:
    usable = 0 < len(name) <= 200 and name.isprintable()  # A model can send any name at all.
    return CallSpec(
        kind="tool_request",
        name=name if usable else "(invalid)",
        effect="none",
        output=_result_codec(),
        commit=False,
    )


def _ruled_attempt(request: ToolRequest) -> Awaitable[ToolResult]:
    """A person's "no" holds even if the middleware that asked is gone after the pause."""
    if request.approved is None and (prompt := earlier_prompt()) is not None:
        return with_approval(request, _attempt, prompt=prompt)
    return _attempt(request)


async def _attempt(request: ToolRequest) -> ToolResult:
    try:
        output = await request.tool.attempt(request.arguments)
    except Exception as error:  # noqa: BLE001 - recorded already, and the model may recover
        return request.result(told_to_a_model(error), is_error=True)
    parts = output if isinstance(output, list) else [output]
    if not (images := [*filter(_is_image, parts)]):
        return request.result(_as_text(output))
    text = "\n".join(_as_text(part) for part in parts if not _is_image(part))
    pictures = msgspec.convert(images, tuple[Image, ...])
    return ToolResult(request.id, request.tool.name, text, images=pictures)


def _as_text(output: Any) -> str:
    return output if isinstance(output, str) else encode(output).decode()


def _is_image(part: Any) -> bool:
    if not isinstance(part, dict) or part.keys() != {"data", "media_type"}:
        return False
    try:
        return msgspec.convert(part, Image).media_type.startswith("image/")
    except msgspec.ValidationError:
        return False
