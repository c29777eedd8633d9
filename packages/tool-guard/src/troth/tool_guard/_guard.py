"""What the guards share: reaching into sub-agents, and bringing a stubborn model to an answer."""

from collections.abc import Awaitable, Callable, Sequence
from enum import IntEnum

from troth.core import Middleware, current
from troth.core.errors import DefinitionError
from troth.core.models import AssistantMessage, Message, ModelRequest, Reply, ToolResult
from troth.tool_guard._place import Exceptions

_PATIENCE = 5  # Turns in a row on which guards or a person may refuse every call.
_NOT_BY_A_GUARD = ("", "bad call")


class Depth(IntEnum):
    """These come after any approval, as what they find holds only for the moment."""

    FAILURES = 1  # It may wait for other calls, which must not outdate a turn of the rate.
    RATE = 2
    BREAKER = 3  # It may open during either wait.


class Limit(Middleware):
    """It applies to sub-agents too, and gives way to one of its kind that is set further in."""

    def replaces(self, outer: Middleware) -> bool:
        return type(outer) is type(self)

    def for_sub_agents(self) -> Middleware | None:
        return self


class Refuser(Limit):
    async def on_model(
        self, request: ModelRequest, proceed: Callable[[ModelRequest], Awaitable[Reply]]
    ) -> Reply:
        return await proceed(after_refusals(request))


def after_refusals(request: ModelRequest) -> ModelRequest:
    if not (request.messages and getattr(request.messages[-1], "is_error", False)):
        return request
    if (turns := _refused_turns(request.messages)) >= _PATIENCE:
        return without_calls(request, keep_tools=turns == _PATIENCE)
    run = current()
    # No call of the last turn would run. A model that is getting on ends at the limit instead.
    is_last = (run.journal.calls[run.call_key or ""].input or {}).get("last_turn")
    return without_calls(request, keep_tools=True) if is_last else request


def without_calls(request: ModelRequest, *, keep_tools: bool) -> ModelRequest:
    """Some APIs want tools defined beside a history of calls, and some ignore `tool_choice`."""
    return request.replace(tools=request.tools if keep_tools else (), tool_choice="none")


def _refused_turns(messages: Sequence[Message]) -> int:
    turns = 0
    for message in reversed(messages):
        if isinstance(message, AssistantMessage):
            turns += 1
        elif not isinstance(message, ToolResult) or message.refused_by in _NOT_BY_A_GUARD:
            break
    return turns


def check_choice(option: str, given: object, allowed: Sequence[str]) -> None:
    if given not in allowed:
        choices = " or ".join(map(repr, allowed))
        raise DefinitionError(f"{option} must be {choices}; got {given!r}.")


def check_exceptions(option: str, given: Exceptions) -> None:
    classes = given if isinstance(given, tuple) else (given,)
    if not classes or not all(isinstance(c, type) and issubclass(c, Exception) for c in classes):
        raise DefinitionError(f"{option} must be an exception class or a tuple; got {given!r}.")


def check_service(given: object) -> None:
    if given is not None and not (isinstance(given, str) and given and given.isprintable()):
        raise DefinitionError(f"service must be a name, such as 'orders'; got {given!r}.")
