"""The base of every evaluator, and the score that it gives."""

import abc
import functools
import inspect
import math
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from troth.core import stable
from troth.evals._calling import result_of
from troth.evals._errors import EvalError
from troth.evals._sample import Sample

Kind = Literal["deterministic", "judge"]


@stable
@dataclass(frozen=True, slots=True)
class Score:
    """An evaluator's ruling. It is true only if it passed.

    Attributes:
        value: The figure behind the ruling, if there is one, such as an F1 or a count.
        reason: For the person who has to fix a failure: what was expected, and what was found.
        details: JSON that the report keeps, such as each criterion's mark.
    """

    passed: bool
    value: float | None = None
    reason: str = ""
    details: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.passed, bool):
            raise EvalError(f"A score's `passed` must be True or False; got {self.passed!r:.80}.")
        if self.value is not None and not (
            isinstance(self.value, int | float) and math.isfinite(self.value)
        ):
            raise EvalError(f"A score's value must be a finite number; got {self.value!r:.80}.")

    def __bool__(self) -> bool:
        return self.passed


@stable
@dataclass(frozen=True)
class Evaluator(abc.ABC):
    """Rules on one sample. To add one, write a frozen dataclass with a `score` method.

    A plain `score` must be quick, as it runs on the event loop. An async one runs as a recorded
    run of its own, so that its model calls are billed, and are not repeated on a resume.

    Attributes:
        name: What reports call it. The default is its class's name, in snake case.
    """

    kind: ClassVar[Kind] = "deterministic"
    name: str = field(default="", kw_only=True, repr=False)

    @abc.abstractmethod
    def score(self, sample: Sample) -> Score | Awaitable[Score]:
        """Raise `EvalError` if the sample lacks what is needed. Never guess a score."""

    @property
    def label(self) -> str:
        """What reports call it."""
        return self.name or snake_case(type(self).__name__)

    def expects_status(self, status: str) -> bool:
        """Whether it rules on a run that ended so. Otherwise only a `done` run is scored."""
        return False


@dataclass(frozen=True)
class FunctionEvaluator(Evaluator):
    """A user's function of a `Sample`. It may be slow, so a sync one runs in a thread."""

    function: Callable[[Sample], Any]

    @property
    def label(self) -> str:
        return self.name or getattr(self.function, "__name__", type(self.function).__name__)

    async def score(self, sample: Sample) -> Score:
        try:
            ruling = await result_of(functools.partial(self.function, sample))
        except BaseException as error:
            # What `pytest.fail` and `pytest.raises` raise is no `Exception`.
            if not (isinstance(error, AssertionError) or type(error).__name__ == "Failed"):
                raise
            return Score(False, reason=str(error) or "An assertion failed.")
        if isinstance(ruling, Score):
            return ruling
        if isinstance(ruling, bool) or type(ruling).__name__ in ("bool", "bool_"):  # Or numpy's.
            return Score(bool(ruling))
        raise EvalError(f"It returned {ruling!r:.80}. Return True, False or a `Score`.")


EvaluatorLike = Evaluator | Callable[[Sample], Any]
"""An evaluator, or a function that stands for one."""


def as_evaluators(given: object) -> tuple[Evaluator, ...]:
    """From one or many evaluators or functions."""
    if isinstance(given, Iterable) and not isinstance(given, str | Mapping):
        return tuple(map(_as_evaluator, given))
    return (_as_evaluator(given),)


def _as_evaluator(given: object) -> Evaluator:
    if isinstance(given, Evaluator):
        return given
    if inspect.isclass(given) and issubclass(given, Evaluator):
        raise EvalError(f"{given.__name__} is a class. Write `{given.__name__}(…)`.")
    if callable(given):
        return FunctionEvaluator(given)
    raise EvalError(f"Expected an evaluator or a function of a Sample; got {given!r:.80}.")


def snake_case(name: str) -> str:
    """`ValidJSON` is `valid_json`, and `TokenF1` is `token_f1`."""
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", "_", name).lower()


def check_fraction(what: str, value: object) -> None:
    if type(value) not in (int, float) or not 0 <= value <= 1:  # type: ignore[operator]
        raise EvalError(f"{what} must be a number from 0 to 1; got {value!r:.80}.")
