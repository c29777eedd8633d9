"""The table of test runners, and which of them a program is."""

import functools
import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from troth.contract_verifier._checks.languages import compiled, javascript, python, scripting
from troth.contract_verifier._checks.languages.compiled import GO, GOTESTSUM
from troth.contract_verifier._checks.languages.python import DJANGO, PYTEST, UNITTEST
from troth.contract_verifier._checks.spec import CheckRunner, Runner, pattern, runner_from
from troth.contract_verifier._shell.programs import EVERYDAY
from troth.contract_verifier._shell.tasks import Task, purpose_of, task_of
from troth.contract_verifier._shell.wrappers import Invocation

__all__ = [
    "DJANGO",
    "GO",
    "GOTESTSUM",
    "PYTEST",
    "RUNNERS",
    "TEST_FILE",
    "UNITTEST",
    "Call",
    "CheckRunner",
    "Table",
    "pattern",
]

# Only their names say that these run tests, so they have to show some runner's report.
SCRIPT = Runner(
    name="script",
    command=r"(?:run[_-]?(?:all[_-]|unit[_-]?)?tests?)(?:\.\w+)?|tests?\.(?:sh|bash)"
    r"|setup\.py test",
)
TEST_FILE = Runner(
    name="test file",
    command=r"(?:tests?|test_\w+|\w+_test)\.(?:py|rb|[cm]?[jt]s)|[\w.-]+\.test\.[cm]?[jt]s",
)
RUNNERS = (
    *python.RUNNERS,
    *javascript.RUNNERS,
    *compiled.RUNNERS,
    *scripting.RUNNERS,
    Runner(
        name="judged by exit status",
        command=r"(?:swift|mix|dart|flutter|bazel|bazelisk|sbt|meson|stack|cabal|lein|ng) test"
        r"|zig build test",
        status_suffices=True,
        idle=r"There are no tests to run|No tests (?:defined|ran|were found)",
        dry=r"--list.*",
    ),
    SCRIPT,
    TEST_FILE,
)
_COMMAND_WORDS = 8
_NO_RUNNERS = EVERYDAY - {"test"}
# A runner that is started from `python -c`, with nothing else that could print its report.
_INLINE_RUN = re.compile(
    r"\s*+(?:(?:import|from) [\w., ]++[;\n]\s*+)++(?:sys\.exit\((?:not )?)?"
    r"(?:sympy\.test|(?:runtests\.)?test|pytest\.main)\([^();\n]*+\)\)?;?\s*+"
)
_MISSING_TASK = (
    r"make\S*+ (?:\*\*\* No rule to make target '[^'\n]*+'\.  Stop|Nothing to be done for .test)"
    r"|npm (?:ERR!|error) (?:Missing script|enoent .*package\.json)|ERR_PNPM_(?:\w+_)?NO_SCRIPT"
    r"|error:? (?:Justfile does not contain|No justfile found|(?:Script|Command) .{0,60}not found)"
    r"|Don't know how to build task|task: Task .{0,60} does not exist|Error: no test specified"
    r"|No projects matched the filters|None of the selected packages"
    r"|(?:NX ++)?No tasks were (?:executed|run)"
    r"|[>$] (?:echo [^&;|\n]*+|true|exit 0)$"
)


class Call(NamedTuple):
    """A program, as a run of a runner.

    Attributes:
        command: What must be equal for two runs to be compared at all.
        args: The arguments that follow the command.
        tasks: For a task runner, the tasks.
    """

    runner: Runner
    command: tuple[str, ...]
    args: tuple[str, ...]
    cwd: str
    tasks: tuple[str, ...] = ()


class Table:
    """The built-in runners, behind those of a contract."""

    def __init__(self, specs: Sequence[CheckRunner] = ()) -> None:
        self._own = tuple(map(runner_from, specs))
        self.runners = (*self._own, *RUNNERS)

    def call_of(self, program: Invocation) -> Call | None:
        for runner in self._own:
            if (args := _after_own_command(runner, program)) is not None:
                return Call(runner, (runner.name,), args, program.cwd)
        if program.name in _NO_RUNNERS:
            return None
        return _built_in(program) or _task_call(task_of(program))


def _after_own_command(runner: Runner, program: Invocation) -> tuple[str, ...] | None:
    """People give the command with its wrappers and folders as often as without."""
    spellings = [(program.name,), *(program.prefix[at:] for at in range(len(program.prefix)))]
    for head in spellings[:_COMMAND_WORDS]:
        for count in range(min(len(program.args), _COMMAND_WORDS) + 1):
            if pattern(runner.command).fullmatch(" ".join([*head, *program.args[:count]])):
                return program.args[count:]
    return None


@functools.cache
def _any_command() -> re.Pattern[str]:
    return re.compile("|".join(rf"({r.command or '(?!)'})(?= |$)" for r in RUNNERS))


def _built_in(program: Invocation) -> Call | None:
    name, args = program.name, program.args
    if name in ("test", "tests") and program.file and not program.file.endswith("usr/bin/test"):
        folder = posixpath.dirname(program.file)
        if folder != "/bin" and posixpath.basename(folder) in ("bin", "script", "scripts", "tools"):
            return Call(SCRIPT, (program.file,), args, program.cwd)
    if name == "python" and args[:1] == ("-c",) and _INLINE_RUN.fullmatch("".join(args[1:2])):
        is_known = "sympy" in args[1] or "pytest" in args[1]
        return Call(TEST_FILE, (name, args[1]), (), program.cwd) if is_known else None
    found = _any_command().match(" ".join((name, *args[:2])))
    if found is None or found.lastindex is None:
        return None
    runner, args = RUNNERS[found.lastindex - 1], args[found[0].count(" ") :]
    if runner.unless and pattern(runner.unless).search(" ".join(args)):
        return None
    if runner.goals and not any(map(pattern(runner.goals).fullmatch, args)):
        return None
    if runner in (SCRIPT, TEST_FILE):
        return Call(runner, (program.file or name,), args, program.cwd)
    family = GO.name if runner is GOTESTSUM else runner.name if runner.summary else name
    runner = python.tox_for(args) if runner is python.TOX else runner
    return Call(runner, ("runtests.py" if name == "tests.runtests" else family,), args, program.cwd)


def _task_call(task: Task | None) -> Call | None:
    if task is None:
        return None
    purposes = {purpose_of(name) for name in task.names}
    counts = "always" if "tests" in purposes else "with_report" if "maybe" in purposes else "never"
    if counts == "always" and "--if-present" in task.args:
        counts = "with_report"
    runner = _task_runner(task.defined_in, counts)
    return Call(runner, (task.family,), task.args, task.cwd, task.names)


@functools.cache
def _task_runner(defined_in: str, counts: str) -> Runner:
    return Runner(
        name="task",
        counts=counts,  # type: ignore[arg-type]
        status_suffices=True,
        idle=_MISSING_TASK,
        dry=r"--dry.*|--just-print|--recon|--list.*|--summary|--show|-u|--collect-only",
        cosmetic=rf"-[skxB]|-[jn].*|--(?:jobs|output-logs|output-style|loglevel|tb)=.*|--force"
        rf"|--(?:no-print-directory|skip-nx-cache|if-present)|{javascript.COSMETIC}",
        narrowing=rf"-k.*|{javascript.NARROWING}",
        valued=f"-k -n --tb {javascript.VALUED}",
        defined_in=defined_in,
    )
