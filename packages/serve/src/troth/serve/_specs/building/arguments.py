"""Checks a rule's conditions against its tool's schema, since one that cannot hold is silent."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from troth.core.diagnostics import choices_hint
from troth.serve._specs.building.conditions import as_number, is_number
from troth.serve._specs.format.source import Part

Schema = dict[str, Any]
_Placed = tuple[Schema, Schema]  # A schema, and the root that its references start from.
_COMPARISON = re.compile(r"\s*([<>])=?\s*([-+]?[\d.]+)\s*")
_NUMERIC = {"integer", "number"}
_ITEM = "x-troth-item"  # Marks what was found inside a list.
_MOST_HOPS = 20  # Through references and unions. A server's schema may refer to itself alone.


@dataclass(frozen=True, slots=True)
class Argument:
    """What a dotted path can lead to, through lists too.

    Attributes:
        types: Its JSON types but null. Empty if it can have any.
        words: The only texts that it can be, if there are such.
        defaults: For each step of the path, what stands there if the model gives nothing.
    """

    types: frozenset[str]
    words: tuple[str, ...]
    defaults: tuple[list[Any], ...]
    is_list: bool


def argument_at(schemas: Iterable[Schema], path: str, part: Part, tool: str) -> Argument:
    found = [leaf for root in schemas for leaf in _alternatives(root, root)]
    defaults = []
    for depth, step in enumerate(steps := path.split(".")):
        inner = [(at, root) for schema, root in found if (at := _field(schema, step)) is not None]
        if not inner:
            known = [key for schema, _ in found for key in schema.get("properties", ())]
            name = ".".join(steps[: depth + 1])
            raise part.fault(f"{tool} has no argument {name!r}. {choices_hint(step, known)}")
        defaults.append([schema["default"] for schema, _ in inner if "default" in schema])
        found = [leaf for placed in inner for leaf in _alternatives(*placed)]
    leaves = [schema for schema, _ in found if schema.get("type") != "null"]
    kinds, choices = list(map(_types, leaves)), list(map(_choices, leaves))
    words = [one for some in choices for one in some] if all(choices) else []
    return Argument(
        types=frozenset().union(*kinds) - {"null"} if all(kinds) else frozenset(),
        words=tuple(words) if all(isinstance(one, str) for one in words) else (),
        defaults=tuple(defaults),
        is_list=any(schema.get(_ITEM) for schema in leaves),
    )


def as_its_type(part: Part, argument: Argument, *, is_piece: bool = False) -> Any:
    """A variable or quotes make a number text, and their lack makes an id a number.

    Args:
        is_piece: Whether it need only be a part of the argument.
    """
    wanted, types = part.value, argument.types
    if isinstance(wanted, list):
        return [as_its_type(one, argument, is_piece=is_piece) for one in part.each()]
    if wanted is None or isinstance(wanted, dict) or not types:
        return wanted
    if isinstance(wanted, str) and types & _NUMERIC and (found := _COMPARISON.fullmatch(wanted)):
        test = "greater_than" if found[1] == ">" else "less_than"
        raise part.fault(f"Nothing is evaluated from text. Write {{{test}: {found[2]}}}.")
    if types <= _NUMERIC:
        if not is_number(wanted) or (is_piece and not argument.is_list):
            raise part.fault(f"This argument is a number, so it never fits {part.shown}.")
        return (
            int(wanted) if re.fullmatch(r"\s*[-+]?\d{1,100}\s*", str(wanted)) else as_number(wanted)
        )
    if types == {"boolean"}:
        if (word := str(wanted).strip().lower()) not in ("true", "false"):
            raise part.fault(f"This argument is true or false, so it never fits {part.shown}.")
        return word == "true"
    if types != {"string"}:
        return wanted
    pattern = ("*{}*" if is_piece else "{}").format(part.text.strip().lower())
    if argument.words and not any(_may_be(word.lower(), pattern) for word in argument.words):
        hint = choices_hint(part.text, argument.words)
        raise part.fault(f"This argument is never {part.shown}. {hint}")
    return part.text


def _may_be(word: str, pattern: str) -> bool:
    return word == pattern or fnmatchcase(word, pattern)


def _alternatives(schema: Any, root: Schema, hops: int = 0) -> Iterator[_Placed]:
    """Each branch of a union, and for a list its items."""
    if not isinstance(schema, dict) or hops > _MOST_HOPS:
        yield {}, root
    elif "$ref" in schema:
        yield from _alternatives(_referred(schema["$ref"], root), root, hops + 1)
    elif branches := [one for key in ("anyOf", "oneOf", "allOf") for one in schema.get(key, ())]:
        yield from [(schema, root)] if "properties" in schema else []
        for branch in branches:
            yield from _alternatives(branch, root, hops + 5)
    elif schema.get("type") == "array":
        items = _alternatives(schema.get("items"), root, hops + 1)
        yield from ((item | {_ITEM: True}, root) for item, _ in items)
    else:
        yield schema, root


def _referred(reference: object, root: Schema) -> Any:
    start, *steps = str(reference).split("/")
    found: Any = root if start == "#" else None
    for step in steps:
        found = found.get(step) if isinstance(found, dict) else None
    return found


def _field(schema: Schema, name: str) -> Schema | None:
    """Its schema, which is empty if it may be anything. None if there can be no such field."""
    more = schema.get("additionalProperties", not schema.get("properties"))
    has_fields = "object" in (_types(schema) or {"object"})
    found = schema.get("properties", {}).get(name, has_fields and more)
    return found if isinstance(found, dict) else {} if found else None


def _types(schema: Schema) -> set[str]:
    if (kind := schema.get("type")) is None:
        choices = _choices(schema)
        return {"string"} if choices and all(isinstance(one, str) for one in choices) else set()
    return {kind} if isinstance(kind, str) else set(kind)


def _choices(schema: Schema) -> list[Any]:
    return [schema["const"]] if "const" in schema else list(schema.get("enum", ()))
