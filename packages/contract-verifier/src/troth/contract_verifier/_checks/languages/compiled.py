"""The test runners of Go, Rust, Java, .NET and C."""

import re

from troth.contract_verifier._checks.spec import Runner

_NOT_TESTS = (
    r"clean|compile|assemble|checkstyle|spotbugs|findbugs|pmd|ktlint|detekt|lint|codenarc|spotless"
    r"|forbiddenApis|process|generate|javadoc|jacoco|kapt|ksp|check[A-Z]"
)
_GRADLE_TEST = re.compile(r"\n> Task \S*:(?:test|\w*Test)(?: ([A-Z-]+))? *(?=\n)")


def _go_skipped_all(output: str) -> bool:
    """Go says `ok` all the same. Only `-v` and `-json` show the skips."""
    if "--- PASS" in output:
        return False
    warnings = output.count("\ntesting: warning: no tests to run")
    return "--- SKIP" in output or 0 < output.count("\nok") <= warnings


def _gradle_ran_no_task(output: str) -> bool:
    states = set(_GRADLE_TEST.findall(output))
    return bool(states) and states <= {"NO-SOURCE", "SKIPPED"}


def _ctest_skipped_all(output: str) -> bool:
    skipped = max(output.count("***Skipped"), output.count(" (Skipped)\n"))
    return f" tests failed out of {skipped}\n" in output


