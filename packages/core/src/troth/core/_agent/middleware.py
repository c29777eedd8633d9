"""The one seam around an agent's model calls, tool calls and final answer."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from troth.core._agent.tool import Tool
from troth.core._kernel.threads import is_async
from troth.core._models.exchange import ModelRequest, Reply
from troth.core._models.messages import Message, ToolResult
from troth.core._stability import beta, stable
from troth.core.errors import DefinitionError

_HOOKS = ("on_prompt", "on_model", "on_tool", "on_answer")


@stable
@dataclass(frozen=True, slots=True, kw_only=True)
class ToolRequest:
    """A model's call of a tool, with arguments that fit it. Vary it with `dataclasses.replace`.

    Attributes:
        messages: The agent's messages, up to the one that makes this call. Do not change them.
        approved: Set by `with_approval`. It holds only for the tool and arguments that were shown.
        vetoes: Each may give a refusal of what a person edits the call into further in.
    """

    tool: Tool
    id: str
    arguments: dict[str, Any]
    agent_name: str
    messages: Sequence[Message] = field(default=(), repr=False)
    approved: bytes | None = field(default=None, repr=False)
    vetoes: tuple[Callable[["ToolRequest"], ToolResult | None], ...] = field(default=(), repr=False)

    def result(self, text: str, *, is_error: bool = False) -> ToolResult:
        """What to tell the model instead of running the tool."""
        return ToolResult(self.id, self.tool.name, text, is_error)

    def refusal(self, text: str, *, by: str) -> ToolResult:
        """An error result that limits, statistics and verdicts know for a call that never ran."""
        return ToolResult(self.id, self.tool.name, text, is_error=True, refused_by=by)


@stable
class Middleware:
    """Override any of the hooks. The first middleware in a list is the outermost.

    A hook may call steps and `ask`, before or after `proceed`. It runs again on a resume, but
    what `proceed` did is recorded apart and is never repeated. An exception fails the agent.
    """

    @property
    def depth(self) -> int:
        """A greater depth goes nearer to the tool, wherever it is set. Approvals are at 0."""
        return 0

    def replaces(self, outer: "Middleware") -> bool:
        """Whether this, set on a tool or a sub-agent, takes the place of one set further out."""
        return False

    def for_sub_agents(self) -> "Middleware | None":
        """What applies to the agents that run inside the tools that this covers, if anything."""
        return None

    async def on_prompt(self, messages: Sequence[Message]) -> Sequence[Message]:
        """Once, with what the agent is given. It and its conversation get what this returns."""
        return messages

    async def on_model(
        self, request: ModelRequest, proceed: Callable[[ModelRequest], Awaitable[Reply]]
    ) -> Reply:
        """Go around a model call. `await proceed(request)` makes it."""
        return await proceed(request)

    async def on_tool(
        self, request: ToolRequest, proceed: Callable[[ToolRequest], Awaitable[ToolResult]]
    ) -> ToolResult:
        """A tool's exception arrives here as a result with `is_error` set."""
        return await proceed(request)

    async def on_answer(self, answer: Any) -> str | None:
        """Return None to accept the final answer, or text that sends the model back to work."""
        return None


def check_middleware(middleware: Sequence[object]) -> None:
    for item in middleware:
        if not isinstance(item, Middleware):
            raise DefinitionError(f"Middleware must be an instance of Middleware; got {item!r}.")
        _check_hooks(item)


def _check_hooks(item: Middleware) -> None:
    """A guard whose hook is misspelt would let everything through."""
    cls, unused = type(item), [name for name in _HOOKS if not hooks([item], name)]
    for name in _HOOKS:
        if not (is_async(hook := getattr(cls, name)) or is_async(inspect.unwrap(hook))):
            raise DefinitionError(f"{cls.__name__}.{name} must be an `async def`.")
    for name in dir(cls):
        meant = [hook for hook in unused if name.startswith(hook) and name != hook]
        if meant and is_async(getattr(cls, name)):
            raise DefinitionError(f"{cls.__name__}.{name} is no hook. Did you mean {meant[0]!r}?")
    if len(unused) == len(_HOOKS) and cls is not Middleware:
        raise DefinitionError(f"{cls.__name__} overrides none of {', '.join(_HOOKS)}. Define one.")


def nested(outer: Sequence[Middleware], inner: Sequence[Middleware]) -> list[Middleware]:
    """Both lists, without what the inner one replaces, in order of depth."""
    kept = [item for item in outer if not any(own.replaces(item) for own in inner)]
    return sorted([*kept, *inner], key=lambda item: item.depth)


def with_those_of(tools: Sequence[Tool], middleware: Sequence[Middleware]) -> list[Middleware]:
    """An agent's middleware and then its tools' own, each once."""
    of_tools = (item for tool in tools for item in tool.middleware)
    return list({id(item): item for item in (*middleware, *of_tools)}.values())


@beta
def tool_chain(
    outer: Sequence[Middleware],
    own: Sequence[Middleware],
    attempt: Callable[[ToolRequest], Awaitable[ToolResult]],
) -> Callable[[ToolRequest], Awaitable[ToolResult]]:
    """The `on_tool` hooks around an attempt, in the order in which an agent runs them."""
    return chain(nested(outer, own), "on_tool", attempt)


def hooks(middleware: Sequence[Middleware], name: str) -> list[Callable[..., Awaitable[Any]]]:
    """The overridden hooks of this name."""
    default = getattr(Middleware, name)
    return [getattr(item, name) for item in middleware if getattr(type(item), name) is not default]


def chain(
    middleware: Sequence[Middleware], name: str, innermost: Callable[[Any], Awaitable[Any]]
) -> Callable[[Any], Awaitable[Any]]:
    for hook in reversed(hooks(middleware, name)):
        innermost = functools.partial(_through, hook, innermost)
    return innermost


def _through(hook: Callable[..., Awaitable[Any]], proceed: Any, request: Any) -> Awaitable[Any]:
    return hook(request, proceed)
