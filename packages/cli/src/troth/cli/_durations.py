"""Lengths of time as people type them, such as 30d."""

import re
from typing import NamedTuple

import click

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_UNITS = {form: unit for unit in _SECONDS for form in (unit[0], unit, f"{unit}s")}
_FORM = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) *([a-z]*)", re.A)


class Duration(NamedTuple):
    seconds: float
    words: str


def duration(text: str) -> Duration:
    found = _FORM.fullmatch(text.strip().lower())
    if found and not found[2]:
        n = found[1]
        fix = f"Write {n}d for days, {n}h for hours or {n}m for minutes."
        raise click.BadParameter(f"{n} has no unit. {fix}")
    if not found or (unit := _UNITS.get(found[2])) is None:
        raise click.BadParameter("It is no duration. Write one such as 2w, 30d, 12h, 90m or 45s.")
    if text.rstrip().endswith("M"):  # Read as minutes, months would prune nearly everything.
        raise click.BadParameter("M could be months or minutes. Write days as d, and minutes as m.")
    count = float(found[1])
    return Duration(count * _SECONDS[unit], f"{found[1]} {unit}{'s' * (count != 1)}")
