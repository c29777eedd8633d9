"""Checks on numbers and on nesting that several parts of the package make."""

import math
from typing import Any

from troth.core.errors import UsageError


def check_seconds(name: str, value: Any) -> None:
    if value is not None and not (type(value) in (int, float) and 0 < value < math.inf):
        raise UsageError(f"{name}={value!r} must be a number of seconds above zero, or None.")


def is_too_deep(value: Any, deepest: int) -> bool:
    """JSON that parses can still be too deep to validate or to store."""
    level = [value]
    for _ in range(deepest):
        groups = (item.values() if isinstance(item, dict) else item for item in level)
        if not (level := [v for group in groups for v in group if isinstance(v, dict | list)]):
            return False
    return True
