"""Who calls a guarded function, and so what form its results and its pauses take."""

from collections.abc import Awaitable, Callable
from typing import Any

from troth.core.errors import UsageError
from troth.tool_guard._place import Values
from troth.tool_guard._plain.values import as_text, like

Ask = Callable[[dict[str, Any]], Awaitable[Any]]


class Caller:
    """Plain code. A framework's subclass overrides what it does in its own way."""

    asks_again = False  # After an answer that does not fit, in place of raising.
    checks_types = True  # Whether the arguments can be taken to fit the annotations.

    def text_of(self, value: Any) -> str:
        """What a model would read of the function's value."""
        return as_text(value)

    def with_text(self, value: Any, text: str) -> Any:
        return like(value, text)

    def failure(self, text: str) -> Any:
        """What to return for a refusal or an exception."""
        return text

    async def answer(self, question: dict[str, Any], ask: Ask | None, notes: Values) -> Any:
        if ask is None:
            raise UsageError(
                f"A Policy asks before {question['tool']}, and there is nobody to ask. Give Limits "
                "an `ask=` function, such as LangGraph's `interrupt`. In ADK, give the tool a "
                "`tool_context` parameter."
            )
        return await ask(question)

    async def was_asked(self, call: dict[str, Any], notes: Values) -> bool:
        """Whether a ruling on this `tool` and its `arguments` awaits, from before a pause."""
        return False

    async def note_the_end(self, notes: Values) -> None:
        """The function has ended, so an approval that it had is used up."""

    def check_not_paused(self, value: Any) -> None:
        """Raise `NotRun` if the function has returned only to be called again after a pause."""
