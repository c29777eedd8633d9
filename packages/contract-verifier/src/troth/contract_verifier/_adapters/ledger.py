"""Keeps a framework's open tool calls until they end."""

import copy
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._recording.run import Run, require_run
from troth.contract_verifier._stored.records import CallStatus
from troth.contract_verifier._tools.data import Fields
from troth.contract_verifier._tools.names import job_of


@dataclass(slots=True)
class OpenCall:
    """`scope` names the invocation whose end cuts the call off.

    `has_steps` says that it runs an agent whose own steps are being recorded.
    """

    name: str
    arguments: object
    scope: Hashable
    started: int
    has_steps: bool = False


class Ledger:
    """Every use of it belongs inside `with ledger.writing()`."""

    def __init__(self, run: Run) -> None:
        require_run(run)
        self.run = run
        self.open: dict[Hashable, OpenCall] = {}
        self._lock = threading.RLock()
        self._fault: Exception | None = None
        self._may_hold_answer = True  # A resumed run may have one from before.

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One failure fails every later use, since frameworks turn errors into tool results."""
        with self._lock:
            if self._fault is None:
                try:
                    yield
                    return
                except Exception as error:  # noqa: BLE001
                    self._fault = error
            raise VerifierError(
                f"The agent was stopped, because a step could not be recorded: {self._fault}"
            ) from self._fault

    def begin(self, key: Hashable, name: str, arguments: object, scope: Hashable) -> None:
        self.end(key, None, "unfinished")
        started = self.run.record_tool_start(name, arguments)
        self.open[key] = OpenCall(name, _snapshot(arguments), scope, started)

    def end(self, key: Hashable, result: object, status: CallStatus) -> None:
        if call := self.open.pop(key, None):
            self.run.record_tool_call(
                call.name,
                call.arguments,
                **({} if result is None else {"result": result}),
                status=status,
                explained=call.has_steps and job_of(call.name, {}, Fields({})) == "subagent",
                started=call.started,
            )

    def note_step_inside(self, key: Hashable) -> None:
        if call := self.open.get(key):
            call.has_steps = True

    def cut_off(self, is_over: Callable[[Hashable], bool]) -> None:
        """Record the open calls of each scope that is over."""
        for key in [key for key, call in self.open.items() if is_over(call.scope)]:
            self.end(key, None, "unfinished")

    def answer(self, value: object) -> None:
        """None takes an earlier answer back, so that it cannot stand for later work."""
        if value is not None or self._may_hold_answer:
            self.run.record_final_output(value)
        self._may_hold_answer = value is not None


def _snapshot(arguments: object) -> object:
    """A tool may change the very dict that it was given."""
    return copy.copy(arguments) if isinstance(arguments, dict) else arguments
