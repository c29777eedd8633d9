"""The simple tests of routers and approvals, over JSON values."""

import math
from collections.abc import Mapping
from typing import Any

ABSENT: Any = object()
COMPARISONS = ("greater_than", "less_than")


def read(data: Any, path: str) -> Any:
    """The value at a dotted path, or `ABSENT`."""
    for step in path.split("."):
        if not isinstance(data, Mapping) or step not in data:
            return ABSENT
        data = data[step]
    return data


def holds(test: str, value: Any, wanted: Any) -> bool:
    if test == "exists":
        return (value is not ABSENT) is wanted
    if value is ABSENT:
        return test == "not_equals"
    match test:
        case "equals":
            return _same(value, wanted)
        case "not_equals":
            return not _same(value, wanted)
        case "in":
            return any(_same(value, one) for one in wanted)
        case "contains" if isinstance(value, str):
            return isinstance(wanted, str) and _folded(wanted) in _folded(value)
        case "contains":
            return isinstance(value, list) and any(_same(item, wanted) for item in value)
        case "greater_than":
            return bool(as_number(value) > wanted)
    return bool(as_number(value) < wanted)


def as_number(value: Any) -> float:
    """NaN, which is neither above nor below anything, for what is no number."""
    if isinstance(value, str):
        try:
            return number if math.isfinite(number := float(value)) else math.nan
        except ValueError:
            return math.nan
    return value if type(value) in (int, float) else math.nan


def is_number(value: Any) -> bool:
    number = as_number(value)
    return isinstance(number, int) or not math.isnan(number)  # An int may be too large for a float.


def _folded(text: str) -> str:
    return text.strip().casefold()


def _same(value: Any, wanted: Any) -> bool:
    if isinstance(value, str) and isinstance(wanted, str):
        return _folded(value) == _folded(wanted)
    return _same_json(value, wanted)


def _same_json(one: Any, other: Any) -> bool:
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same_json, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same_json(one[k], other[k]) for k in one)
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)
