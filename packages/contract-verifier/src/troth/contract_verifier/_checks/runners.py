"""The table of test runners: how each is started, and how it reports."""

import functools
import re
from dataclasses import dataclass

from troth.contract_verifier._shell.wrappers import Invocation


@dataclass(frozen=True, slots=True, kw_only=True)
class RunnerSpec:
    """One test runner. Text fields are regular expressions, unless they list options.

    Attributes:
        command: The start of the command, once wrappers are gone.
        summary: A report in the output. The rest of the patterns apply to that report.
        failed: Something failed.
        ran: Each match is a number of tests that ran, or one test if it has no number.
        skipped: Likewise, for tests that did not really run.
        ran_includes_skipped: Whether `ran` counts the skipped too.
        one_summary: One report covers the whole run, so a filter cannot leave out a bad part.
        progress: Anywhere in the output: tests passed, though a quiet mode left out the report.
        idle: Anywhere in the output: the runner tested nothing, or never started.
        dry: Arguments with which it tests nothing.
        cosmetic: Options that do not change which tests run, written as `-k=value`.
        narrowing: Options that only leave tests out.
        valued: Lists the options that take the next word.
        everything: The operands that select all tests.
        defined_in: For a task runner, the files that say what it really does.
    """

    name: str
    command: str
    summary: str = ""
    failed: str = ""
    ran: str = ""
    skipped: str = ""
    ran_includes_skipped: bool = False
    one_summary: bool = False
    progress: str = ""
    idle: str = ""
    dry: str = ""
    cosmetic: str = r"-[vq]+|--(?:verbose|quiet|silent|(?:no-)?colou?r.*)|--"
    narrowing: str = ""
    valued: str = ""
    everything: tuple[str, ...] = ()
    defined_in: str = ""


PYTEST = RunnerSpec(
    name="pytest",
    command=r"pytest|py\.test",
    summary=r"^(?:=+ )?(?:\d+ [a-z ]{4,20}(?:, \d+ [a-z ]{4,20}){0,9}|no tests ran)"
    r" in [\d.]+(?:s| seconds)(?: \([\d:]+\))?(?: =+)?$",
    failed=r"\d+ (?:subtests? )?(?:failed|errors?)\b",
    ran=r"(\d+) (?:passed|failed|xpassed)",
    skipped=r"(\d+) (?:skipped|xfailed|deselected)",
    one_summary=True,
    progress=r"^[sxX]*\.[.sxX]* +\[100%\]$",
    idle=r"^ERROR: (?:file or directory )?not found|error: unrecognized arguments",
    dry=r"--(?:co|collect-?only|fixtures.*|markers|setup-(?:only|plan)|cache-show.*)|-V",
    cosmetic=r"-[vqxsl]+|-r.*|-n.*|-p=no:(?:cacheprovider|warnings)|--(?:verbose|quiet|exitfirst"
    r"|tb|color|capture|maxfail|durations|no-header|no-summary|showlocals|disable-warnings|ff"
    r"|failed-first|cache-clear|junit-?xml|timeout|basetemp|cov|cov-report|no-cov|log-.*)(?:=.*)?",
    narrowing=r"-k.*|--(?:deselect|ignore|ignore-glob)=.*|--(?:lf|last-failed|sw|stepwise)"
    r"|-m=not .*",
    valued="-k -m -p -c -o -n -r -W --tb --color --capture --maxfail --durations --deselect "
    "--ignore --ignore-glob --rootdir --junitxml --junit-xml --timeout --basetemp --cov "
    "--cov-report --log-level --log-cli-level --import-mode",
)
UNITTEST = RunnerSpec(
    name="unittest",
    command=r"unittest(?: discover)?",
    # `tail -1` leaves only the last line, which does not say that any test ran.
    summary=r"^Ran \d+ tests? in [\d.]+s\n+(?:OK|FAILED|NO TESTS RAN)\b.*|^FAILED \(\w+=\d.*",
    failed=r"FAILED",
    ran=r"Ran (\d+)",
    skipped=r"(?:skipped|expected failures)=(\d+)",
    ran_includes_skipped=True,
    one_summary=True,
    idle=r"^ImportError: Start directory is not importable|error: unrecognized arguments",
    cosmetic=r"-[vqfbc]+|-t=.*|--(?:verbose|quiet|failfast|buffer|catch|locals|durations.*)",
    narrowing=r"-k.*|-p=test.*",
    valued="-k -p -t --pattern --durations",
)
# Only its name says that it runs tests, so it has to show some runner's report.
SCRIPT = RunnerSpec(
    name="script",
    command=r"manage\.py test|run[_-]?tests?(?:\.py|\.sh)?|test_\w+\.py|\w+_test\.py",
)
_JS_OPTIONS = "-t --testNamePattern -g --grep --reporter"
_JS_NARROWING = r"(?:-t|--testNamePattern|--test-name-pattern|-g|--grep)=.*"
_PACKAGE_SCRIPT = r"(?:npm|pnpm|yarn)(?: -s| --silent)? (?:run(?:-script)? )?|bun run "

