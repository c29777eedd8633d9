"""Whether a report in a command's output can be trusted to be a runner's own, and complete."""

import re

from msgspec import Struct

from troth.contract_verifier._checks.summaries import Summary
from troth.contract_verifier._shell import programs as known
from troth.contract_verifier._shell.effects import files_given
from troth.contract_verifier._shell.steps import Step
from troth.contract_verifier._shell.tasks import purpose_of, task_of
from troth.contract_verifier._shell.wrappers import Invocation

_SUMMARY_WORDS = re.compile(
    r"(?i)\d (?:tests? )?pass|pass(?:ed:)? +\d|\bRan \d|test result|^ok\s|\d (?:fail|test|run)"
    r"|Tests(?: run)?:|BUILD SUCC|%|\\(?![nt])|…"
)
_EXIT_STATUS = re.compile(r"(?i)(?:exit|code|status|rc|result)[\w =:-]{0,12}…\W*$")
_CHANGING_FILES = {"rm", "mv", "cp", "touch", "git", "ruff", "black", "pip", "source", ".", "gofmt"}
_LINE_COUNT = re.compile(r"(?:-n? ?|--lines[= ])(\d{1,9})")
_FAILURE_WORDS = re.compile(r"(?i)fail|err|panic|result|\*\*\*|^\W*\w?\w?\W*$")
_CLOSING = re.compile(r"\d passed|^OK\b")
_SHOWING_LOGS = re.compile(r"gh |zcat |unzip |.*\blogs\b|pre-commit |docker.* (?:build|up)")


class Shown(Struct, frozen=True):
    """What a command printed.

    Attributes:
        failure_line: Text that the runner prints whenever it fails.
        ends: The output, without its middle if it is long.
        is_calm: No line there speaks of a failure or an error.
    """

    summary: Summary
    lines: int
    failure_line: str
    ends: str
    is_calm: bool


def is_trusted(shown: Shown, runs: list[Step], steps: list[Step]) -> bool:
    """`runs` are those of a command's `steps` that may print a report."""
    summary = shown.summary
    # A commit hook may run tests of its own, so the runner's last words have to be there.
    hooked = any(s.program.name == "git" and {"commit", "push"} & {*s.program.args} for s in steps)
    if hooked and not all(_keeps_the_end(p) for run in runs for p in run.place.piped_to):
        return False
    orders = {id(run) for run in runs}
    logs = {run.place.stdout for run in runs if not run.appends}
    feeding = {run.order for run in runs}
    is_piped = any(run.place.piped_to for run in runs)
    one_each = summary.reports == len(runs) and shown.is_calm
    first = min(feeding, default=0) if _has_the_last_word(runs, shown) else 0
    return (
        summary.reports >= len(runs)
        and (summary.whole or len(runs) == 1 or not is_piped or one_each)
        and all(_reaches_output(run, steps, shown) for run in runs)
        and not any(
            _could_pose(step, logs, shown, filters_run=step.order in feeding)
            for step in steps
            if id(step) not in orders and (step.order >= first or step.program.file is None)
        )
    )


def _has_the_last_word(runs: list[Step], shown: Shown) -> bool:
    """Whether the output ends on the report, which an earlier script then cannot have printed."""
    filters = {program.name for run in runs for program in run.place.piped_to}
    is_direct = filters <= {"cat", "tee", "tail"} and not any(run.place.stdout for run in runs)
    last_line = shown.ends.rstrip().rpartition("\n")[2]
    return is_direct and shown.is_calm and shown.summary.whole and bool(_CLOSING.search(last_line))


def _keeps_the_end(program: Invocation) -> bool:
    return program.name in ("cat", "tee", "tail") or known.has_flag(program.args, "v")


def _reaches_output(run: Step, steps: list[Step], shown: Shown) -> bool:
    if run.place.obscured or not _keep_report(run.place.piped_to, shown):
        return False
    return run.place.stdout is None or any(
        other.order > run.order and run.place.stdout in files_given(other.program)
        for other in steps
    )


