"""A run as the rules that users write see it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from troth.contract_verifier._verdict import RuleResult
from troth.core import beta

StepKind = Literal[
    "read", "change", "command", "fetch", "retrieval", "artifact", "tool", "model", "approval"
]


@beta
@dataclass(frozen=True, slots=True)
class RunStep:
    """One piece of evidence. A call is followed by what it did, under the same `number`.

    Attributes:
        subject: The path, command, URL or query, or the name of the tool, model or action.
        ok: Whether it happened and succeeded, or was approved. None if the record does not say.
        observed: The verifier saw it for itself, and was not merely told.
        arguments: A tool's.
        output: A command's or a tool's, or what a change wrote, where the record has it.
    """

    number: int
    kind: StepKind
    subject: str
    ok: bool | None
    observed: bool = False
    arguments: object = None
    output: object = None


@beta
@dataclass(frozen=True, slots=True)
class RunRecord:
    """What a run did, whatever its source. Paths are relative to the project's folder.

    `final_output` is None if the run gave no answer.
    """

    goal: str
    final_output: object
    steps: tuple[RunStep, ...]

    def subjects(self, kind: StepKind) -> list[str]:
        """The subject of each step of one kind, such as every changed path."""
        return [step.subject for step in self.steps if step.kind == kind]


# None or True passes. False fails, and so does text, which is then the reason.
Rule = Callable[[RunRecord], RuleResult | str | bool | None]
