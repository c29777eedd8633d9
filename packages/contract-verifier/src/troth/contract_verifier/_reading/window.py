"""The stretch of a run that one scan speaks of."""

import math
from dataclasses import dataclass, field

from troth.contract_verifier._checks.results import Check
from troth.contract_verifier._story import Change, Command, Moment, Scope


@dataclass(slots=True)
class Window:
    """What was reported between two scans.

    Attributes:
        call: The command or tool call that ended it, if one did.
        by: The command to which a change is put down, if nothing else explains it.
        trusted: The programs that can write, and by their names leave the source alone. Those
            whose cause is `unseen` are tasks, which the project may define as it likes.
    """

    opened: float = -math.inf
    changes: list[Change] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)
    trusted: list[Change] = field(default_factory=list)
    call: Moment | None = None
    by: str = ""

    def within(self, scope: Scope) -> "Window":
        commands = [command for command in self.commands if command.when.step in scope.steps]
        return Window(
            changes=[change for change in self.changes if change.when.step in scope.steps],
            checks=[check for check in self.checks if check.when.step in scope.steps],
            trusted=[program for program in self.trusted if program.when.step in scope.steps],
            call=commands[-1].when if commands else None,
            by=commands[-1].text if commands else "",
        )