GO = Runner(
    name="go test",
    command=r"go test",
    # Benchmarks alone: `-run` is given a name that no test has.
    unless=r"\A(?=.*-bench)(?=.*-run[ =](?!\S{0,200}Test|\.(?: |$)))",
    summary=r"(?:ok|FAIL|\?)[ \t]++\S++[ \t]++(?:[\d.]++s|\(cached\)|\[).*|FAIL$|--- FAIL.*"
    r'|\{"Time":"[^"\n]*+","Action":"output","Package":"[^"\n]*+","Output":"(?:ok  |FAIL|\?   ).*',
    cues=("ok ", "ok\t", "FAIL", "[no test files]"),
    failed=r'(?:^|"Output":")(?:--- )?FAIL',
    ran=r'(?:^|"Output":")ok(?!.*no tests to run)',
    failure_line="FAIL",
    ran_nothing=_go_skipped_all,
    idle=r"testing: warning: no tests to run|no packages to test|go: warning: \S++ matched no pack"
    r"|.{0,200}\[no test files\]",
    dry=r"-list.*|-[cn]|-count=0|-run=\^?\$|-update",
    cosmetic=r"-(?:v|json|race|cover.*|count=[1-9].*|timeout=.*|p=.*|parallel=.*|failfast)"
    r"|--(?:format|junitfile|jsonfile)=.*",
    narrowing=r"-(?:run|skip)=.*|-short",
    valued="-run -skip -count -timeout -tags -p -parallel -coverprofile -coverpkg -covermode "
    "-bench -ldflags -list --format -f --junitfile --jsonfile",
)
GOTESTSUM = Runner(
    name="gotestsum",
    command=r"gotestsum",
    summary=r"DONE (?:\d++ runs, )?\d++ tests?\b.*",
    cues=("DONE ",),
    failed=r"\b(\d+) (?:failure|error)",
    ran=r"\b(\d+) test",
    skipped=r"\b(\d+) skipped",
    ran_includes_skipped=True,
    one_summary=True,
    dry=GO.dry,
    cosmetic=f"{GO.cosmetic}|-f=.*",
    narrowing=GO.narrowing,
    valued=GO.valued,
)
_CARGO_COSMETIC = (
    r"--(?:offline|locked|frozen|no-?capture|no-fail-fast|test-threads=.*|show-output)"
)
_CARGO_NARROWING = r"--(?:lib|bins|tests|doc|exact|(?:test|bin|skip)=.*)|-E=.*"
_CARGO_VALUED = (
    "--test --bin --skip -p --package --features -F --color --manifest-path --test-threads "
    "--target --profile -E"
)
RUNNERS = (
    GO,
    GOTESTSUM,
    Runner(
        name="cargo test",
        command=r"cargo (?:test|t)",
        summary=r"test result: .*"
        r"|error: (?:test failed|doctest failed|could not compile|\d++ targets? failed).*",
        cues=("test result: ", "error: "),
        failed=r"FAILED|^error",
        ran=r"\b(\d+) (?:passed|failed)",
        skipped=r"\b(\d+) ignored",
        failure_line="test result: FAILED. 1 failed",
        dry=r"--no-run|--list",
        cosmetic=_CARGO_COSMETIC,
        narrowing=_CARGO_NARROWING,
        valued=_CARGO_VALUED,
    ),
    Runner(
        name="nextest",
        command=r"(?:cargo|cargo-nextest) nextest (?:run|r)",
        fails_when_empty=True,
        summary=r"Summary \[ *+[\d.]++s\] ++[\d/]++ tests? run: .*",
        cues=("Summary [",),
        failed=r"\b(\d+) (?:failed|exec failed|timed out)|\d/\d",
        ran=r"\b(\d+) (?:passed|failed)",
        skipped=r"\b(\d+) skipped",
        one_summary=True,
        dry=r"--no-run",
        cosmetic=_CARGO_COSMETIC,
        narrowing=_CARGO_NARROWING,
        valued=_CARGO_VALUED,
    ),
    Runner(
        name="maven",
        command=r"mvn[wd]?(?:\.cmd)?",
        goals=r"test|package|verify|install|integration-test|surefire:test",
        wider_goals=r"package|verify|install|integration-test|surefire:test",
        summary=r"(?:\[\w++\] )?(?:Tests run: \d++, Failures: \d++, Errors: \d++, Skipped: \d++"
        r"(?:, Flakes: \d++)? *+$|BUILD FAILURE|Failed to execute goal )",
        cues=("Tests run: ", "BUILD FAILURE", "Failed to execute goal"),
        failed=r"(?:Failures|Errors): (\d+)|FAILURE|Failed to",
        ran=r"run: (\d+)",
        skipped=r"Skipped: (\d+)",
        ran_includes_skipped=True,
        failure_line="[INFO] BUILD FAILURE",
        idle=r"\[INFO\] (?:No tests to run|Tests are skipped)",
        dry=r"-D=?(?:skipTests|maven\.test\.skip(?:\.exec)?)(?i:=true)?",
        progress=r"(?:\[\w++\] )?Tests run: [1-9]",
        last_words=r"\[INFO\] BUILD SUCCESS",
        quiet="-q --quiet",
        forgiving=r"(?:-D)?(?:maven\.test\.failure\.ignore|testFailureIgnore)(?i:=true)?"
        r"|(?:-D)?(?:surefire\.)?failIfNo\w+=false|-fn|--fail-never",
        cosmetic=r"-[BeUoX]|-(?:ntp|am|fae|T.*)|--(?:batch-mode|offline|no-transfer-progress)"
        r"|-D(?:style\.color|(?:surefire\.)?failIfNo\w+)=.*",
        narrowing=r"-D=?test=.*|-pl=.*|--projects=.*",
        valued="-pl --projects -f --file -s --settings -P -T -D -rf",
    ),
    Runner(
        name="gradle",
        command=r"gradlew?(?:\.bat)?",
        goals=rf"(?:\S*:)?(?:test|check|build|(?!{_NOT_TESTS})\w+Test)",
        wider_goals=r"check|build",
        status_suffices=True,
        # It counts tests only when some fail, so a build stands for one.
        summary=r"BUILD (?:SUCCESSFUL|FAILED)\b|\d++ tests? completed, \d++ failed",
        cues=("BUILD ", " completed, "),
        failed=r"FAILED|failed",
        ran=r"BUILD",
        failure_line="BUILD FAILED",
        borrowed=False,
        ran_nothing=_gradle_ran_no_task,
        dry=r"-m|--test-dry-run|(?:-x|--exclude-task)=(?:\S*:)?(?:test|check)",
        cosmetic=r"-[is]|--(?:info|stacktrace|no-daemon|offline|console.*|rerun.*|continue|scan)",
        narrowing=r"--tests=.*",
        valued="--tests -x --exclude-task -p --project-dir --console",
    ),
    Runner(
        name="dotnet test",
        command=r"dotnet (?:test|vstest)",
        summary=r"(?:Passed|Failed|Skipped)! ++- Failed: .*|Test summary: total: .*"
        r"|Test Run (?:Failed|Aborted)\.|Build (?:FAILED|failed with)"
        r"|(?:Total tests|Test run summary): .*+"
        r"(?:\n\s*+(?i:total|passed|succeeded|failed|skipped|error): ++\d++){0,5}",
        cues=("- Failed: ", " summary: ", "Total tests: ", "Test Run ", "Build "),
        failed=r"(?i:failed|error): +(\d+)|Failed[!.]|Aborted|Build ",
        ran=r"(?i:passed|succeeded|failed): +(\d+)",
        skipped=r"(?i:skipped): +(\d+)",
        failure_last=False,  # Each project reports for itself.
        failure_line="Failed!",
        idle=r"No test (?:is available|matches)",
        dry=r"-t|--list-tests",
        cosmetic=r"--(?:no-build|no-restore|nologo|(?:logger|verbosity|tl)[=:].*)|-[lv][=:].*",
        narrowing=r"--filter=.*",
        valued="--filter --logger -l -v --verbosity -c --configuration -f --framework --project",
    ),
    Runner(
        name="ctest",
        command=r"ctest",
        status_suffices=True,
        summary=r"\d++% tests passed, \d++ tests failed out of \d++",
        cues=("% tests passed",),
        failed=r"\b(\d+) tests failed",
        ran=r"out of (\d+)",
        ran_nothing=_ctest_skipped_all,
        idle=r"No tests were found",
        dry=r"-N|--show-only.*",
        cosmetic=r"--output-on-failure|-j.*|-V+",
        narrowing=r"-[RE]=.*",
        valued="-R -E -j -C --test-dir",
    ),
)
