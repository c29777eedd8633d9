"""Reads a test runner's own report out of a command's output."""

import functools
import re
from collections import Counter
from typing import NamedTuple

from troth.contract_verifier._checks.spec import Runner, line_pattern, pattern
from troth.contract_verifier._output import NEAR_END, ends

_COLOUR = re.compile(r"\x1b(?:\[[0-9;?]{0,20}[A-Za-z]|\]9;[0-9;]{0,20}\x1b\\|\(B)")
# As turbo, `pnpm -r` and `bun --filter` name the package before each line.
_LABEL = re.compile(r"\n[\w@./-]{1,80}+[: ]test[\w:-]{0,40}?: ?(?![\w-]++:)")
_STOPPED = re.compile(r"\n!++ .{0,99}(?:stopping after|Interrupt|Exit)")
_LONGEST_REPORT = 2_000
_LONGEST_REMEMBERED = 500
_COUNT = (
    r"\d++ (?:tests? )?(?:passed|passing|failed|failing|failures?|skipped|errors?|pending|ignored"
    r"|xfailed|xpassed|deselected|todo|total|warnings?)"
)
# A report as people abbreviate it, or the part of one that a filter left.
_BRIEF = Runner(
    name="brief",
    summary=rf"(?=.{{0,200}}(?:pass|fail|skip|pending|ignored|deselected|todo))"
    r"(?:=++ )?(?:Tests?:? ++)?"
    rf"{_COUNT}(?:(?:[,;]| \|| and)? {_COUNT}){{0,9}}"
    r"(?: in [\d.]++ ?\w{0,7}| \([\w. ]{1,20}\))?\.?(?: =++)? *+$",
    failed=r"\b(\d+) (?:tests? )?(?:fail|error)",
    ran=r"\b(\d+) (?:tests? )?(?:pass|fail|xpassed)",
    skipped=r"\b(\d+) (?:tests? )?(?:skipped|pending|ignored|xfailed|deselected|todo)",
    failure_last=False,
)


class Summary(NamedTuple):
    """One or more reports, added up.

    Attributes:
        reports: How many there were.
        whole: Each covers a whole run, and counts single tests.
        cut_short: The runner gave up, or errors kept tests from running, so the counts are short.
        failure_last: A failure would have shown after the clean reports.
        brief: They are only counts, in no runner's own form.
        by: The names of the runners whose reports they are.
    """

    failed: bool
    ran: int
    skipped: int
    reports: int
    whole: bool
    cut_short: bool
    failure_last: bool = True
    brief: bool = False
    by: tuple[str, ...] = ()


def plain(output: str) -> str:
    """The text as a terminal shows it, with a line break on both sides of every line."""
    if "\x1b" in output:
        output = _COLOUR.sub("", output)
    if "\r" in output:
        output = output.replace("\r\n", "\n").replace("\r", "\n")
    return "\n" + output.removeprefix("\ufeff") + "\n"


def summary_of(
    runner: Runner | None, output: str, table: tuple[Runner, ...], *, last_only: bool
) -> Summary | None:
    """A runner with no report of its own, such as `make`, may show that of any in `table`."""
    if runner and runner.reports_itself:
        found = _reports(runner, output)
        # Earlier ones are from runs that the tests themselves started.
        reports = {runner: found[-1:] if last_only and runner.one_summary else found}
        if runner.plugin and not found:
            reports = {runner.plugin: _reports(runner.plugin, output)}
    else:
        reports = _borrowed(runner, output, table)
    reports = {by: found for by, found in reports.items() if found}
    if not reports and (found := _reports(_BRIEF, output[-_LONGEST_REPORT:])):
        reports = {_BRIEF: found}
    return _added_up(reports, runner, output) if reports else None


def _borrowed(
    runner: Runner | None, output: str, table: tuple[Runner, ...]
) -> dict[Runner, list[str]]:
    if runner and runner.defined_in and _LABEL.search(ends(output)):
        output = _LABEL.sub("\n", output)
    if runner and runner.spec:  # It is judged by its exit status, unless it says otherwise.
        failures = _count(runner.failed, output)
        return {runner: [output]} if failures else {}
    # A contract's patterns are written for one runner's output, and may be too loose for others.
    cued = {by for cue, by in _cues(table) if cue in output}
    return {by: _reports(by, output) for by in cued}


