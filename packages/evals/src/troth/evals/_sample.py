"""What an evaluator is shown."""

import json
from dataclasses import dataclass, field
from typing import Any

from troth.core import stable
from troth.core.diagnostics import displayable
from troth.core.journal import Journal, masked_copy
from troth.evals._case import Case
from troth.evals._errors import EvalError
from troth.evals._tool_results import tool_outcomes

_LONGEST_SECRET = 2_000


@stable
@dataclass(frozen=True, slots=True, eq=False)
class Sample:
    """One outcome of a case.

    Asking for what it lacks raises `EvalError`, so that no evaluator passes for want of evidence.

    Attributes:
        output: What the target gave, in its annotated type or else as JSON. Of a team, it is the
            answer.
        journal: The run behind the output, if there was one.
    """

    output: Any
    case: Case = field(default_factory=Case)
    journal: Journal | None = field(default=None, repr=False)

    @property
    def data(self) -> Any:
        """The output as plain JSON."""
        if self.output is None:
            stopped = self.journal and self.journal.stopped
            if stopped and stopped.status != "done":
                raise EvalError(f"There is no output, as the run ended as {stopped.status!r}.")
            raise EvalError("The output is None. Make the target return its answer.")
        return displayable(self.output)

    @property
    def text(self) -> str:
        """The output if it is text, and otherwise its JSON."""
        return as_text(self.data)

    @property
    def expected(self) -> Any:
        """The case's reference answer, as plain JSON."""
        if self.case.expected is None:
            raise EvalError("The case has no `expected`. Give it one.")
        return displayable(self.case.expected)

    @property
    def run(self) -> Journal:
        """The journal, for an evaluator of what the run did."""
        journal = journal_of(self)
        if not (journal.calls or journal.questions):
            raise EvalError(
                "The run recorded no call, so what it did is unknown. Troth sees only its own "
                "models, tools and steps, and none under another `Runner` or thread."
            )
        return journal

    @property
    def passages(self) -> tuple[str, ...]:
        """The case's `context`, or else what the run's tools told the model."""
        if self.case.context:
            return tuple(self.case.context)
        outcomes = tool_outcomes(self.journal) if self.journal else ()
        results = (outcome.result for outcome in outcomes if not outcome.is_agents)
        if found := tuple(as_text(result) for result in results if result not in (None, "")):
            return found
        raise EvalError("The case has no `context`, and no tool gave a result. Give it one.")


def journal_of(sample: Sample) -> Journal:
    if sample.journal is None:
        raise EvalError(
            "There is an output but no run. Give the suite a target, or score a journal."
        )
    return sample.journal


def as_text(value: Any) -> str:
    """Text as it is, and any other value as JSON."""
    plain = displayable(value)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def shortened(text: str, limit: int) -> str:
    """A text is masked before it is cut, since no mask would know the half of a secret."""
    if len(text) <= limit:
        return text
    start: str = masked_copy(text[: limit + _LONGEST_SECRET])
    return start[: limit - 1] + "…"


def quoted(value: Any, limit: int = 80) -> str:
    """A value on one short line and without its secrets, for a reason or a message."""
    if isinstance(value, str):
        return repr(shortened(masked_copy(as_text(value[: limit + _LONGEST_SECRET])), limit))
    return shortened(as_text(masked_copy(displayable(value))), limit)
