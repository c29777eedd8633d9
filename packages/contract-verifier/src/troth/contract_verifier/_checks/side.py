"""Steps that prove nothing by passing, but must not be left failing."""

import re
from typing import Literal

from msgspec import Struct

from troth.contract_verifier._checks import signs
from troth.contract_verifier._checks.results import Check, Result, Transcript
from troth.contract_verifier._checks.selection import Selection
from troth.contract_verifier._shell.programs import line_of
from troth.contract_verifier._shell.steps import Step
from troth.contract_verifier._shell.tasks import task_of

# A `task` is one such as `make check` that showed no tests, and a `script` is the run's own.
Kind = Literal["hook", "task", "compile", "script"]

_COMPILING = re.compile(
    r"(?:go build|cargo (?:build|b|check|c)|(?:vue-)?tsc|dotnet build|swift build|mix compile"
    r"|mvnw?(?: -\S+| clean)* (?:test-)?compile"
    r"|gradlew?(?: -\S+| clean)* \S*(?:assemble|compile|[cC]lasses)\w*)(?= |$)"
)
_COMPILERS = {"go", "cargo", "tsc", "vue-tsc", "dotnet", "swift", "mix"}
_COMPILERS |= {"mvn", "mvnw", "gradle", "gradlew"}
_BUILD_TASK = re.compile(r"build|compile|tsc|type-?check")


class SideCheck(Struct, frozen=True):
    kind: Kind
    run: Check


def kind_of(step: Step, selection: Selection | None, *, is_own: bool) -> Kind | None:
    program = step.program
    if is_own:
        return "script"
    if program.name == "git":
        return "hook" if {"commit", "push"} & {*program.args[:5]} else None
    if selection and selection.runner and selection.runner.name == "task":
        builds = all(map(_BUILD_TASK.fullmatch, selection.targets))
        return "task" if selection.runner.counts == "with_report" or builds else None
    compiles = program.name in _COMPILERS and _COMPILING.match(line_of(program.name, program.args))
    return "compile" if compiles else None


def side_check(
    kind: Kind, step: Step, selection: Selection, transcript: Transcript
) -> SideCheck | None:
    """None if nothing shows how it went."""
    if selection.dry or step.place.background or not transcript.command.finished:
        return None
    result: Result = "passed"
    if not step.fate.passed and _failed(kind, step, selection, transcript):
        result = "failed"
    elif not step.fate.may_pass or transcript.shows(signs.OTHER_FAILURE):
        return None
    how = "ran tests that failed" if kind in ("hook", "script") and result == "failed" else result
    return SideCheck(kind, Check(transcript.moment(step), step, selection, result, how, None))


def _failed(kind: Kind, step: Step, selection: Selection, transcript: Transcript) -> bool:
    if kind in ("hook", "script"):
        return transcript.reports_failure_of(step)
    if transcript.never_started(step, selection.runner):
        return False
    if not (step.fate.may_pass or step.fate.may_skip) or transcript.shows(signs.NOT_COMPILED):
        return True
    if kind == "compile" or not transcript.shows(signs.OTHER_FAILURE):
        return transcript.shows(signs.FAILURE) and not transcript.has_tests
    # A task runner's complaint may be about any of the command's tasks.
    others = (other for other in transcript.steps if other is not step)
    return not any(task_of(other.program) for other in others)
