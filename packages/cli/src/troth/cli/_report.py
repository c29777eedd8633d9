"""What `run` and `resume` print: progress to stderr, and the result to stdout."""

import json
import sys
from collections.abc import Callable
from typing import Any

import click

from troth.cli._inputs import PLACEHOLDER
from troth.cli._loading import describe
from troth.cli._questions import question_lines
from troth.cli._terminal import as_text, brief, coloured, printable, tell
from troth.core import Result
from troth.core.errors import Diverged
from troth.core.journal import (
    CallFailed,
    CallStarted,
    Journal,
    RunStarted,
    RunStopped,
    TextDelta,
    masked_copy,
)
from troth.core.kernel import Codec, Workflow
from troth.core.models import Usage
from troth.core.teams import TeamResult

_EXIT_STATUS = {"done": 0, "paused": 3}
WORK = ("node", "step", "model", "embedding", "tool", "agent")


class Progress:
    """Names each call as it starts. On a terminal it also streams a model's text."""

    def __init__(self) -> None:
        self._mid_line = False
        self._tools: set[str] = set()

    def __call__(self, event: object) -> None:
        match event:
            case TextDelta() if sys.stderr.isatty():
                tell(event.text, nl=False, dim=True)
                self._mid_line = True
            case RunStarted() | RunStopped():
                self._end_line()
            case CallStarted() if event.kind in WORK:
                self._end_line()
                if event.kind == "tool":
                    self._tools.add(event.key)
                tell_of_call(event)
            case CallFailed() if event.key in self._tools:  # Only the model would hear of it.
                failure = masked_copy(f"{event.failure.type_name}: {event.failure.message}")
                tell(f"    failed: {brief(failure)}", fg="yellow")

    def _end_line(self) -> None:
        if self._mid_line:
            tell()
            self._mid_line = False


def tell_of_call(call: CallStarted) -> None:
    shown = call.input and call.kind != "model" and brief(masked_copy(call.input))
    tell(f"  {call.kind} {call.name} {shown or ''}".rstrip(), dim=True)


def print_output(text: str) -> None:
    """Piped, it is data, and must arrive unchanged."""
    print(printable(text) if sys.stdout.isatty() else text, flush=True)


def report(
    result: Result, workflow: Workflow, command: Callable[..., str], *, as_json: bool
) -> int:
    """Print how a run stopped and what to do next, and give the exit status."""
    done = result.status == "done"
    output = workflow.output.store(result.output, "The output")[0] if done else None
    next_command = _next_command(result, command)
    team = result.output if isinstance(result.output, TeamResult) else None
    if as_json:
        _warn(team)
        click.echo(json.dumps(_as_json(result, output, next_command)))
        return _EXIT_STATUS.get(result.status, 1)
    bill = usage_text(result.usage)
    click.echo(f"Run {result.run_id}: {coloured(result.status)}{bill and ', '}{bill}", err=True)
    if team is not None:
        if team.costs.lines:
            tell(str(team.costs), dim=True)
        _warn(team)
        output = output and output["answer"]
    if output is not None:
        print_output(as_text(output))
    if result.error is not None:
        tell(describe(result.error))
    for question in result.pending:
        click.echo(question_lines(question))
    if next_command is not None:
        click.echo(f"To go on:\n  {printable(next_command)}", err=not result.pending)
    return _EXIT_STATUS.get(result.status, 1)


def report_verdict(journal: Journal, contract: Any, *, in_brief: bool = False) -> None:
    """The outcome, with the rules unless all hold. It does not change the exit status."""
    from troth.contract_verifier import verify

    verdict = verify(journal, contract)
    if verdict or in_brief:
        reasons = [rule.reason for rule in verdict.rules if rule.status == "fail"]
        reasons += [rule.reason for rule in verdict.rules if rule.status == "unknown"]
        said = ". ".join([verdict.outcome, *reasons[:1]])
    else:
        said = str(verdict)
    tell(f"Verdict: {masked_copy(said)}", dim=in_brief)


def _warn(team: TeamResult | None) -> None:
    for caveat in team.caveats if team else ():
        tell(masked_copy(caveat), fg="yellow")


def usage_text(usage: Usage) -> str:
    if not usage.requests:
        return ""
    calls = f"{usage.requests} model call{'s' * (usage.requests != 1)}"
    digits = 6 if 0 < (usage.cost or 0) < 0.001 else 4
    cost = "cost unknown" if usage.cost is None else f"${usage.cost:.{digits}f}"
    return f"{calls}, {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out, {cost}"


def _next_command(result: Result, command: Callable[..., str]) -> str | None:
    if result.status == "paused":
        answers = (("--answer", f"{question.id}={PLACEHOLDER}") for question in result.pending)
        return command(*(word for pair in answers for word in pair))
    if result.status == "failed" and not isinstance(result.error, Diverged):
        return command("--retry")
    return None


def _as_json(result: Result, output: Any, next_command: str | None) -> dict[str, Any]:
    error, usage = result.error, result.usage
    return {
        "run_id": result.run_id,
        "status": result.status,
        "output": output,
        "error": error and {"type": type(error).__name__, "message": str(error)},
        "pending": [Codec(type(q)).store(q, "A question")[0] for q in result.pending],
        "usage": {name: getattr(usage, name) for name in usage.__struct_fields__},
        "command": next_command,
    }
