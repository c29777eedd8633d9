"""What there is to know about a test runner: the public form, and the table's fuller one."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Literal

from troth.contract_verifier._errors import VerifierError
from troth.core import beta


@beta
@dataclass(frozen=True, slots=True, kw_only=True)
class CheckRunner:
    r"""A test runner that the built-in table lacks, or reads wrongly.

    Every field but `name` is a regular expression. All but `command` are searched for in the
    output, where `^` and `$` match at each line. A match stands for as many tests as its group
    says, or for one if it has no group.

    >>> CheckRunner(name="busted", command="busted", passed=r"^(\d+) successes").name
    'busted'

    Attributes:
        command: The first words of the command, such as `zig build test`.
        passed: Tests that passed. Without it, the exit status alone makes a pass.
        failed: Tests that failed.
        skipped: Tests that did not run.
        no_tests: The runner found nothing to run.

    Raises:
        VerifierError: A field is not text, or not a regular expression that can be used.
    """

    name: str
    command: str
    passed: str = ""
    failed: str = ""
    skipped: str = ""
    no_tests: str = ""

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.strip()):
            raise VerifierError(f"A runner's name is text, such as 'busted'; got {self.name!r}.")
        for field in fields(self)[1:]:
            if fault := _fault(field.name, getattr(self, field.name)):
                raise VerifierError(f"`{field.name}` of the runner {self.name!r} {fault}")


def _fault(field: str, text: object) -> str | None:
    if not isinstance(text, str):
        return f"takes a regular expression as text; got {text!r}."
    if field == "command" and not text.strip():
        return "is empty. Give the first words of the command, such as 'zig build test'."
    try:
        compiled = pattern(text)
    except (re.error, OverflowError, RecursionError) as error:
        return f"is not a regular expression: {error}. Correct {text[:80]!r}."
    if compiled.match(""):
        return f"matches empty text, and so anything. Make {text[:80]!r} narrower."
    return None


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Runner:
    """One row of the table. Text fields are regular expressions, unless they list words.

    Attributes:
        command: The start of the command, once wrappers are gone.
        goals: One of the operands must be this, in any place. The others select no tests.
        wider_goals: Those of them that take in the goal `test`.
        unless: With this in its arguments, the program is not this runner.
        counts: When a run is a check, other than by being marked or named.
        status_suffices: Exit status 0 is a pass even if the output shows no test.
        fails_when_empty: It exits with an error if it finds no tests.
        summary: A report in the output, from the start of a line. A runner with neither this nor
            `ran` may show the report of any other. `failed`, `ran` and `skipped` apply to the
            report, and count as in `CheckRunner`.
        cues: Plain text, of which each report holds some.
        ran_includes_skipped: Whether `ran` counts the skipped too.
        ran_excludes_failed: Whether the failed have to be added to `ran`.
        one_summary: One report covers the whole run, so a filter cannot leave out a bad part.
        failure_last: A failure shows after any clean report, so `tail` cannot hide it.
        failure_line: Plain text that any failing run prints, for judging a `grep`.
        borrowed: Its report is proof of tests in the output of another program too.
        plugin: Another form that its report can take.
        ran_nothing: Tells from the whole output that a clean report stands for no test.
        progress: A line that shows tests to have passed, where the report is left out.
        idle: A line that says that the runner tested nothing, or never started.
        last_words: A line that follows its report closely, so a cut cannot have taken only that.
        quiet: Lists the options with which it prints nothing of a pass.
        forgiving: Options with which it exits with 0 though tests failed, or none was found.
        dry: Options with which it tests nothing, written as `-k=value`.
        cosmetic: Options that do not change which tests run.
        narrowing: Options that only leave tests out.
        valued: Lists the options that take the next word.
        defined_in: For a task runner, the files that say what it really does.
    """

    name: str
    command: str = ""
    goals: str = ""
    wider_goals: str = ""
    unless: str = ""
    counts: Literal["always", "with_report", "never"] = "always"
    status_suffices: bool = False
    fails_when_empty: bool = False
    summary: str = ""
    cues: tuple[str, ...] = ()
    failed: str = ""
    ran: str = ""
    skipped: str = ""
    ran_includes_skipped: bool = False
    ran_excludes_failed: bool = False
    one_summary: bool = False
    failure_last: bool = True
    failure_line: str = ""
    borrowed: bool = True
    plugin: "Runner | None" = None
    ran_nothing: Callable[[str], bool] | None = None
    progress: str = ""
    idle: str = ""
    last_words: str = ""
    quiet: str = ""
    forgiving: str = ""
    dry: str = ""
    cosmetic: str = ""
    narrowing: str = ""
    valued: str = ""
    defined_in: str = ""
    spec: CheckRunner | None = None

    @property
    def reports_itself(self) -> bool:
        return bool(self.summary or self.ran)


def runner_from(spec: CheckRunner) -> Runner:
    return Runner(
        name=spec.name,
        command=spec.command,
        status_suffices=not spec.passed,
        failed=spec.failed,
        ran=spec.passed,
        skipped=spec.skipped,
        ran_excludes_failed=True,
        failure_last=False,
        spec=spec,
    )


@functools.lru_cache(maxsize=2048)
def pattern(text: str) -> re.Pattern[str]:
    """An empty field of the table matches nothing."""
    return re.compile(text or r"\A(?!)", re.MULTILINE)


@functools.cache
def line_pattern(text: str) -> re.Pattern[str]:
    """For text in which every line follows a line break. `re` skips to those, but not to `^`.

    Its one group leaves out the line break and the indent.
    """
    return re.compile(rf"\n[ \t]*+({text})" if text else r"\A(?!)", re.MULTILINE)
