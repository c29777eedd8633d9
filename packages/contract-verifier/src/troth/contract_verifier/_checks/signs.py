"""What output says of a run in so many words, where it holds no runner's report."""

import re

from troth.contract_verifier._checks.spec import line_pattern, pattern

# Something failed, though every report is clean.
OTHER_FAILURE = (
    r"make\S*+ \*\*\*|npm (?:ERR!|error)|error: (?:script|Recipe)|FAIL Required|Errors ++[1-9]"
    r"|error Command failed|.{0,3}(?:ELIFECYCLE|ERR_PNPM)|(?:ERROR ++)?run failed|rake aborted"
    r"|task: Failed|\S++ ERROR task failed|nox > .{0,200} failed|evaluation failed|BUILD FAILED"
    r"|Script .{0,200} returned with error|Jest: .{0,60}threshold|ERROR: Coverage|Failed tasks:"
    r"|Segmentation fault|Killed$|Terminated$|DO \*NOT\* COMMIT|Incomplete: |INTERNALERROR"
    r"|\d++ (?:uncaught exception|unhandled rejection|errors? w\w++ not a part)|Fatal Python error"
)
NOT_COMPILED = (
    r"[^\s:]++(?<=\.go):\d++(?::\d++: |: undefined)|\S++ (?:- )?error (?:TS|CS)\d|error\[E\d"
    r"|error: could not compile|\[ERROR\] COMPILATION ERROR"
)
TEST_FAILURE = (
    r"(?:--- )?FAIL(?:ED)?\b(?!:? ++0\b)|ERROR \S++::|not ok \d(?!.*# TODO)|\S++ FAILED\b"
    r"|\S++ \(\S++ \.\.\. (?:FAIL|ERROR)$|\S fail ++[1-9]|(?i:(?:some )?tests? failed\b(?!:? ++0))"
    r"|(?:.{0,40} )?[1-9]\d*+ (?:tests? |specs? )?(?:failed|failing|FAILED|failures?)(?![ ]?[\w:])"
    r"|\S++(?<=\.py) [.sxX]*+[FE][.sxXFE]*+(?: ++\[.*)?$|(?=[.s]*+[FE])(?=[FE]*+\.)[.sxXFE]++"
    r"(?: ++\[.*)?$|=++ FAILURES ="
)
FAILURE = f"{TEST_FAILURE}|{NOT_COMPILED}"
TROUBLE = rf"{FAILURE}|Traceback \(most"
BEGAN = (
    r"=++ test session starts|collect(?:ed \d|ing )|[Rr]unning \d++ tests?\b|=== RUN|TAP version"
    r"|RUN ++v\d|[.sFE]++(?: ++\[ *+\d++%\])?$|\S++\.py [.sFE]|\w++ \([\w.]++\) \.\.\. "
    r"|Found \d++ test\(s\)|PHPUnit \d|# Running|bun test v|Starting test execution"
)
# A task runner names a task of tests, as it starts it or gives up on it.
TEST_TASK = r"make\S*+ \*\*\* \[.{0,80}test|> \S++ test|\[test|task: \[test|error: Recipe .test"
ASSERTION = r"E ++assert|(?:E ++)?AssertionError"
NO_SUCH_FILE = r".{0,200}(?:No such file|not found)"
GAVE_UP = r"Traceback \(most|.{0,200}(?:No module named|not found|can't open file)"
# The runner worked, and a file of tests broke as it was loaded.
NOT_LOADED = r"_*+ ?ERROR collecting|.{0,9}Test suite failed to run|.{0,9}Exception during run"
_NO_TESTS = (
    r"(?i:(?:running |ran |found )?0 tests?\b(?! (?:fail|skip))|\S tests 0$|tests: ++0 total"
    r"|no tests?(?: files)?(?: (?:were |was )?(?:found|ran|run|collected|executed|to run|yet)|\.?$)"
    r"|all (?:\d++ )?tests (?:were |are )?skipped)|make\S*+ .{0,80} is up to date\.\s*+\Z"
    r"|\[ *+\d++%\] Built target \S++\s*+\Z"
)
_SOME_PASSED = r"(?i)(?<!\d)[1-9]\d*+ (?:\w++ )?(?:pass|succe)|pass(?:ed)?:? ++[1-9]|^ok\b|^PASS\b"
_ECHOED = re.compile(r"\n[>$] (?!@?[^\s@]*+@)(\S.*)")  # As npm shows each script that it starts.
_LINTERS = re.compile(r"(?:(?:eslint|tsc|biome|prettier|standard|xo|oxlint)\b[^&;|]*+(?:&& |$))+")
_MISUSE = (
    r"(?:E ++)?(?:ModuleNotFoundError|ImportError)|.{0,200}(?:No module named|can't open file"
    r"|Cannot find (?:module|package) |: not found$|command not found|: Permission denied$"
    r"|ImproperlyConfigured|AppRegistryNotReady|(?i:unrecognized|unknown|unexpected) (?:arg|opt))"
    r"|ERROR: (?:file or directory )?not found|flag provided but not defined|error: no test target"
    r"|error: package ID specification|SyntaxError: Cannot use import statement"
    r"|.{0,200}(?:: directory not found|is not in (?:std|GOROOT)|No tests matching"
    r"|No tests (?:were executed|found for given includes)|Could not find the selected project)"
    r"|(?:stat|pattern) \S++ .{0,200}(?:no such file|does not contain main module)"
)
_EXCEPTION = r"[\w.]*(?:Error|Exception)(?<!AssertionError): |usage: "
_BAD_CODE = (
    r"(?:E ++)?(?:(?:Indentation|Tab|Name)Error|SyntaxError(?!: Cannot use import)"
    r"|ImportError: cannot import name (?!.*-packages))|"
) + NOT_COMPILED
_MISSING = re.compile(r"(?:No module named|Cannot find module) '([^'\n]{1,200})'")


def shows(sign: str, output: str) -> bool:
    return bool(line_pattern(sign).search(output))


def says_nothing_ran(output: str) -> bool:
    echoed = _ECHOED.findall(output)
    if echoed and all(_LINTERS.fullmatch(line[:500]) for line in echoed):
        return True
    return shows(_NO_TESTS, output) and not pattern(_SOME_PASSED).search(output)


def says_misused(output: str, *, shows_progress: bool) -> bool:
    """Whether the command or its surroundings were wrong, rather than the code under test.

    With `shows_progress`, the runner would have printed something had a test begun.
    """
    if shows(_BAD_CODE, output):
        return False
    if shows(_MISUSE, output) or "loader._FailedTest" in output:
        return True
    return shows_progress and shows(_EXCEPTION, output) and not shows(BEGAN, output)


def missing_modules(output: str) -> set[str]:
    """The last part of the name of each module that could not be found."""
    names = (re.sub(r"\.[cm]?[jt]sx?$", "", name) for name in _MISSING.findall(output))
    return {re.split(r"[./]", name)[-1] for name in names}
