"""Says how a request differs from the nearest of several others."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

_MOST_SHOWN = 5
_CONTEXT = 40


def from_nearest(asked: Any, recorded: Sequence[Any]) -> str:
    """The places that differ, with long values cut down to where they part.

    >>> print(from_nearest({"a": [1, 2]}, [{"b": 0}, {"a": [1, 3]}]))
    The nearest is call 2, which differs at:
      a[1]
        recorded: 3
        asked:    2
    """
    new = dict(_leaves(asked))
    changes = [_changes(dict(_leaves(request)), new) for request in recorded]
    nearest = min(range(len(changes)), key=lambda index: _distance(changes[index]))
    lines = [f"The nearest is call {nearest + 1}, which differs at:"]
    for path, before, after in changes[nearest][:_MOST_SHOWN]:
        start = max(0, _common_start(before, after) - _CONTEXT)
        lines += [f"  {path}", f"    recorded: {_excerpt(before, start)}"]
        lines.append(f"    asked:    {_excerpt(after, start)}")
    if (hidden := len(changes[nearest]) - _MOST_SHOWN) > 0:
        lines.append(f"  and {hidden} more")
    return "\n".join(lines)


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _leaves(item, f"{path}[{index}]")
    else:
        yield path, json.dumps(value, ensure_ascii=False)


def _changes(old: dict[str, str], new: dict[str, str]) -> list[tuple[str, str, str]]:
    pairs = ((path, old.get(path, ""), new.get(path, "")) for path in new | old)
    return [(path, before, after) for path, before, after in pairs if before != after]


def _distance(changes: Sequence[tuple[str, str, str]]) -> float:
    """Up to one for each place, by the share of its text between a common start and end."""
    total = 0.0
    for _, before, after in changes:
        start = _common_start(before, after)
        end = _common_start(before[start:][::-1], after[start:][::-1])
        total += 1 - (start + end) / max(len(before), len(after))
    return total


def _common_start(one: str, other: str) -> int:
    unlike = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unlike, min(len(one), len(other)))


def _excerpt(text: str, start: int) -> str:
    end = start + 3 * _CONTEXT
    return f"{'…' * (start > 0)}{text[start:end]}{'…' * (end < len(text))}" or "nothing"
