"""What `Preference` and `Agreement` share in being written out. Secrets are masked."""

import json
from collections.abc import Sequence

import msgspec

from troth.core.journal import masked_copy
from troth.evals._report import percent
from troth.evals._reports.terminal import one_line

_CASES_SHOWN = 20


def masked_json(kind: str, result: msgspec.Struct) -> str:
    fields = {"type": kind, "format": 1} | masked_copy(msgspec.to_builtins(result))
    return json.dumps(fields, ensure_ascii=False, indent=2) + "\n"


def safe_line(text: str) -> str:
    return one_line(masked_copy(text), 500)


def listed(cases: Sequence[tuple[str, Sequence[str]]]) -> list[str]:
    """The first few cases, each as a heading and its reasons, and then a blank line."""
    lines = []
    for heading, reasons in cases[:_CASES_SHOWN]:
        lines += [safe_line(heading), *(f"  {safe_line(one)}" for one in reasons if one)]
    if len(cases) > _CASES_SHOWN:
        lines.append(f"And {len(cases) - _CASES_SHOWN:,} more. The JSON has them all.")
    return [*lines, ""] if lines else []


def rate_in_words(rate: float | None, interval: tuple[float, float] | None = None) -> str:
    if rate is None:
        return "undefined"
    if interval is None:
        return percent(rate)
    return f"{percent(rate)} (95% interval {percent(interval[0])} to {percent(interval[1])})"
