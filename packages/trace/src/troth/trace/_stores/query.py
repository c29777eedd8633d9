"""A query: its arguments checked once, so that every backend is asked the same thing."""

import math
import typing
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from troth.core.diagnostics import choices_hint
from troth.trace._errors import TraceError
from troth.trace._stores.summary import COST_DIGITS, TraceSummary
from troth.trace._trace import Trace

Moment = datetime | date | timedelta | float | str
_STATUSES = typing.get_args(typing.get_type_hints(Trace)["status"])
_LATEST_SECONDS = 1e11  # The year 5138. Any larger time is in milliseconds or less.


@dataclass(frozen=True, kw_only=True)
class Query:
    """None sets no condition. `before` is a place in the order, as `place_of` gives it."""

    since: float | None
    until: float | None
    statuses: tuple[str, ...] | None
    tool: str | None
    workflow: str | None
    min_cost: float | None
    max_cost: float | None
    limit: int | None
    before: tuple[float, str] | None

    def __post_init__(self) -> None:
        if self.since is not None and self.until is not None and self.since > self.until:
            raise TraceError("`since` is later than `until`, so nothing can match. Swap them.")
        if (
            self.min_cost is not None
            and self.max_cost is not None
            and self.min_cost > self.max_cost
        ):
            raise TraceError("`min_cost` is above `max_cost`, so nothing can match. Swap them.")
        if self.limit is not None and (type(self.limit) is not int or self.limit < 1):
            raise TraceError(f"`limit` is a whole number, 1 or more, or None; got {self.limit!r}.")

    def select(self, summaries: Iterable[TraceSummary]) -> list[TraceSummary]:
        return sorted(filter(self._matches, summaries), key=place_of, reverse=True)[: self.limit]

    def _matches(self, one: TraceSummary) -> bool:
        return (
            (self.since is None or one.started_at >= self.since)
            and (self.until is None or one.started_at < self.until)
            and (self.statuses is None or one.status in self.statuses)
            and (self.tool is None or self.tool in one.tools)
            and (self.workflow is None or one.workflow == self.workflow)
            and (self.min_cost is None or (one.cost is not None and one.cost >= self.min_cost))
            and (self.max_cost is None or (one.cost is not None and one.cost <= self.max_cost))
            and (self.before is None or place_of(one) < self.before)
        )


def place_of(summary: TraceSummary) -> tuple[float, str]:
    return summary.started_at, summary.run_id


def checked_place(before: object) -> tuple[float, str] | None:
    if before is None:
        return None
    if not isinstance(before, TraceSummary):
        raise TraceError(
            f"`before` takes the last summary of the previous page; got {type(before).__name__}."
        )
    return place_of(before)


def checked_time(name: str, given: object, now: float) -> float | None:
    """Seconds since the epoch. A day counts whole: `until` a day is until its end."""
    match _parsed(given) if isinstance(given, str) else given:
        case None:
            return None
        case datetime() as moment:
            return _seconds(moment)
        case date() as day:
            day += timedelta(days=name == "until" and day < date.max)
            return _seconds(datetime.combine(day, time()))
        case timedelta() as age if age >= timedelta():
            return now - age.total_seconds()
        case int() | float() as seconds if type(seconds) is not bool:
            if abs(seconds) < _LATEST_SECONDS:
                return float(seconds)
    raise TraceError(
        f"`{name}` takes a datetime, a date, either in ISO 8601, a positive timedelta for that "
        f"long ago, or seconds (not milliseconds) since the epoch; got {repr(given)[:80]}."
    )


def _parsed(text: str) -> date | str:
    for kind in (date, datetime):
        try:
            return kind.fromisoformat(text.strip().upper())
        except ValueError:
            continue
    return text


def _seconds(moment: datetime) -> float:
    try:
        return moment.timestamp()
    except (OverflowError, OSError, ValueError):  # Local time does not reach `datetime.min`.
        return -math.inf if moment.year <= 1970 else math.inf


def checked_statuses(given: object) -> tuple[str, ...] | None:
    if given is None:
        return None
    listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    statuses = {str(status).strip().lower() for status in listed}
    for status in statuses.difference(_STATUSES):
        raise TraceError(f"No trace has the status {status!r}. {choices_hint(status, _STATUSES)}")
    return tuple(statuses)


def checked_cost(name: str, given: object) -> float | None:
    if given is None:
        return None
    if isinstance(given, int | float | Decimal) and type(given) is not bool:
        exact = Decimal(given)
        if not exact.is_nan() and exact >= 0:
            return round(float(exact), COST_DIGITS)
    raise TraceError(f"`{name}` is a number of US dollars, zero or more; got {given!r}.")


def checked_name(what: str, given: object) -> str:
    if not isinstance(given, str):
        raise TraceError(f"`{what}` is a name, as text; got {type(given).__name__}.")
    # As a trace spells half of a surrogate pair, which SQLite would refuse.
    return given.encode(errors="backslashreplace").decode()
