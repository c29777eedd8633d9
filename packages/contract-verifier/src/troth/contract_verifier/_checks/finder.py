"""Tells which steps of a command are checks, given the contract and the run so far."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from troth.contract_verifier import _paths as paths
from troth.contract_verifier._checks.required import required_steps
from troth.contract_verifier._checks.results import HIDDEN, Check, check_of
from troth.contract_verifier._checks.runners import PYTEST, SCRIPT, RunnerSpec, pattern
from troth.contract_verifier._checks.selection import Selection, selection_of
from troth.contract_verifier._shell.steps import Step
from troth.contract_verifier._story import Change, Command

_NO_ASSERTS = re.compile(r"PYTHONOPTIMIZE=[^0]")


class CheckFinder:
    """`files` holds each file's changes so far, and grows as the run is read.

    Attributes:
        required: The contract's checks, each with its text.
    """

    def __init__(
        self,
        folder: str,
        checks: Sequence[str],
        runners: Sequence[RunnerSpec],
        files: Mapping[str, Sequence[Change]],
    ) -> None:
        steps = [step for check in checks for step in required_steps(check, folder)]
        self.required = [(step.text, selection_of(step.program)) for step in steps]
        self._folder, self._runners, self._files = folder, runners, files

    def check(self, step: Step, steps: list[Step], command: Command) -> Check | None:
        selection = selection_of(step.program)
        named = any(selection.covers(wanted) for _, wanted in self.required)
        if not named and (selection.runner is None or step.program.file in self._files):
            return None
        check = check_of(step, selection, steps, command)
        doubt = self._doubt(check, named=named) if check.result == "passed" else None
        return replace(check, result="unclear", how=doubt) if doubt else check

    def _doubt(self, check: Check, *, named: bool) -> str | None:
        """Why a run that looks like a pass may be none, given the rest of the story."""
        runner, unreported = check.selection.runner, check.summary is None
        if check.step.program.file in self._files or (
            unreported and self._task_was_changed(check.selection)
        ):
            return "exited with 0, but this run changed what it does"
        if runner is not PYTEST and any(map(_NO_ASSERTS.match, check.step.program.env)):
            return "passed, but with Python's assertions switched off"
        if named:
            # A task may do more than run the tests whose report it shows.
            return None if check.step.fate.passed or (runner and runner.summary) else HIDDEN
        if runner is SCRIPT and unreported:
            return "exited with 0, but shows no test runner's summary"
        return (
            "passed, but outside the working folder"
            if self._is_elsewhere(check.selection)
            else None
        )

    def _task_was_changed(self, selection: Selection) -> bool:
        definition = pattern(selection.runner.defined_in if selection.runner else "")
        return any(definition.fullmatch(posixpath.basename(path)) for path in self._files)

    def _is_elsewhere(self, selection: Selection) -> bool:
        homes = [self._folder]
        if any(paths.contains(selection.cwd, path) for path in self._files):
            homes.append(selection.cwd)
        return not any(
            paths.contains(home, place) or paths.contains(place, home)
            for place in (selection.targets if selection.is_python else [selection.cwd])
            for home in homes
        )
