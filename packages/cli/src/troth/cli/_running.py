"""`troth run` and `troth resume`."""

import contextlib
import dataclasses
import os
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import click
from click.core import ParameterSource

from troth.cli._inputs import parse_answers, parse_input
from troth.cli._loading import describe, load
from troth.cli._process import own_stdout, program, status_after, termination_as_interrupt
from troth.cli._questions import ask_on_terminal
from troth.cli._report import Progress, report, report_verdict
from troth.cli._terminal import tell
from troth.core import Budget, Result, Runner, workflow
from troth.core.journal import mask_secrets
from troth.core.kernel import Workflow, is_document


@dataclasses.dataclass(frozen=True)
class _Session:
    runner: Runner
    workflow: Workflow
    run_id: str
    shared: dict[str, Any]  # What `run` and every `resume` are given.
    command: Callable[..., str]  # Gives the resume command, with more options.
    as_json: bool
    contract: Any  # A spec's.

    def resume(self, **options: Any) -> Result:
        return self.runner.resume_sync(self.workflow, self.run_id, **self.shared, **options)

    def drive(self, first: Callable[[], Result]) -> int:
        """Go on for as long as a person answers, and give the exit status."""
        try:
            with own_stdout(self.as_json), termination_as_interrupt():
                result = first()
                while result.pending and self._all_answered(result):
                    result = self.resume()
        except KeyboardInterrupt as interrupt:
            tell(f"\nInterrupted. To go on:\n  {self.command()}")
            return status_after(interrupt)
        except SystemExit as leaving:
            tell(f"The run did not finish.\n{describe(leaving)}\nTo go on:\n  {self.command()}")
            return 1
        journal = self.runner.journal_sync(self.run_id)
        result = dataclasses.replace(result, pending=journal.pending if result.pending else ())
        status = report(result, self.workflow, self.command, as_json=self.as_json)
        if self.contract is not None and result.status == "done":
            report_verdict(journal, self.contract)
        return status

    def _all_answered(self, result: Result) -> bool:
        if self.as_json or not (sys.stdin and sys.stdin.isatty()):
            return False
        return all(ask_on_terminal(self.runner, self.run_id, q) for q in result.pending)


def start(text: str | None, *, run_id: str | None, conversation: str | None, **options: Any) -> int:
    limits = _pop_limits(options)
    with _session(os.urandom(4).hex() if run_id is None else run_id, **options) as session:
        input = parse_input(session.workflow, text)
        return session.drive(
            lambda: session.runner.run_sync(
                session.workflow,
                input,
                run_id=session.run_id,
                conversation=conversation,
                budget=Budget(**limits) if limits else None,
                **session.shared,
            )
        )


def go_on(
    run_id: str, *, answers: Sequence[str], retry: bool, diverged: str | None, **options: Any
) -> int:
    limits = _pop_limits(options)
    with _session(run_id, **options) as session:
        journal = session.runner.journal_sync(run_id)
        given = parse_answers(answers, journal.questions)
        # A flag changes its own limit, and leaves the others standing.
        kept = {name: getattr(journal.budget, name) for name in _LIMITS}
        budget = Budget(**kept | limits) if limits else None
        session.shared["diverged"] = diverged
        return session.drive(lambda: session.resume(answers=given, retry=retry, budget=budget))


_LIMITS = ("steps", "seconds", "tokens", "cost")


def _pop_limits(options: dict[str, Any]) -> dict[str, Any]:
    return {name: limit for name in _LIMITS if (limit := options.pop(name)) is not None}


def repeated_options(store: str, deps: str | None) -> list[str]:
    """Those that a later command needs, to go on where this one stops."""
    source = click.get_current_context().get_parameter_source("store")
    kept = ["--store", mask_secrets(store)] if source is ParameterSource.COMMANDLINE else []
    return kept + (["--deps", deps] if deps else [])


@contextlib.contextmanager
def _session(
    run_id: str, *, target: str, store: str, deps: str | None, as_json: bool
) -> Iterator[_Session]:
    with own_stdout(as_json):
        found = load(target)
        flow, loaded_deps = workflow(found), deps and load(deps)
    kept = repeated_options(store, deps)

    def command(*more: str) -> str:
        names, options = [target, run_id], [*kept, *more]
        needs_mark = any(name.startswith("-") for name in names)
        words = [*options, "--", *names] if needs_mark else [*names, *options]
        return shlex.join([program(), "resume", *words])

    with Runner(store) as runner:
        shared = {"deps": loaded_deps, "on_event": Progress()}
        contract = getattr(found, "contract", None) if is_document(target) else None
        yield _Session(runner, flow, run_id, shared, command, as_json, contract)
