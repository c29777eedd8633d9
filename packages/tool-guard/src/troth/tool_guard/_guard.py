"""What the guards share: where they apply, and the checks on their options."""

from collections.abc import Sequence
from enum import IntEnum

from troth.core import Middleware
from troth.core.errors import DefinitionError
from troth.tool_guard._place import Exceptions


class Depth(IntEnum):
    """These come after any approval, as what they find holds only for the moment."""

    FAILURES = 1  # It may wait for other calls, which must not outdate what the others find.
    BREAKER = 2  # What it refuses should take no turn of a rate.
    RATE = 3


class Limit(Middleware):
    """It applies to sub-agents too, and gives way to one of its kind that is set further in."""

    def replaces(self, outer: Middleware) -> bool:
        return type(outer) is type(self)

    def for_sub_agents(self) -> Middleware | None:
        return self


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
