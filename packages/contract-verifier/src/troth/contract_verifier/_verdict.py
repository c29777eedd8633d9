"""The result of judging a run."""

from dataclasses import dataclass, field
from typing import Any, Literal

from troth.core import stable

Status = Literal["pass", "fail", "unknown"]
Outcome = Literal["VERIFIED", "PARTIAL", "BLOCKED"]
NOT_UNDERSTOOD = "not understood: "  # Starts a line of evidence that names unknown tools.
_EXIT_STATUS = {"VERIFIED": 0, "BLOCKED": 1, "PARTIAL": 3}
_STEPS_SHOWN = 4


@stable
@dataclass(frozen=True, slots=True)
class RuleResult:
    """How one rule stands.

    Attributes:
        evidence: The steps that decided it, one line each.
        fix: What to do about it. Empty when the rule holds.
        advisory: Its failure makes the run PARTIAL, and not BLOCKED.
    """

    id: str
    status: Status
    reason: str
    evidence: tuple[str, ...] = ()
    fix: str = ""
    advisory: bool = False


@stable
@dataclass(frozen=True, slots=True)
class Verdict:
    """Every rule's result for one run.

    Attributes:
        source: Names the run.
        previous: For a stored run that is judged again, the outcome that it had at the time.
    """

    source: str
    rules: tuple[RuleResult, ...]
    previous: Outcome | None = field(default=None, compare=False)

    @property
    def outcome(self) -> Outcome:
        """BLOCKED if a required rule failed, VERIFIED if every rule holds, and else PARTIAL."""
        if any(rule.status == "fail" and not rule.advisory for rule in self.rules):
            return "BLOCKED"
        return "VERIFIED" if {rule.status for rule in self.rules} == {"pass"} else "PARTIAL"

    @property
    def exit_code(self) -> int:
        """0 for VERIFIED, 1 for BLOCKED and 3 for PARTIAL."""
        return _EXIT_STATUS[self.outcome]

    def __bool__(self) -> bool:
        """True only if VERIFIED, so that `assert verify(…)` can fail."""
        return self.outcome == "VERIFIED"

    def to_dict(self) -> dict[str, Any]:
        """The verdict as JSON-ready data."""
        rules = [
            {
                "id": rule.id,
                "status": rule.status,
                "reason": rule.reason,
                "evidence": list(rule.evidence),
                "fix": rule.fix,
            }
            | ({"advisory": True} if rule.advisory else {})
            for rule in self.rules
        ]
        data = {"source": self.source, "outcome": self.outcome, "rules": rules}
        return data | ({"previous": self.previous} if self.previous else {})

    def __str__(self) -> str:
        return "\n".join([self.outcome, *(line for rule in self.rules for line in lines_of(rule))])


def lines_of(rule: RuleResult) -> list[str]:
    """A rule for people. One that does not hold shows its steps and its fix."""
    lines = [f"  {rule.status:<7}  {rule.id}{' (advisory)' * rule.advisory}: {rule.reason}"]
    if rule.status == "pass":
        return lines
    details = [*rule.evidence[:_STEPS_SHOWN]]
    details += [f"and {len(rule.evidence) - _STEPS_SHOWN} more"] * (
        len(rule.evidence) > _STEPS_SHOWN
    )
    details += [f"Fix: {rule.fix}"] * bool(rule.fix)
    return [*lines, *(f"{'':11}{detail}" for detail in details)]
