"""JavaScript's test runners."""

from troth.contract_verifier._checks.spec import Runner

VALUED = (
    "-t --testNamePattern --test-name-pattern -g --grep --reporter --reporters --filter --match "
    "--timeout --testTimeout --maxWorkers --workers --config -c --project --require --import "
    "--test-reporter --testPathPattern --testPathPatterns"
)
NARROWING = (
    r"(?:-t|--testNamePattern|--test-name-pattern|-g|--grep|--match|--testPathPatterns?)=.*"
    r"|--(?:onlyChanged|changed|onlyFailures|last-failed|test-only)"
)
COSMETIC = (
    r"-i|--(?:run|ci|runInBand|(?:no-)?coverage|watch(?:All)?=false|no-watch|bail|forceExit|exit"
    r"|(?:test-)?reporters?|(?:testT|t)imeout|(?:maxW|w)orkers|no-cache|detectOpenHandles"
    r"|passWithNoTests)(?:=.*)?"
)
_INFO = "[#\N{INFORMATION SOURCE}]"

RUNNERS = (
    Runner(
        name="node --test",
        command=r"(?:node|tsx) --test",
        summary=rf"{_INFO} pass \d++\n{_INFO} fail \d++\n{_INFO} cancelled \d++\n"
        rf"{_INFO} skipped \d++",
        cues=(" cancelled ",),
        failed=r"(?:fail|cancelled) (\d+)",
        ran=r"(?:pass|fail) (\d+)",
        skipped=r"skipped (\d+)",
        one_summary=True,
        cosmetic=COSMETIC,
        narrowing=NARROWING,
        valued=VALUED,
    ),
    Runner(
        name="jest or vitest",
        command=r"jest(?:\.js)?|vitest(?:\.mjs)?(?: run)?|(?:react-scripts|craco) test",
        unless=r"^(?:list|init|bench)\b",
        # A file that does not load shows in the first line alone.
        summary=r"Test (?:Suites:|Files) ++\d.*+\n *+Tests:? .*+(?:\n *+Errors ++\d.*)?",
        cues=("Test Suites:", "Test Files"),
        failed=r"\b(\d+) (?:failed|error)",
        ran=r"\b(\d+) (?:passed|failed)(?!.*\n *Tests)",
        skipped=r"\b(\d+) (?:skipped|todo)(?!.*\n *Tests)",
        idle=r"No (?:tests|test files) found",
        dry=r"--listTests|--showConfig|--clearCache|-u",
        cosmetic=COSMETIC,
        narrowing=NARROWING,
        valued=VALUED,
    ),
    Runner(
        name="mocha",
        command=r"_?mocha(?:\.js)?",
        summary=r"\d++ passing(?: \(\w++\))?$(?:\n +\d++ (?:pending|failing)$){0,2}|\d++ failing$",
        cues=(" passing", " failing"),
        failed=r"\b(\d+) failing",
        ran=r"\b(\d+) (?:passing|failing)",
        skipped=r"\b(\d+) pending",
        failure_line="1 failing",
        idle=r"Error: No test files found",
        cosmetic=COSMETIC,
        narrowing=NARROWING,
        valued=f"{VALUED} -r -R",
    ),
    Runner(
        name="bun test",
        command=r"bun test",
        summary=r"\d++ pass$(?:\n *+\d++ (?:skip|todo|filtered out|fail|errors?)$){0,5}"
        r"|[1-9]\d*+ fail$",
        cues=(" pass\n", " fail\n"),
        failed=r"\b(\d+) (?:fail|error)",
        ran=r"\b(\d+) (?:pass|fail)",
        skipped=r"\b(\d+) (?:skip|todo)",
        idle=r"No tests found!|error: 0 test files matching|The following filters did not match",
        dry=r"-u|--update-snapshots",
        cosmetic=COSMETIC,
        narrowing=NARROWING,
        valued=VALUED,
    ),
    Runner(
        name="deno test",
        command=r"deno test",
        summary=r"(?:ok|FAILED) \| \d++ passed.*",
        cues=("ok | ", "FAILED | "),
        failed=r"FAILED",
        ran=r"\b(\d+) (?:passed|failed)",
        skipped=r"\b(\d+) (?:ignored|filtered)",
        one_summary=True,
        idle=r"error: No test modules found",
        dry=r"--no-run",
        cosmetic=r"-A|--allow-.*|--parallel|--fail-fast.*|--coverage.*",
        narrowing=r"--filter=.*",
        valued="--filter --config -c",
    ),
    Runner(
        name="ava",
        command=r"ava",
        summary=r"\d++ (?:tests? (?:passed|failed|skipped|todo|remained pending.*)|hooks? failed"
        r"|uncaught exceptions?|unhandled rejections?)$",
        cues=(" test ", " tests ", " uncaught ", " unhandled ", " hook"),
        failed=r"failed|pending|uncaught|unhandled",
        ran=r"\b(\d+) tests? (?:passed|failed)",
        skipped=r"\b(\d+) tests? (?:skipped|todo)",
        failure_last=False,
        borrowed=False,  # Any script may print "3 tests passed".
        idle=r"\S (?:Couldn.t find any (?:files to test|matching tests)|No tests found in)",
        dry=r"-u|--update-snapshots",
        cosmetic=COSMETIC,
        narrowing=NARROWING,
        valued=VALUED,
    ),
    Runner(
        name="jasmine",
        command=r"jasmine(?:\.js)?",
        unless=r"^(?:init|examples|enumerate)\b",
        summary=r"\d++ specs?, \d++ failures?.*",
        cues=(" spec, ", " specs, "),
        failed=r"\b(\d+) failure",
        ran=r"\b(\d+) specs?,",
        skipped=r"\b(\d+) pending",
        ran_includes_skipped=True,
        one_summary=True,
        idle=r"No specs found",
        narrowing=r"--filter=.*",
    ),
    Runner(
        name="playwright",
        command=r"playwright test",
        summary=r"\d++ passed \([\d.]++m?[smh]\)$|\d++ (?:failed|interrupted)(?=\n {4}\S)"
        r"|\d++ (?:skipped|did not run)$",
        cues=("Running ", " passed ("),
        failed=r"failed|interrupted",
        ran=r"\b(\d+) (?:passed|failed)",
        skipped=r"\b(\d+) (?:skipped|did not run)",
        failure_last=False,
        failure_line="1 failed",
        idle=r"Error: No tests found",
        dry=r"--list|-u|--update-snapshots.*",
        cosmetic=COSMETIC,
        narrowing=NARROWING,
        valued=VALUED,
    ),
)
