"""Checks JSON against a schema where no Python type is at hand: an answer, or a remote tool's.

It knows only a schema's structure, and lets through what it does not know. The question's real
type, or the tool's own server, checks the rest.
"""

from typing import Any

from troth.core._wording import shorten

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "null": (type(None),),
    "array": (list,),
    "object": (dict,),
}
# References in a stranger's schema can loop, or double at each level.
_SPARE_VISITS, _VISITS_PER_ITEM = 200_000, 100


def misfit(value: Any, schema: Any) -> str | None:
    """Why a JSON value does not fit a schema, or None if it does."""
    try:
        return _Check(schema, _SPARE_VISITS + _VISITS_PER_ITEM * _size(value)).misfit(
            value, schema, "$"
        )
    except RecursionError:
        return None


def _size(value: Any) -> int:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_size, items))


class _Check:
    def __init__(self, root: Any, visits: int) -> None:
        self._root, self._visits_left = root, visits

    def misfit(self, value: Any, schema: Any, path: str) -> str | None:
        self._visits_left -= 1
        if not isinstance(schema, dict) or self._visits_left < 0:
            return f"nothing is allowed at `{path}`" if schema is False else None
        if value is None and schema.get("nullable") is True:
            return None
        if "$ref" in schema:
            return self.misfit(value, self._target(schema["$ref"]), path)
        if options := _part(schema, "anyOf", list) or _part(schema, "oneOf", list):
            reasons = [self.misfit(value, option, path) for option in options]
            if None not in reasons:
                return shorten("; or ".join(dict.fromkeys(filter(None, reasons))), 1000)
        found = (self.misfit(item, part, path + step) for step, item, part in _inner(value, schema))
        return _own_misfit(value, schema, path) or next(filter(None, found), None)

    def _target(self, reference: Any) -> Any:
        if not isinstance(reference, str) or reference.partition("/")[0] != "#":
            return None
        found = self._root
        for name in reference.split("/")[1:]:
            found = found.get(name) if isinstance(found, dict) else None
        return found


def _part(schema: dict[str, Any], keyword: str, kind: type) -> Any:
    return found if isinstance(found := schema.get(keyword), kind) else kind()


def _own_misfit(value: Any, schema: dict[str, Any], path: str) -> str | None:
    allowed = [schema["const"]] if "const" in schema else _part(schema, "enum", list)
    if allowed and not any(
        a == value and (type(a) is bool) == (type(value) is bool) for a in allowed
    ):
        return _expected(f"one of {', '.join(map(repr, allowed))}", value, path)
    kinds = [str(kind) for kind in _part(schema, "type", list) or [schema.get("type")]]
    if not any(kind not in _TYPES or type(value) in _TYPES[kind] for kind in kinds):
        return _expected(" or ".join(kinds), value, path)
    if isinstance(value, dict):
        for name in _part(schema, "required", list):
            if isinstance(name, str) and name not in value:
                return f"`{path}` lacks the field {name!r}"
    return None


def _inner(value: Any, schema: dict[str, Any]) -> list[tuple[str, Any, Any]]:
    if isinstance(value, dict):
        known = _part(schema, "properties", dict)
        other = "patternProperties" in schema or schema.get("additionalProperties", True)
        return [(f".{name}", item, known.get(name, other)) for name, item in value.items()]
    if isinstance(value, list):
        first, other = _part(schema, "prefixItems", list), schema.get("items", True)
        return [(f"[{i}]", v, first[i] if i < len(first) else other) for i, v in enumerate(value)]
    return []


def _expected(wanted: str, value: Any, path: str) -> str:
    place = "" if path == "$" else f" at `{path}`"
    return f"expected {wanted}{place}, got {shorten(repr(value), 60)}"
