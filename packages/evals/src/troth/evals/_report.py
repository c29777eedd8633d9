"""`Report`: what an evaluation found, and whether that is good enough."""

import functools
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from troth.core import beta
from troth.core.journal import Journal
from troth.evals._baseline import Comparison, compare
from troth.evals._errors import EvalError
from troth.evals._journals import Journals
from troth.evals._results import CaseResult, Trial
from troth.evals._summary import Summary, summarise


@beta
@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    """It is true only if it is `ok`. `str` gives it for a terminal.

    Secrets are masked in every form that it is written in, and left as they are in `results`.

    Attributes:
        run_id: The evaluation's id, with which the id of each trial's run starts.
        seconds: How long it took, without what was done before an interruption.
        reused: How many trials' runs had ended before it was resumed.
        comparison: With the baseline, if there was one.
    """

    name: str
    run_id: str
    started_at: float
    seconds: float
    results: tuple[CaseResult, ...]
    min_pass_rate: float = 1.0
    reused: int = 0
    comparison: Comparison | None = None
    journals: Journals | None = field(default=None, compare=False)

    @functools.cached_property
    def summary(self) -> Summary:
        """Pass rates and usage over all cases."""
        return summarise(self.results)

    @property
    def reaches_min_pass_rate(self) -> bool:
        rate = self.summary.pass_rate
        return rate is not None and round(rate, 12) >= round(self.min_pass_rate, 12)

    @property
    def problems(self) -> tuple[str, ...]:
        """Why it is not `ok`, one sentence each."""
        summary, comparison, found = self.summary, self.comparison, []
        if summary.errors:
            found.append(f"{counted(summary.errors, 'case')} ended in an error.")
        if summary.pass_rate is None:
            found.append("No case was decided.")
        elif self.min_pass_rate == 1:
            found += [f"{counted(summary.failed, 'case')} failed."] * bool(summary.failed)
        elif not self.reaches_min_pass_rate:
            rate, least = percent(summary.pass_rate), percent(self.min_pass_rate)
            found.append(f"The pass rate is {rate}, and must be at least {least}.")
        if comparison is not None and comparison.is_outdated:
            found.append("Most cases could not be compared with the baseline. Save a new one.")
        if comparison is not None and comparison.regressed:
            rates = f"{percent(comparison.before)} to {percent(comparison.after)}"
            found.append(f"It has regressed from the baseline, from {rates}.")
        return tuple(found)

    @property
    def ok(self) -> bool:
        """No error, a pass rate of at least `min_pass_rate`, and no regression."""
        return not self.problems

    def assert_ok(self) -> None:
        """For pytest: raise `AssertionError` with the whole report, unless it is `ok`."""
        __tracebackhide__ = True
        if not self.ok:
            raise AssertionError(str(self))

    def compared_with(self, baseline: "Report") -> Self:
        """A copy with a `comparison`, which a regression makes not `ok`."""
        if not isinstance(baseline, Report):
            raise EvalError(f"A baseline is a Report, as from `Report.load`; got {baseline!r:.80}.")
        comparison = compare(self.results, baseline.results, baseline=baseline.run_id)
        return replace(self, comparison=comparison)

    def journal(self, trial: Trial) -> Journal:
        """The run behind a trial. A report that was loaded from a file has none."""
        if trial.run_id and self.journals:
            for journal in list(self.journals.each([trial.run_id])):
                return journal
        raise EvalError("This report has no journal of that trial. Read `run_id` from its store.")

    def save(self, path: str | os.PathLike[str], *, traces: bool = True) -> None:
        """Write it as its suffix says: `.json`, `.xml` for JUnit, or `.html`.

        Args:
            traces: Whether `NAME.html` links to a page for each run, in the folder `NAME-traces`.
        """
        from troth.evals._reports.saving import save

        save(self, Path(path), traces=traces)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Report":
        """Read a report that was saved as JSON."""
        from troth.evals._reports.stored import load

        return load(Path(path))

    def to_json(self) -> str:
        """The report as `save` writes a baseline."""
        from troth.evals._reports.stored import to_json

        return to_json(self)

    def to_junit(self) -> str:
        """JUnit XML, with a test for each case and one for the baseline."""
        from troth.evals._reports.junit import to_junit

        return to_junit(self)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        from troth.evals._reports.terminal import to_text

        return to_text(self)

    def __repr__(self) -> str:
        return f"<Report of {self.name!r}: {' '.join(self.problems) or 'ok'}>"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(rate: float) -> str:
    """Never 0% or 100% for a rate that is only near them."""
    if 0 < rate < 0.0005 or 0.9995 <= rate < 1:
        return "<0.1%" if rate < 0.5 else ">99.9%"
    return f"{rate * 100:.1f}".removesuffix(".0") + "%"
