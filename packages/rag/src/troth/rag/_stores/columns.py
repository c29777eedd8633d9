"""Applies a filter to many documents at once."""

import bisect
from collections.abc import Sequence
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from troth.rag._filters import AllOf, AnyOf, Compare, Filter, Not, OneOf
from troth.rag._metadata import Scalar
from troth.rag._stores.protocol import Entry

Mask = NDArray[np.bool_]
_CACHED_KEYS = 64


def _kind(value: Scalar) -> type:
    return bool if isinstance(value, bool) else str if isinstance(value, str) else float


class _Sorted:
    """One field's values of one kind in order, beside the documents that have them."""

    def __init__(self, pairs: list[tuple[Any, int]]) -> None:
        pairs.sort()
        self._values = [value for value, _ in pairs]
        self._owners = np.array([owner for _, owner in pairs], np.int32)

    def owners(self, operator: str, value: Any) -> NDArray[np.int32]:
        low = bisect.bisect_left(self._values, value)
        key = (lambda text: text[: len(value)]) if operator == "prefix" else None
        high = bisect.bisect_right(self._values, value, low, key=key)
        ends = {"gt": (high, None), "gte": (low, None), "lt": (0, low), "lte": (0, high)}
        return self._owners[slice(*ends.get(operator, (low, high)))]


class Columns:
    """The fields of a fixed list of documents. Each is sorted when a filter first names it."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._sorted: dict[str, dict[type, _Sorted]] = {}

    def passing(self, where: Filter) -> Mask:
        mask = np.full(len(self._entries), isinstance(where, AllOf))
        match where:
            case OneOf(key, values):
                for value in values:
                    self._mark(mask, key, "eq", value)
            case Compare(key, operator, value):
                self._mark(mask, key, operator, value)
            case Not(condition):
                return ~self.passing(condition)
            case AllOf(conditions):
                for condition in conditions:
                    mask &= self.passing(condition)
            case AnyOf(conditions):
                for condition in conditions:
                    mask |= self.passing(condition)
            case _:
                assert_never(where)
        return mask

    def _mark(self, mask: Mask, key: str, operator: str, value: Scalar) -> None:
        if key not in self._sorted:
            if len(self._sorted) >= _CACHED_KEYS:
                self._sorted.clear()
            self._sorted[key] = self._sort(key)
        if (column := self._sorted[key].get(_kind(value))) is not None:
            mask[column.owners(operator, value)] = True

    def _sort(self, key: str) -> dict[type, _Sorted]:
        pairs: dict[type, list[tuple[Any, int]]] = {}
        for owner, entry in enumerate(self._entries):
            field = entry.fields.get(key, [])
            for value in field if isinstance(field, list) else [field]:
                pairs.setdefault(_kind(value), []).append((value, owner))
        return {kind: _Sorted(found) for kind, found in pairs.items()}