def _keep_report(filters: tuple[Invocation, ...], shown: Shown) -> bool:
    """Whether filters that let a clean report through would have let a bad one through."""
    for at, program in enumerate(filters, 1):
        if program.name in ("head", "tail"):
            if not _cut_is_safe(program, shown, is_last=at == len(filters)):
                return False
        elif program.name in ("grep", "egrep", "rg"):
            if not _search_is_safe(program, shown):
                return False
        elif program.name not in ("cat", "tee"):
            return False
    return True


def _limit(program: Invocation) -> int:
    """How many lines `head` or `tail` keeps, or 0 if that is not plain."""
    options = " ".join(a for a in program.args if a.startswith(("-", "+")) or a.isdigit())
    found = _LINE_COUNT.fullmatch(options or "-10") if program.name in ("head", "tail") else None
    return int(found[1]) if found else 0


def is_roomy(program: Invocation, lines: int) -> bool:
    """Tools trim blank lines from the ends of an output, so it must be well short of the limit."""
    return lines + 2 < _limit(program)


def _cut_is_safe(program: Invocation, shown: Shown, *, is_last: bool) -> bool:
    if known.has_flag(program.args, "c", "--bytes"):
        return False
    if is_last and is_roomy(program, shown.lines):
        return True
    summary = shown.summary
    if program.name == "tail":
        # A single line is the report of one package among many.
        return summary.whole or (summary.failure_last and _limit(program) != 1)
    # The report may be that of a run which the tests themselves started.
    is_nested = not shown.is_calm or shown.ends.count("test session starts") > 1
    return summary.whole and not is_nested and shown.lines != _limit(program)


def _search_is_safe(program: Invocation, shown: Shown) -> bool:
    args = program.args
    if known.has_flag(args, "or", "--only", "--replace"):
        return False
    if shown.summary.whole:
        return True
    if known.has_flag(args, "mwxf", "--max"):
        return False
    texts = known.operands(args, "-A -B -C")
    is_basic = program.name == "grep" and not known.has_flag(args, "EP")
    choices = [c for text in texts for c in text.split("\\|" if is_basic else "|")]
    if known.has_flag(args, "v", "--invert"):
        return all(c in ("^$", "^ok", "^?") or not _FAILURE_WORDS.search(c) for c in choices)
    line = shown.failure_line
    if known.has_flag(args, "i", "--ignore-case"):
        line, choices = line.lower(), [choice.lower() for choice in choices]
    words = [choice.strip("^()") for choice in choices]
    anchored = any("^" in text for text in texts)
    return any(len(w) > 3 and (line.startswith(w) if anchored else w in line) for w in words)


def _only_prepares_or_inspects(program: Invocation) -> bool:
    name, args = program.name, program.args
    if _SHOWING_LOGS.match(known.line_of(name, args)):
        return False
    if known.is_checker(name, args) or known.rewrites(name, args) is not None:
        return True
    if task := task_of(program):
        return all(purpose_of(each) in ("inspects", "rewrites", "prepares") for each in task.names)
    return name == "coverage" or (name != "awk" and known.leaves_source_alone(name, args))


def _could_pose(step: Step, logs: set[str | None], shown: Shown, *, filters_run: bool) -> bool:
    """Whether this step might have printed what looks like a runner's report."""
    program = step.program
    if program.name in known.QUIET or program.name in _CHANGING_FILES:
        return False
    if step.place.stdout is not None and step.place.stdout not in logs:
        return False
    if program.name in ("echo", "printf"):
        said = _EXIT_STATUS.sub("", " ".join(program.args)).replace("\\n", "\n")
        return said != "…" and bool(_SUMMARY_WORDS.search(said))
    if program.name == "sed" and known.has_flag(program.args, "i"):
        return False
    if _only_prepares_or_inspects(program):
        return False
    if step.stdin is not None or program.name not in ("cat", "tee", "head", "tail", "grep", "rg"):
        return program.name != "egrep" or not filters_run
    files = set() if program.name == "tee" else {*files_given(program), *step.reads}
    return bool(files) and not (
        files <= logs and _keep_report((program, *step.place.piped_to), shown)
    )
