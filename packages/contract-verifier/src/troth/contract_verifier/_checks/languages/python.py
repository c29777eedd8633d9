"""Python's test runners."""

import dataclasses
import re

from troth.contract_verifier._checks.spec import Runner

_FAILED = r"\b(\d+) (?:subtests? )?(?:failed|errors?)\b"
_RAN, _SKIPPED = r"\b(\d+) (?:passed|failed|xpassed)", r"\b(\d+) (?:skipped|xfailed|deselected)"
_SUGAR = Runner(
    name="pytest-sugar",
    summary=r"Results \([\d.]++s(?: \([\d:]++\))?\):(?:\n +\d++ [a-z]++$|\n +- .*+){0,999}",
    cues=("Results (",),
    failed=_FAILED,
    ran=_RAN,
    skipped=_SKIPPED,
)
PYTEST = Runner(
    name="pytest",
    command=r"pytest|py\.test",
    fails_when_empty=True,
    summary=r"(?:=++ )?(?:\d++ [a-z -]{4,20}(?:, \d++ [a-z -]{4,20}){0,9}|no tests ran)"
    r" in [\d.]++(?:s| seconds)(?: \([\d:]++\))?(?: =++)? *+$",
    cues=(" in ",),
    plugin=_SUGAR,
    failed=_FAILED,
    ran=_RAN,
    skipped=_SKIPPED,
    one_summary=True,
    progress=r"[sxX]*+\.[.sxX]*+ ++\[100%\]$",
    idle=r"ERROR: (?:file or directory )?not found|\S++ error: unrecognized arguments"
    r"|(?:collecting \.\.\. )?collected 0 items *+$|no tests (?:ran|collected)",
    dry=r"--(?:co|collect-?only|fixtures.*|markers|setup-(?:only|plan)|cache-show.*)|-V",
    cosmetic=r"-[vqxsl]+|-r.*|-n.*|-p=no:(?:cacheprovider|warnings|sugar|randomly)|--(?:exitfirst"
    r"|tb|capture|maxfail|durations|no-header|no-summary|showlocals|disable-warnings|ff|dist"
    r"|failed-first|cache-clear|junit-?xml|timeout|basetemp|cov|cov-report|no-cov|log-.*"
    r"|numprocesses|force-sugar|disable-pytest-warnings|show-capture|full-trace|assert)(?:=.*)?",
    narrowing=r"-k.*|--(?:deselect|ignore|ignore-glob)=.*|--(?:lf|last-failed|sw|stepwise)"
    r"|-m=not .*",
    valued="-k -m -p -c -o -n -r -W --tb --color --capture --maxfail --durations --deselect "
    "--ignore --ignore-glob --rootdir --junitxml --junit-xml --timeout --basetemp --cov "
    "--cov-report --log-level --log-cli-level --import-mode --dist --numprocesses --ds",
)
UNITTEST = Runner(
    name="unittest",
    command=r"unittest(?: discover)?|nose2|nosetests|nose",
    # `tail -1` leaves only the last line, which does not say that any test ran.
    summary=r"Ran \d++ tests?(?: in [\d.]++s)?\s++(?:OK|FAILED|NO TESTS RAN)\b.*"
    r"|FAILED \(\w++=\d.*",
    cues=("Ran ", "FAILED ("),
    failed=r"FAILED",
    ran=r"Ran (\d+)",
    skipped=r"(?:skipped|SKIP|expected failures)=(\d+)",
    ran_includes_skipped=True,
    one_summary=True,
    progress=r"Ran [1-9]\d*+ tests?\b",
    idle=r"ImportError: Start directory is not importable|.{0,60} error: unrecognized arguments"
    r"|Ran 0 tests|Found 0 test\(s\)",
    cosmetic=r"-[vqfbc]+|-t=.*|--(?:failfast|buffer|catch|locals|durations.*)",
    narrowing=r"-k.*|-p=test.*",
    valued="-k -p -t --pattern --durations",
)
DJANGO = Runner(
    name="django",
    command=r"(?:manage\.py|django-admin(?:\.py)?|django) test|runtests\.py|tests\.runtests",
    one_summary=True,
    cosmetic=r"-v=?\d|--(?:verbosity|parallel|keepdb|no-?input|failfast|buffer|timing)(?:=.*)?",
    narrowing=r"-k.*|--(?:exclude-)?tag=.*",
    valued="-v -k --verbosity --parallel --settings --tag --exclude-tag",
)
TOX = Runner(
    name="tox or nox",
    command=r"tox(?: run| r| run-parallel| p)?|nox",
    unless=r"^(?:list|l|config|c|devenv|d|exec|e)\b",
    status_suffices=True,
    idle=r"nox > Session \S++ skipped|\S++ SKIP \(",
    dry=r"-[la]v?|--list.*|--notest|--install-only|--showconfig",
    cosmetic=r"-[rRp]|--(?:recreate|parallel|reuse-existing-virtualenvs)|-p=auto",
    narrowing=r"-k.*",
    valued="-e -s -k -c -f --session --env",
    defined_in=r"tox\.(?:ini|toml)|noxfile\.py",
)
_OTHER_TOX = dataclasses.replace(TOX, counts="with_report")
_ENVIRONMENTS = re.compile(r"(?:^| )(?:-[es]|--sessions?|--env)[ =]?([\w.,-]++)")
_OF_TESTS = re.compile(
    r"(?:py|pypy|dj|django)?[\d.]*|tests?|unit\w*|pytest\w*|integration|functional|cov\w*|ALL"
)
_NOT_OF_TESTS = re.compile(
    r"lint\w*|docs?|fmt|format\w*|fix|\w*style|flake8|pep8|ruff|black|isort|mypy|pylint|pyright"
    r"|typ\w*|build|(?:pre)?commit|clean|release|spell\w*|bandit|twine|manifest|report|check\w*"
)


def tox_for(args: tuple[str, ...]) -> Runner:
    """An environment that is not named like one of tests has to show that it ran some."""
    names = ",".join(_ENVIRONMENTS.findall(" ".join(args).partition(" -- ")[0]))
    for factors in (re.split("[-_]", name) for name in names.split(",")):
        if any(map(_OF_TESTS.fullmatch, factors)) and not any(
            map(_NOT_OF_TESTS.fullmatch, factors)
        ):
            return TOX
    return _OTHER_TOX


RUNNERS = (
    PYTEST,
    _SUGAR,
    UNITTEST,
    DJANGO,
    Runner(
        name="sympy",
        summary=r"(?:=++ )?tests finished: \d++ passed[^=]{0,200}?seconds",
        cues=("tests finished: ",),
        failed=r"\b(\d+)\s+(?:failed|exceptions)",
        ran=r"\b(\d+)\s+(?:passed|failed|exceptions)",
        skipped=r"\b(\d+)\s+(?:skipped|expected\s+to\s+fail\b(?!\s+but))",
    ),
    TOX,
)