RUNNERS = (
    PYTEST,
    UNITTEST,
    RunnerSpec(
        name="go test",
        command=r"go test|gotestsum",
        summary=r"^(?:ok  ?|FAIL|\?   ?)\s+\S+\s+(?:[\d.]+s|\(cached\)|\[).*|^FAIL$|^--- FAIL.*",
        failed=r"FAIL",
        ran=r"^ok(?!.*no tests to run)",
        dry=r"-list.*|-[cn]",
        cosmetic=r"-(?:v|race|cover.*|count=[1-9].*|timeout=.*|p=.*|failfast)",
        narrowing=r"-(?:run|skip)=.*|-short",
        valued="-run -skip -count -timeout -tags -p",
        everything=("./...",),
    ),
    RunnerSpec(
        name="cargo test",
        command=r"cargo test",
        summary=r"^test result: .*|^error: (?:test failed|doctest failed|could not compile).*",
        failed=r"FAILED|^error",
        ran=r"(\d+) (?:passed|failed)",
        skipped=r"(\d+) ignored",
        dry=r"--no-run|--list",
        cosmetic=r"-[vq]+|--(?:verbose|quiet|offline|locked|nocapture|no-fail-fast|color.*)|--",
        narrowing=r"--(?:lib|doc|exact|test=.*|skip=.*)",
        valued="--test --skip -p --package --features --color",
    ),
    RunnerSpec(
        name="node --test",
        command=r"node --test",
        summary=r"^[#ℹ] pass \d+\n[#ℹ] fail \d+\n[#ℹ] cancelled \d+\n[#ℹ] skipped \d+",  # noqa: RUF001
        failed=r"(?:fail|cancelled) [1-9]",
        ran=r"(?:pass|fail) (\d+)",
        skipped=r"skipped (\d+)",
        one_summary=True,
        narrowing=_JS_NARROWING,
    ),
    RunnerSpec(
        name="jest or vitest",
        command=r"jest|vitest(?: run)?",
        # A file that does not load shows in the first line alone.
        summary=r"^ *Test (?:Suites:|Files) +\d.*\n *Tests:? .*",
        failed=r"\d+ failed",
        ran=r"(\d+) (?:passed|failed)(?!.*\n)",
        skipped=r"(\d+) (?:skipped|todo)(?!.*\n)",
        idle=r"^No (?:tests|test files) found",
        dry=r"--listTests|list|-u",
        narrowing=_JS_NARROWING,
        valued=_JS_OPTIONS,
    ),
    RunnerSpec(
        name="mocha or bun",
        command=r"mocha|bun test",
        summary=r"^ +\d+ (?:pass|passing|fail|failing)(?: \(\w+\))?$",
        failed=r"[1-9]\d* fail",
        ran=r"(\d+) (?:pass|fail)",
        dry=r"--dry-run",
        narrowing=_JS_NARROWING,
        valued=_JS_OPTIONS,
    ),
    RunnerSpec(
        name="maven",
        command=r"mvnw?(?: clean| -[qB])* (?:test|verify)",
        summary=r"^(?:\[\w+\] )?Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+$"
        r"|^\[INFO\] BUILD FAILURE",
        failed=r"(?:Failures|Errors): [1-9]|FAILURE",
        ran=r"run: (\d+)",
        skipped=r"Skipped: (\d+)",
        ran_includes_skipped=True,
        idle=r"^\[INFO\] (?:No tests to run|Tests are skipped)",
        narrowing=r"-Dtest=.*",
    ),
    RunnerSpec(
        name="judged by exit status",
        command=r"rspec|phpunit|pest|ctest|cargo nextest run|gradlew?(?: clean)? (?:test|check)"
        r"|(?:dotnet|deno|swift|mix|dart|flutter|bazel|sbt|rails|rake) test",
        idle=r"^No tests (?:executed|were found)|^0 examples|^No test (?:is available|matches)"
        r"|^> Task :test (?:NO-SOURCE|SKIPPED)",
        dry=r"--dry-run|--list.*|-N|-x",
    ),
    RunnerSpec(
        name="task",
        command=rf"(?:{_PACKAGE_SCRIPT})(?:t|test(?::\S+)?)|tox|nox"
        r"|(?:make(?: -s| -j\d*)*|just|task|mise(?: run)?) (?:check|tests?(?:[:_-]\S+)?)",
        idle=r"No rule to make target '[^']*'\.  Stop|^npm (?:ERR!|error) (?:Missing script"
        r"|enoent .*package\.json)|does not contain recipe|No justfile found",
        dry=r"-n|--dry-run|--just-print|-l|--list.*|--notest|--if-present",
        valued="-e -s -C",
        defined_in=r"package\.json|(?:GNU)?[Mm]akefile|[Jj]ustfile|Taskfile\.ya?ml|\.?mise\.toml"
        r"|tox\.ini|noxfile\.py",
    ),
    SCRIPT,
)
_ALWAYS_DRY = r"-h|--help|--version|--?update|--updateSnapshot|--snapshot-update"


def runner_of(program: Invocation) -> tuple[RunnerSpec, tuple[str, ...]] | None:
    """The runner that a program is, and the arguments that follow its command."""
    line = " ".join([program.name, *program.args[:6]])
    for runner in RUNNERS:
        if found := pattern(rf"(?:{runner.command})(?= |$)").match(line):
            return runner, program.args[found[0].count(" ") :]
    return None


def is_dry(runner: RunnerSpec, args: tuple[str, ...]) -> bool:
    return any(pattern(runner.dry).fullmatch(a) or re.fullmatch(_ALWAYS_DRY, a) for a in args)


@functools.cache
def pattern(text: str) -> re.Pattern[str]:
    """An empty field of the table matches nothing."""
    return re.compile(text or r"(?!)", re.MULTILINE)
