"""Reads a test runner's own report out of a command's output."""

import re
from dataclasses import dataclass

from troth.contract_verifier._checks.runners import RUNNERS, RunnerSpec, pattern

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]")
_NEVER_STARTED = r"No module named '?{0}'?$|\b{0}: (?:command )?not found|Failed to spawn: `{0}`"
_STOPPED = re.compile(r"^!+ .{0,99}(?:stopping after|Interrupt|Exit)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Summary:
    """One or more reports, added up.

    Attributes:
        reports: How many there were.
        whole: Each covers a whole run, and counts single tests.
        cut_short: The runner gave up, or errors kept tests from running, so the counts are short.
    """

    failed: bool
    ran: int
    skipped: int
    reports: int
    whole: bool
    cut_short: bool


def plain(output: str) -> str:
    return _COLOUR.sub("", output).replace("\r\n", "\n")


def summary_of(runner: RunnerSpec | None, output: str, *, last_only: bool) -> Summary | None:
    """A runner with no report of its own, such as `make`, may show that of any other."""
    candidates = [runner] if runner and runner.summary else RUNNERS
    reports: list[tuple[RunnerSpec, str]] = []
    for candidate in candidates:
        found = [match[0] for match in pattern(candidate.summary).finditer(output)]
        # Earlier ones are from runs that the tests themselves started.
        own = last_only and candidate is runner and candidate.one_summary
        reports += [(candidate, text) for text in (found[-1:] if own else found)]
    if not reports:
        return None
    counts = [_counts(by, text) for by, text in reports]
    return Summary(
        failed=any(pattern(by.failed).search(text) for by, text in reports),
        ran=sum(ran for ran, _ in counts),
        skipped=sum(skipped for _, skipped in counts),
        reports=len(reports),
        whole=all(by is runner and by.one_summary for by, _ in reports),
        cut_short=bool(_STOPPED.search(output)) or any("error" in text for _, text in reports),
    )


def shows_idle(runner: RunnerSpec | None, name: str, output: str) -> bool:
    """Whether the output says that the program was not there, or found nothing to test."""
    if re.search(_NEVER_STARTED.format(re.escape(name)), output, re.MULTILINE):
        return True
    candidates = [runner] if runner and runner.idle and not runner.defined_in else RUNNERS
    return any(pattern(candidate.idle).search(output) for candidate in candidates)


def _counts(runner: RunnerSpec, report: str) -> tuple[int, int]:
    ran, skipped = (
        sum(int(match[1][:9]) if match.lastindex else 1 for match in pattern(p).finditer(report))
        for p in (runner.ran, runner.skipped)
    )
    return max(0, ran - skipped) if runner.ran_includes_skipped else ran, skipped
