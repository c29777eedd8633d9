"""How a recorded call behaves: what it stores, and what follows a failure or a crash."""

import math
import random
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Protocol

from troth.core._models.usage import Usage
from troth.core._stability import beta, stable
from troth.core._values.codec import ANY
from troth.core.errors import DefinitionError, MemberFailed, ModelError, TrothError


class Storage(Protocol):
    """What the kernel needs of a `Codec`."""

    def store(self, value: Any, what: str) -> tuple[Any, Any]: ...

    def load(self, stored: Any, what: str) -> Any: ...


@stable
@dataclass(frozen=True, slots=True)
class Retry:
    """When to try a failed call again. The count is in the journal, so it survives a restart.

    Recorded calls inside it that succeeded are reused, and only the one that failed runs again.

    Attributes:
        attempts: Tries in all, the first included.
        on: The exceptions worth another try. Of Troth's own, only `ModelError` can be.
        delay: Seconds before the second try. It doubles each time, with jitter.
    """

    attempts: int = 3
    _: KW_ONLY
    on: type[Exception] | tuple[type[Exception], ...] = Exception
    delay: float = 0.2
    max_delay: float = 30.0

    def __post_init__(self) -> None:
        check_count("Retry(attempts=…)", self.attempts)
        classes = self.on if isinstance(self.on, tuple) else (self.on,)
        if not all(isinstance(cls, type) and issubclass(cls, Exception) for cls in classes):
            raise DefinitionError(f"Retry(on={self.on!r}) needs exception classes.")
        if not (self.delay >= 0 and self.max_delay >= 0):
            raise DefinitionError("Retry's delays must be zero or more seconds.")

    def allows(self, error: Exception, retries: int) -> bool:
        """Whether this error gets another try, after this many retries."""
        if isinstance(error, MemberFailed) and isinstance(error.__cause__, Exception):
            return self.allows(error.__cause__, retries)
        ours = isinstance(error, TrothError) and not isinstance(error, ModelError)
        return retries + 1 < self.attempts and isinstance(error, self.on) and not ours

    def wait(self, retries: int) -> float:
        """The seconds before the next try, after this many retries."""
        return min(self.max_delay, self.delay * 2.0 ** min(retries, 32)) * random.uniform(0.75, 1)


@beta
@dataclass(frozen=True, slots=True, kw_only=True)
class CallSpec:
    """A kind of recorded call.

    Attributes:
        effect: What the body itself does to the world, apart from its own recorded calls. After
            a crash inside it, `"none"` and `"idempotent"` run again and `"once"` pauses the run.
        output: The `Codec` of the result.
        commit: Whether the result is stored before the caller goes on, or with the next commit.
        anchored: Whether its identity ignores the parallel branch that it is in. Then the name
            and identity must tell it from every call that runs beside it.
        usage: Reads tokens and cost from the result.
    """

    kind: str
    name: str
    effect: Literal["none", "idempotent", "once"]
    output: Storage = ANY
    timeout: float | None = None
    retry: Retry | None = None
    commit: bool = True
    anchored: bool = False
    usage: Callable[[Any], Usage] | None = None

    def __post_init__(self) -> None:
        check_name(f"A {self.kind}'s name", self.name)
        if self.timeout is not None:
            check_seconds(f"The timeout of {self}", self.timeout)

    def __str__(self) -> str:
        return call_label(self.kind, self.name)


def call_label(kind: str, name: str) -> str:
    return f"{kind.replace('_', ' ')} {name!r}"


def as_retry(retry: Retry | int | None) -> Retry | None:
    return retry if retry is None or isinstance(retry, Retry) else Retry(retry)


@beta
def check_count(what: str, value: object, *, least: int = 1) -> None:
    """Raise `DefinitionError` unless an option is a whole number of at least `least`."""
    if type(value) is not int or value < least:
        raise DefinitionError(f"{what} must be a whole number, {least} or more; got {value!r}.")


@beta
def check_seconds(what: str, value: Any) -> None:
    """Raise `DefinitionError` unless an option is a finite number above zero."""
    if type(value) not in (int, float) or not 0 < value < math.inf:
        raise DefinitionError(f"{what} must be a number of seconds above zero; got {value!r}.")


def check_name(what: str, value: object) -> None:
    if not (isinstance(value, str) and 0 < len(value) <= 200 and value.isprintable()):
        shown = repr(value)[:80]
        raise DefinitionError(f"{what} must be 1 to 200 printable characters; got {shown}.")
