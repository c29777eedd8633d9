"""Tells which steps of a command are checks, given the contract and the run so far."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec.structs import replace

from troth.contract_verifier._checks import signs
from troth.contract_verifier._checks.failures import Failures
from troth.contract_verifier._checks.footprint import Footprint
from troth.contract_verifier._checks.marked import can_check
from troth.contract_verifier._checks.required import required_steps
from troth.contract_verifier._checks.results import HIDDEN, NOT_LOADED, Check, Transcript
from troth.contract_verifier._checks.runners import PYTEST, TEST_FILE, CheckRunner, Table
from troth.contract_verifier._checks.selection import Selection, selection_of
from troth.contract_verifier._checks.side import SideCheck, kind_of, side_check
from troth.contract_verifier._file_kinds import is_test_file
from troth.contract_verifier._output import ends
from troth.contract_verifier._paths import UNKNOWN, is_temporary, resolve
from troth.contract_verifier._shell import programs as known
from troth.contract_verifier._shell.changes import works_in_mktemp
from troth.contract_verifier._shell.steps import Step
from troth.contract_verifier._shell.wrappers import Invocation
from troth.contract_verifier._story import Change, Command

_TRACEBACK = 20_000
_FRAME = re.compile(r'(?:^|File "|\()([\w./-]{1,300}+)(?:", line |:)\d', re.MULTILINE)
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
        runners: Sequence[CheckRunner],
        files: Mapping[str, Sequence[Change]],
    ) -> None:
        self._table, self._folder, self._files = Table(runners), folder, files
        self._footprint = Footprint(folder, files)
        self._failures = Failures()
        self._related: set[Selection] = set()
        self._selections: dict[Invocation, Selection | Literal[False] | None] = {}
        self._transcript: Transcript | None = None
        programs = [
            (s.text, s.program) for check in checks for s in required_steps(check, folder or ".")
        ]
        self.required = [(text, selection_of(p, self._table.call_of(p))) for text, p in programs]

    def reindex(self) -> None:
        """Call this after taking files out of `files`."""
        self._footprint = Footprint(self._folder, self._files)
        self._related.clear()

    def check(self, step: Step, steps: list[Step], command: Command) -> Check | None:
        """How `step`, one of the `steps` of `command`, went. None if it is no check."""
        program = step.program
        selection = self._selection(program)
        if selection is None:
            if known.is_compiler(program.name):
                self._footprint.note_build(program)
            if not (self.required or command.is_check):
                return None
            selection = selection_of(program, None)
        named = self._is_required(selection)
        marked = command.is_check and self._takes_mark(step, selection)
        counts = selection.runner.counts if selection.runner else "never"
        if not (named or marked) and (counts == "never" or self._footprint.is_own(program)):
            return None
        if works_in_mktemp(program):
            return None
        transcript = self._transcript_of(command, steps)
        check = transcript.check(step, selection, vouched=marked)
        unreported = check.summary is None or check.summary.brief
        if not (named or marked) and counts == "with_report" and unreported:
            return None
        if check.result == "broken" and self._lacks_own_module(transcript):
            check = replace(check, result="failed", how="failed")
        if check.result == "broken":
            check = self._blamed(check, transcript)
        if check.result == "failed":
            self._failures.note(check, transcript.output)
        if check.result != "passed":
            return check
        if doubt := self._doubt(check, named=named, marked=marked):
            return replace(check, result="unclear", how=doubt)
        if named:
            return check
        check = self._failures.widened(check)
        how = self._elsewhere(check, marked=marked)
        return replace(check, result="unclear", how=how, aside=True) if how else check

    def side_checks(self, step: Step, steps: list[Step], command: Command) -> list[SideCheck]:
        """How a step that is no check went, if its failure would count all the same."""
        program = step.program
        selection = self._selection(program)
        kind = kind_of(step, selection, is_own=program.file in self._files)
        if kind is None or works_in_mktemp(program) or self._is_away(program):
            return []
        transcript = self._transcript_of(command, steps)
        found = side_check(kind, step, selection or selection_of(program, None), transcript)
        return [found] if found else []

    def _is_away(self, program: Invocation) -> bool:
        return is_temporary(program.cwd, self._folder or ".")

    def _lacks_own_module(self, transcript: Transcript) -> bool:
        """A module that the run moved or deleted is missing through no fault of the command."""
        return self._footprint.has_removed(signs.missing_modules(ends(transcript.output)))

    def _blamed(self, check: Check, transcript: Transcript) -> Check:
        """Tests that could not start may have been broken by the run, and not by the command."""
        frames = _FRAME.findall(transcript.output[-_TRACEBACK:])
        # A traceback's paths are absolute, and the record's may not be.
        names = (
            "/".join(f.split("/")[-n:])
            for f in frames[-50:]
            if "-packages/" not in f
            for n in (99, 1, 2, 3)
        )
        places = (resolve(name, check.step.program.cwd) for name in names)
        if any(place in self._files and not is_test_file(place) for place in places):
            return replace(check, result="failed", how="failed as it loaded a changed file")
        if transcript.shows(signs.NOT_LOADED):
            return replace(check, result="unproven", how=NOT_LOADED)
        return check

    def _selection(self, program: Invocation) -> Selection | None:
        """None unless the program is a runner."""
        selection = self._selections.get(program, False)
        if selection is False:
            call = self._table.call_of(program)
            selection = self._selections[program] = call and selection_of(program, call)
        return selection

    def _takes_mark(self, step: Step, selection: Selection) -> bool:
        program = step.program
        if step.place.background or step.place.stdout == UNKNOWN or self._footprint.is_own(program):
            return False
        if selection.runner and selection.runner.counts == "always":
            return True
        if not can_check(program):
            return False
        if known.is_compiler(program.name) and step.place.tested:
            return not self._footprint.has_created(program)  # It builds a script, to run it next.
        # An interpreter that is not listed gives itself away by its operand.
        is_known = selection.runner or program.file or known.is_checker(program.name, program.args)
        return bool(is_known) or not self._footprint.has_created(program)

    def _transcript_of(self, command: Command, steps: list[Step]) -> Transcript:
        last = self._transcript
        if last is None or last.command is not command or last.steps is not steps:
            found = steps if len(steps) == 1 else [s for s in steps if self._reports(s, command)]
            selections = ((step, self._selection(step.program)) for step in found)
            runs = [
                (step, selection.runner if selection else None) for step, selection in selections
            ]
            self._transcript = last = Transcript(command, steps, runs, self._table.runners)
        return last

    def _reports(self, step: Step, command: Command) -> bool:
        """Whether a report in the output may be this step's."""
        program = step.program
        selection = self._selection(program)
        if selection and selection.runner and selection.runner.counts != "never":
            return True
        if not (self.required or command.is_check):
            return False
        selection = selection or selection_of(program, None)
        is_marked = command.is_check and self._takes_mark(step, selection)
        return is_marked or self._is_required(selection)

    def _is_required(self, selection: Selection) -> bool:
        return bool(self.required) and any(selection.covers(each) for _, each in self.required)

    def _doubt(self, check: Check, *, named: bool, marked: bool) -> str | None:
        """Why a run that looks like a pass may be none, given the rest of the story."""
        step, runner = check.step, check.selection.runner
        unreported = check.summary is None or check.summary.brief
        if self._footprint.is_own(step.program) or (
            unreported and runner and self._footprint.has_file_named(runner.defined_in)
        ):
            return "exited with 0, but this run changed what it does"
        if runner is not PYTEST and any(map(_NO_ASSERTS.match, step.program.env)):
            return "passed, but with Python's assertions switched off"
        if named:
            # A task may do more than run the tests whose report it shows.
            return None if step.decides or (runner and runner.reports_itself) else HIDDEN
        if runner is TEST_FILE and unreported and not marked:
            return "exited with 0, but shows no test runner's summary"
        return None

    def _elsewhere(self, check: Check, *, marked: bool) -> str | None:
        """Why a pass may say nothing of the change."""
        selection, program = check.selection, check.step.program
        if selection in self._related:
            return None
        if self._footprint.is_outside(selection, program):
            return "passed, but outside the working folder"
        if marked:
            return None  # The caller knows best which part of the project the change is in.
        # Tests that failed before the change, and pass now, evidently have to do with it.
        if self._footprint.is_beside(selection, program) and not self._failures.has_failed(
            selection
        ):
            return "passed, but in another part of the project than the changed files"
        if self._footprint.has_code():  # Until then, every check counts as related.
            self._related.add(selection)
        return None
