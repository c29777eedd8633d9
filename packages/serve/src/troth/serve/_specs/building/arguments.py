"""Checks a rule's conditions against its tool's schema, since one that cannot hold is silent."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from troth.core.kernel import choices_hint
from troth.serve._specs.building.conditions import as_number
from troth.serve._specs.format.source import Part

Schema = dict[str, Any]
_COMPARISON = re.compile(r"\s*([<>])=?\s*([-+]?[\d.]+)\s*")
_NUMERIC = {"integer", "number"}


def types_at(schemas: Iterable[Schema], path: str, part: Part, tool: str) -> set[str]:
    """The JSON types that a dotted path can lead to, through lists too. Empty if any can."""
    found = [leaf for schema in schemas for leaf in _alternatives(schema)]
    for depth, step in enumerate(steps := path.split(".")):
        known = [key for schema in found for key in schema.get("properties", ())]
        if step not in known:
            if any(map(_is_open, found)):
                return set()
            name = ".".join(steps[: depth + 1])
            raise part.fault(f"{tool} has no argument {name!r}. {choices_hint(step, known)}")
        inner = (
            schema["properties"][step] for schema in found if step in schema.get("properties", ())
        )
        found = [leaf for schema in inner for leaf in _alternatives(schema)]
    kinds = [schema.get("type") for schema in found]
    if not all(kinds):
        return set()
    return {one for kind in kinds for one in ([kind] if isinstance(kind, str) else kind or ())}


def as_its_type(wanted: Any, types: set[str], part: Part) -> Any:
    """A variable or quotes make a number text, and their lack makes an id a number."""
    given = types - {"null"}
    if isinstance(wanted, list):
        return [as_its_type(one, types, part) for one in wanted]
    if isinstance(wanted, str) and given & _NUMERIC and (found := _COMPARISON.fullmatch(wanted)):
        test = "greater_than" if found[1] == ">" else "less_than"
        raise part.fault(f"Nothing is evaluated from text. Write {{{test}: {found[2]}}}.")
    if isinstance(wanted, str) and given and given <= _NUMERIC:
        if math.isnan(number := as_number(wanted)):
            raise part.fault(f"This argument is a number, so it never fits {wanted[:60]!r}.")
        return int(wanted) if re.fullmatch(r"\s*[-+]?\d{1,100}\s*", wanted) else number
    if isinstance(wanted, str) and given == {"boolean"}:
        if (word := wanted.strip().lower()) not in ("true", "false"):
            raise part.fault(f"This argument is true or false, so it never fits {wanted[:60]!r}.")
        return word == "true"
    if type(wanted) in (int, float) and given == {"string"}:
        return str(wanted)
    return wanted


def _alternatives(schema: Any) -> Iterator[Schema]:
    """Each branch of a union, and for a list its items."""
    if not isinstance(schema, dict):
        yield {}
    elif branches := [*schema.get("anyOf", ()), *schema.get("oneOf", ())]:
        for branch in branches:
            yield from _alternatives(branch)
    elif schema.get("type") == "array":
        yield from _alternatives(schema.get("items"))
    else:
        yield schema


def _is_open(schema: Schema) -> bool:
    """Whether it may have keys that it does not list."""
    if schema.get("type", "object") != "object":
        return False
    more = schema.get("additionalProperties")
    return bool(more) or (more is None and not schema.get("properties"))
