"""Reads JSON strictly, and compares it without taking True for 1."""

import json
import math
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from troth.core.diagnostics import displayable
from troth.evals._deterministic.limits import MAX_DEPTH, too_deep, within_size
from troth.evals._deterministic.words import normal
from troth.evals._sample import Sample
from troth.evals._strict_json import without_repeats


class NotJSON(ValueError):
    """Its text says why."""


def parse_json(text: str) -> Any:
    try:
        value = json.loads(
            within_size(text).removeprefix("\ufeff"),
            parse_constant=_finite,
            parse_float=_finite,
            object_pairs_hook=without_repeats,
        )
    except RecursionError:
        raise too_deep() from None
    except ValueError as error:
        raise NotJSON(str(error).partition(";")[0]) from None
    return plain_json(value)


def plain_json(value: Any) -> Any:
    """As `displayable`, which would hide a NaN in a string and cut off what lies deep."""
    for leaf in leaves(value):
        if isinstance(leaf, float):
            _finite(leaf)
    return displayable(value)


def output_list(sample: Sample) -> list[Any] | None:
    """The output if it is a list, or the JSON text of one."""
    data = sample.data
    try:
        data = parse_json(data) if isinstance(data, str) else data
    except NotJSON:
        return None
    return data if isinstance(data, list) else None


def leaves(value: Any, *, keys: bool = False, depth: int = 0) -> Iterator[Any]:
    if not isinstance(value, Mapping | list | tuple):
        yield value
        return
    if depth >= MAX_DEPTH:
        raise too_deep()
    if keys and isinstance(value, Mapping):
        yield from value
    for item in value.values() if isinstance(value, Mapping) else value:
        yield from leaves(item, keys=keys, depth=depth + 1)


def wording(value: Any, *, keys: bool = True) -> str:
    """All the text in a value, a piece to a line, free of the escapes that would hide a word."""
    if isinstance(value, str) and "\\" in value:
        try:
            value = json.loads(value, object_pairs_hook=lambda pairs: _flat(pairs, keys))
        except ValueError:
            return str(value)
        except RecursionError:
            raise too_deep() from None
    return "\n".join(str(displayable(leaf)) for leaf in leaves(value, keys=keys))


def comparable(value: Any, *, ignore_case: bool = False, as_written: bool = False) -> Hashable:
    """Equal for equal JSON. 1 is 1.0, but True is neither."""

    def key(item: Any) -> Hashable:
        if isinstance(item, dict):
            return frozenset((name, key(inner)) for name, inner in item.items())
        if isinstance(item, list):
            return ("list", *map(key, item))
        if isinstance(item, str) and not as_written:
            return normal(item, ignore_case=ignore_case)
        return ("bool", item) if isinstance(item, bool) else item

    return key(value)


def includes(found: Any, wanted: Any) -> bool:
    """Equality, except that an object may have more keys."""
    if isinstance(found, dict) and isinstance(wanted, dict) and wanted:
        return all(key in found and includes(found[key], item) for key, item in wanted.items())
    return comparable(found) == comparable(wanted)


def _finite(written: str | float) -> float:
    if not math.isfinite(number := float(written)):
        raise NotJSON(f"{written!s:.40} is not a finite number")
    return number


def _flat(pairs: list[tuple[str, Any]], keys: bool) -> list[Any]:
    return [part for key, value in pairs for part in ((key, value) if keys else (value,))]
