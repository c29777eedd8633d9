"""`troth run` and `troth resume`."""

import contextlib
import dataclasses
import json
import os
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import click

from troth.cli._hosting import connected_fleet, refuse_deps
from troth.cli._inputs import parse_answers, parse_input
from troth.cli._loading import describe, load, load_deps
from troth.cli._places import Here, OnWorkers
from troth.cli._process import own_stdout, program, status_after, termination_as_interrupt
from troth.cli._repeating import repeated_options
from troth.cli._report import print_output, report, report_verdict
from troth.cli._terminal import BadInput, printable, tell
from troth.core import Budget, Result, Runner, workflow
from troth.core.errors import StoreError
from troth.core.kernel import Workflow
from troth.core.loading import is_document


@dataclasses.dataclass(frozen=True)
class _Session:
    place: Here | OnWorkers
    workflow: Workflow
    target: str
    run_id: str
    as_json: bool
    contract: Any  # A spec's.

    def command(self, *more: str) -> str:
        """The resume command, with more options."""
        names = [self.target, self.run_id]
        options = [*repeated_options("store", "temporal", "deps"), *more]
        needs_mark = any(name.startswith("-") for name in names)
        words = [*options, "--", *names] if needs_mark else [*names, *options]
        return shlex.join([program(), "resume", *words])

    def drive(self, first: Callable[[], Result | None]) -> int:
        """Go on for as long as a person answers, and give the exit status."""
        try:
            with own_stdout(self.as_json), termination_as_interrupt():
                result = first()
                while result is not None and (later := self._after_answers(result)) is not None:
                    result = later
        except KeyboardInterrupt as interrupt:
            tell(f"\n{self.place.interrupted}\n  {self.command()}")
            return status_after(interrupt)
        except StoreError as error:  # Started again, the run would repeat its effects.
            advice = f"If run {self.run_id} was stored, this goes on with it:\n  {self.command()}"
            raise BadInput(printable(f"{error}\n{advice}")) from error
        except SystemExit as leaving:
            tell(f"The run did not finish.\n{describe(leaving)}\nTo go on:\n  {self.command()}")
            return 1
        return self._report_detached() if result is None else self._report(result)

    def _after_answers(self, result: Result) -> Result | None:
        if self.as_json or not (result.pending and sys.stdin and sys.stdin.isatty()):
            return None
        return self.place.ask(result.pending)

    def _report(self, result: Result) -> int:
        journal = self.place.runner.journal_sync(self.run_id)
        result = dataclasses.replace(result, pending=journal.pending if result.pending else ())
        status = report(result, self.workflow, self.command, as_json=self.as_json)
        if self.contract is not None and result.status == "done":
            report_verdict(journal, self.contract)
        return status

    def _report_detached(self) -> int:
        if self.as_json:
            click.echo(json.dumps({"run_id": self.run_id, "command": self.command()}))
        else:
            print_output(self.run_id)
            tell(f"To wait for it:\n  {self.command()}", dim=True)
        return 0


def start(text: str | None, *, run_id: str | None, conversation: str | None, **options: Any) -> int:
    limits = _pop_limits(options)
    with _session(os.urandom(4).hex() if run_id is None else run_id, **options) as session:
        input = parse_input(session.workflow, text)
        budget = Budget(**limits) if limits else None
        return session.drive(
            lambda: session.place.start(input, conversation=conversation, budget=budget)
        )


def go_on(
    run_id: str, *, answers: Sequence[str], retry: bool, diverged: str | None, **options: Any
) -> int:
    limits = _pop_limits(options)
    with _session(run_id, **options) as session:
        place = session.place
        journal = place.runner.journal_sync(run_id)
        given = parse_answers(answers, journal.questions)
        # A flag changes its own limit, and leaves the others standing.
        kept = {name: getattr(journal.budget, name) for name in _LIMITS}
        budget = Budget(**kept | limits) if limits else None
        return session.drive(
            lambda: place.resume(answers=given, retry=retry, budget=budget, diverged=diverged)
        )


_LIMITS = ("steps", "seconds", "tokens", "cost")


def _pop_limits(options: dict[str, Any]) -> dict[str, Any]:
    return {name: limit for name in _LIMITS if (limit := options.pop(name)) is not None}


@contextlib.contextmanager
def _session(
    run_id: str,
    *,
    target: str,
    store: str,
    temporal: str | None,
    detach: bool,
    deps: str | None,
    as_json: bool,
) -> Iterator[_Session]:
    if temporal:
        refuse_deps(deps)
    elif detach:
        raise BadInput("--detach leaves the run to workers, so it needs --temporal HOST:PORT.")
    with own_stdout(as_json):
        found = load(target)
        flow, loaded_deps = workflow(found), load_deps(deps)
    contract = getattr(found, "contract", None) if is_document(target) else None
    with contextlib.ExitStack() as stack:
        place: Here | OnWorkers
        if temporal:
            fleet = stack.enter_context(connected_fleet(found, temporal, store))
            place = OnWorkers(fleet, target, run_id, detach=detach)
        else:
            place = Here(stack.enter_context(Runner(store)), flow, run_id, loaded_deps)
        yield _Session(place, flow, target, run_id, as_json, contract)