@functools.lru_cache(maxsize=8)
def _cues(table: tuple[Runner, ...]) -> list[tuple[str, Runner]]:
    return [(cue, by) for by in table if by.borrowed for cue in by.cues]


@functools.lru_cache(maxsize=64)
def _idle(runner: Runner | None, table: tuple[Runner, ...]) -> re.Pattern[str]:
    others = [] if runner and runner.reports_itself else [by for by in table if not by.defined_in]
    idle = [by.idle for by in ([runner, *others] if runner else others) if by.idle]
    return line_pattern("|".join([*idle, r"(?:Ran|collected) 0 \w+$"]))


def _reports(runner: Runner, output: str) -> list[str]:
    if not runner.summary:
        counted = (runner.ran, runner.failed, runner.skipped)
        return [output] if any(pattern(text).search(output) for text in counted) else []
    for cue in runner.cues or ("",):
        if cue in output:
            found = line_pattern(runner.summary).findall(output)
            return [text[:_LONGEST_REPORT] for text in found]
    return []


def _added_up(reports: dict[Runner, list[str]], runner: Runner | None, output: str) -> Summary:
    failed = ran = skipped = count = 0
    erred, failure_last = False, True
    for by, found in reports.items():
        text = "\n".join(found)
        bad, done, left = (_remembered if len(text) < _LONGEST_REMEMBERED else _counts)(by, text)
        if done and by.ran_nothing and by.ran_nothing(output):
            done, left = 0, left + 1
        failed, ran, skipped, count = failed + bad, ran + done, skipped + left, count + len(found)
        erred = erred or (bool(bad) and "error" in text and " 0 error" not in text)
        failure_last = failure_last and by.failure_last
    brief = _BRIEF in reports
    # Indented counts are single lines out of a longer report.
    on_one_line = brief and not re.search(r"\n  +\d", output[-_LONGEST_REPORT:])
    is_its_own = runner in reports or not (brief or (runner and runner.reports_itself))
    whole = bool(runner and runner.one_summary and (is_its_own or on_one_line))
    stopped = "\n!" in output and _STOPPED.search(output, max(0, len(output) - NEAR_END))
    cut_short, names = erred or bool(stopped), tuple(by.name for by in reports)
    return Summary(bool(failed), ran, skipped, count, whole, cut_short, failure_last, brief, names)


def _counts(by: Runner, report: str) -> tuple[int, int, int]:
    """How many tests failed, ran and were skipped."""
    failed, ran, skipped = (_count(text, report) for text in (by.failed, by.ran, by.skipped))
    ran += failed * by.ran_excludes_failed - skipped * by.ran_includes_skipped
    return failed, max(0, ran), skipped


_remembered = functools.lru_cache(maxsize=1024)(_counts)


def _count(text: str, report: str) -> int:
    compiled = pattern(text)
    found = compiled.findall(report) if text else []
    if not compiled.groups:
        return len(found)
    total = 0
    for groups, times in Counter(found).items():
        numbers = filter(str.isdecimal, [groups] if compiled.groups == 1 else groups)
        total += int(next(numbers, "1")[:9]) * times
    return total


def shows_idle(runner: Runner | None, name: str, output: str, table: tuple[Runner, ...]) -> bool:
    """Whether the output says that the program was not there, or found nothing to test."""
    if runner and runner.spec and pattern(runner.spec.no_tests).search(output):
        return True
    output = ends(output)
    missing = (
        *(f"No module named {quote}{name}{quote}\n" for quote in ("", "'")),
        *(f"{before}{name}: {after}not found" for before in " \n" for after in ("", "command ")),
        f"command not found: {name}\n",
        f"Failed to spawn: `{name}`",
    )
    if name in output and any(text in output for text in missing):
        return True
    if runner and runner.spec:
        return False
    return bool(_idle(runner, table).search(output))
