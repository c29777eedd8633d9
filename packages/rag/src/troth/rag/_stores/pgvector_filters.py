"""Turns a filter into SQL on the `fields` of documents, in which every field is a list."""

from decimal import Decimal
from typing import assert_never

import msgspec

from troth.rag._filters import AllOf, AnyOf, Compare, Filter, Not, OneOf
from troth.rag._metadata import Metadata, Scalar

_FEW_VALUES = 16  # Up to here the GIN index finds each. More are faster in one hashed list.
_ORDERS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<="}
_encode = msgspec.json.Encoder(decimal_format="number").encode


def fields_json(fields: Metadata) -> str:
    lists = {key: one if isinstance(one, list) else [one] for key, one in fields.items()}
    return _encode({key: list(map(_exact, items)) for key, items in lists.items()}).decode()


def _exact(value: Scalar) -> Scalar | Decimal:
    """Postgres compares decimals, and the shortest spelling of 2.0**62 is not that of 2**62."""
    return Decimal(value) if isinstance(value, float) else value


def _json(value: Scalar) -> str:
    return _encode(_exact(value)).decode()


class Condition:
    """`sql` is true or false, and never null. Keys and values are all in `parameters`."""

    def __init__(self, where: Filter) -> None:
        self.parameters: dict[str, object] = {}
        self.sql = self._of(where)

    def _of(self, where: Filter) -> str:
        match where:
            case OneOf(key, values) if len(values) <= _FEW_VALUES:
                wanted = [self._bound(fields_json({key: value})) for value in values]
                return _joined("OR", [f"fields @> {one}::jsonb" for one in wanted], "false")
            case OneOf(key, values):
                among = self._bound(list(map(_json, values)))
                return self._some_item(key, f"item = ANY({among}::jsonb[])")
            case Compare(key, operator, value):
                return self._some_item(key, self._comparison(operator, value))
            case Not(condition):
                return f"(NOT {self._of(condition)})"
            case AllOf(conditions):
                return _joined("AND", list(map(self._of, conditions)), "true")
            case AnyOf(conditions):
                return _joined("OR", list(map(self._of, conditions)), "false")
        assert_never(where)

    def _comparison(self, operator: str, value: str | int | float) -> str:
        if not isinstance(value, str):
            number = self._bound(_json(value))
            return f"jsonb_typeof(item) = 'number' AND item {_ORDERS[operator]} {number}::jsonb"
        # UTF-8's bytes, which "C" compares, are in the order of their code points.
        text, sign = "(item #>> '{}') COLLATE \"C\"", (_ORDERS | {"prefix": "^@"})[operator]
        return f"jsonb_typeof(item) = 'string' AND {text} {sign} {self._bound(value)}::text"

    def _some_item(self, key: str, test: str) -> str:
        items = f"jsonb_array_elements(fields -> {self._bound(key)}::text)"
        return f"EXISTS (SELECT FROM {items} AS item WHERE {test})"

    def _bound(self, value: object) -> str:
        self.parameters[name := f"p{len(self.parameters)}"] = value
        return f"%({name})s"


def _joined(word: str, parts: list[str], empty: str) -> str:
    return f"({f' {word} '.join(parts)})" if parts else empty
