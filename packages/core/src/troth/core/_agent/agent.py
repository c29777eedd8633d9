"""`Agent`: a model, its tools, and the loop between them."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from types import UnionType
from typing import Any, Self

from troth.core._agent.base import BaseAgent, Screen
from troth.core._agent.loop import Loop
from troth.core._agent.middleware import Middleware, check_middleware, hooks, nested, with_those_of
from troth.core._agent.output import TypedOutput
from troth.core._agent.tool import Tool, tool
from troth.core._agent.toolbox import INHERITED
from troth.core._kernel.policy import check_count, check_name
from troth.core._models.messages import Message
from troth.core._models.model import Model
from troth.core._runner.workflow import Report
from troth.core._stability import stable
from troth.core._typing import Output, TypeForm
from troth.core._values.codec import Codec
from troth.core._values.json_shape import JsonShape
from troth.core._wording import choices_hint, shorten
from troth.core.errors import DefinitionError

_TEXT: Any = str


@stable
@dataclass(frozen=True, eq=False)
class Agent(BaseAgent[Output]):
    """Asks a model, runs the tools that it calls, and repeats until it answers.

    >>> from troth.core.testing import ScriptedModel
    >>> Agent(ScriptedModel(["Hello."])).run_sync("Hi").output
    'Hello.'

    Attributes:
        description: What the agent is for, as a lead or an agent that has it as a tool is told.
        tools: Tools, plain functions, other agents, and toolkits (any iterable of those).
        output: The answer's type. Anything but `str` is asked for as JSON, and validated.
        tool_choice: `"required"` or a tool's name forces a call on the first turn only.
        max_turns: The most model requests. The run then stops with the status `limit`.
        max_repairs: How often an answer that does not fit `output` is sent back.
        stall_after: Turns in a row on the same calls and results before the status is `stalled`.
    """

    model: Model
    _: KW_ONLY
    name: str = "agent"
    instructions: str = ""
    description: str = ""
    tools: Sequence[Any] = ()
    middleware: Sequence[Middleware] = ()
    output: TypeForm[Output] | UnionType | JsonShape = _TEXT
    tool_choice: str = "auto"
    max_turns: int = 25
    max_repairs: int = 2
    tool_concurrency: int = 16
    stall_after: int | None = 6
    version: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "tools", tuple(_flattened(self.tools)))
        object.__setattr__(self, "middleware", tuple(self.middleware))
        _check(self)
        _ = self._loop  # Builds the schemas, so that a bad one fails here.

    def with_model(self, model: Model) -> Self:
        """A copy that calls this model. Agents among its tools keep their own."""
        return dataclasses.replace(self, model=model)

    @functools.cached_property
    def _output_codec(self) -> Codec:
        return Codec(self.output, owner=f"The output of agent {self.name!r}")

    @functools.cached_property
    def _typed(self) -> TypedOutput | None:
        return None if self.output is str else TypedOutput(self._output_codec)

    @functools.cached_property
    def _loop(self) -> Loop:
        return Loop(self, self._typed)

    def _loop_here(self) -> Loop:
        inherited = INHERITED.get()
        return Loop(self, self._typed, inherited) if inherited else self._loop

    @property
    def _summary(self) -> str:
        purpose = self.description or shorten(" ".join(self.instructions.split()), 300)
        tools = ", ".join(item.name for item in self.tools)
        return f"{purpose} Tools: {tools}.".strip() if tools else purpose

    def _screens(self) -> Sequence[Screen]:
        middleware = nested(INHERITED.get(), self.middleware)
        return hooks(with_those_of(self.tools, middleware), "on_prompt")

    async def _respond(self, messages: Sequence[Message], _: Report) -> tuple[Any, list[Message]]:
        return await self._loop_here().converse(messages)


def _flattened(given: Any) -> Iterator[Tool]:
    if isinstance(given, Tool):
        yield given
    elif hasattr(given, "as_tool"):
        yield given.as_tool()
    elif isinstance(given, Iterable) and not isinstance(given, str | dict):
        for item in given:
            yield from _flattened(item)
    else:
        yield tool(given)


def _check(agent: Agent) -> None:
    if not isinstance(agent.model, Model):
        raise DefinitionError(
            f"An agent needs a Model, such as `connect('ollama:NAME')`; got {agent.model!r}."
        )
    check_name("An agent's name", agent.name)
    check_count("max_turns", agent.max_turns)
    check_count("max_repairs", agent.max_repairs, least=0)
    check_count("tool_concurrency", agent.tool_concurrency)
    if agent.stall_after is not None:
        check_count("stall_after", agent.stall_after, least=2)
    if not isinstance(agent.instructions, str):
        raise DefinitionError("Instructions are text. To vary them, use `Middleware.on_model`.")
    check_middleware([*agent.middleware, *(m for t in agent.tools for m in t.middleware)])
    names = [item.name for item in agent.tools]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise DefinitionError(f"Agent {agent.name!r} has two tools named {twice!r}. Rename one.")
    choices = ["auto", "none", *(["required"] if names else []), *names]
    if agent.tool_choice not in choices:
        hint = choices_hint(agent.tool_choice, choices)
        raise DefinitionError(f"tool_choice={agent.tool_choice!r} is not allowed. {hint}")
