"""Reads `where=` into a small tree that every store can apply."""

from collections.abc import Mapping
from typing import Literal

import msgspec

from troth.core import beta
from troth.core.diagnostics import choices_hint
from troth.rag._errors import RagError
from troth.rag._metadata import Scalar, checked_name, checked_scalar

MAX_DEPTH = 10
MAX_VALUES = 10_000


@beta
class OneOf(msgspec.Struct, frozen=True):
    """The field, or an item of it, equals one of the values. 1 equals 1.0, but not True."""

    key: str
    values: tuple[Scalar, ...]


@beta
class Compare(msgspec.Struct, frozen=True):
    """The field, or an item of it, is of the value's kind and compares so.

    Strings are ordered by code point.
    """

    key: str
    operator: Literal["gt", "gte", "lt", "lte", "prefix"]
    value: str | int | float


@beta
class Not(msgspec.Struct, frozen=True):
    """The condition does not hold, which is so when its field is absent."""

    condition: "Filter"


@beta
class AllOf(msgspec.Struct, frozen=True):
    """Every condition holds. With none, that is true."""

    conditions: tuple["Filter", ...]


@beta
class AnyOf(msgspec.Struct, frozen=True):
    """Some condition holds. With none, that is false."""

    conditions: tuple["Filter", ...]


Filter = OneOf | Compare | Not | AllOf | AnyOf
"""A condition on metadata, as a store is given it."""

_ON_FIELDS = ("$eq", "$ne", "$in", "$nin", "$gt", "$gte", "$lt", "$lte", "$prefix")
_ON_FILTERS = ("$and", "$or", "$not")


def parse_filter(where: object) -> Filter | None:
    """Read the spelling that MongoDB, Chroma and Pinecone share.

    >>> parse_filter({"year": {"$gte": 2020}})
    Compare(key='year', operator='gte', value=2020)
    """
    return None if where is None or where == {} else _Reader().filter(where, depth=1)


class _Reader:
    def __init__(self) -> None:
        self._values = 0

    def filter(self, where: object, depth: int) -> Filter:
        if not isinstance(where, Mapping):
            raise RagError(f"A filter is a dict, such as {{'year': 2024}}; got {where!r:.80}.")
        if depth > MAX_DEPTH:
            raise RagError(f"The filter is nested more than {MAX_DEPTH} deep. Flatten it.")
        self._count(1)
        return _all([self._entry(key, value, depth) for key, value in where.items()])

    def _entry(self, key: str, value: object, depth: int) -> Filter:
        if not checked_name("A filter's key", key).startswith("$"):
            if not isinstance(value, Mapping):
                return self._test(key, "$in" if _is_list(value) else "$eq", value)
            if not value:
                raise RagError(f"The filter on {key!r} is empty. Give a value or an operator.")
            return _all([self._test(key, name, operand) for name, operand in value.items()])
        if key not in _ON_FILTERS:
            raise RagError(f"A filter cannot start with {key!r}. {choices_hint(key, _ON_FILTERS)}")
        if key == "$not":
            return Not(self.filter(value, depth + 1))
        if not isinstance(value, list | tuple):
            raise RagError(f"{key} takes a list of filters; got {value!r:.80}.")
        parts = tuple(self.filter(part, depth + 1) for part in value)
        return AllOf(parts) if key == "$and" else AnyOf(parts)

    def _test(self, key: str, operator: str, operand: object) -> Filter:
        if operator not in _ON_FIELDS:
            hint = choices_hint(operator, _ON_FIELDS)
            raise RagError(f"The filter on {key!r} has no operator {operator!r}. {hint}")
        what = f"The filter's value for {key!r}"
        if operator in ("$in", "$nin"):
            if not isinstance(operand, list | tuple | set | frozenset):
                raise RagError(f"{operator} on {key!r} takes a list; got {operand!r:.80}.")
            self._count(len(operand))
            among = OneOf(key, tuple(checked_scalar(what, one) for one in operand))
            return among if operator == "$in" else Not(among)
        self._count(1)
        value = checked_scalar(what, operand)
        if operator in ("$eq", "$ne"):
            return OneOf(key, (value,)) if operator == "$eq" else Not(OneOf(key, (value,)))
        if isinstance(value, bool) or (operator == "$prefix" and not isinstance(value, str)):
            wanted = "a string" if operator == "$prefix" else "a number, a string or a date"
            raise RagError(f"{operator} on {key!r} takes {wanted}; got {value!r}.")
        return Compare(key, operator[1:], value)  # type: ignore[arg-type]

    def _count(self, values: int) -> None:
        self._values += values
        if self._values > MAX_VALUES:
            raise RagError(
                f"The filter has more than {MAX_VALUES:,} parts. Give the documents a field "
                "that they share, and filter on that."
            )


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | set | frozenset)


def _all(conditions: list[Filter]) -> Filter:
    return conditions[0] if len(conditions) == 1 else AllOf(tuple(conditions))
