"""Structured output for OpenAI's two APIs, whose strict mode has no optional properties."""

import decimal
from collections.abc import Iterator
from typing import Any

import msgspec

from troth.core.models import ModelRequest
from troth.providers._apis.base import Target
from troth.providers._apis.plain_schemas import parsable
from troth.providers._apis.schemas import OPENAI_STRICT, adapted, resolved
from troth.providers._options import Json

# Numbers pass through with every digit.
_DECODER = msgspec.json.Decoder(float_hook=decimal.Decimal)
_ENCODER = msgspec.json.Encoder(decimal_format="number")
_KINDS: dict[type, tuple[str, ...]] = {
    type(None): ("null",),
    bool: ("boolean",),
    int: ("integer", "number"),
    decimal.Decimal: ("integer", "number"),
    str: ("string",),
    list: ("array",),
    dict: ("object",),
}


def answer_format(request: ModelRequest, target: Target) -> Json | None:
    """The name, schema and strictness to send, or None if the server cannot be given them."""
    if (schema := request.output_schema) is None:
        return None
    # Other servers enforce a format on every token, which leaves no way to call a tool.
    if request.tools and request.tool_choice != "none" and not target.is_openai:
        return None
    strict = adapted(schema, OPENAI_STRICT)
    if strict is not None and strict.get("type") == "object":
        return {"name": "answer", "schema": strict, "strict": True}
    if target.is_openai and schema.get("type") != "object":
        return None
    return {
        "name": "answer",
        "schema": parsable(schema, for_grammar=not target.is_openai),
        "strict": False,
    }


def without_added_nulls(text: str, schema: Json | None) -> str:
    """Strict mode writes null for a property that it leaves out, where the schema allows none.

    >>> without_added_nulls('{"n": null}', {"properties": {"n": {"type": "integer"}}})
    '{}'
    """
    if schema is None or "null" not in text:
        return text
    try:
        value = _DECODER.decode(text)
        stripped = _stripped(value, [schema], schema)
    except (ValueError, RecursionError, TypeError, AttributeError):  # No JSON, or no schema.
        return text
    return text if stripped == value else _ENCODER.encode(stripped).decode()


def _stripped(value: Any, nodes: list[Any], root: Json) -> Any:
    if not isinstance(value, list | dict):
        return value
    shapes = [shape for node in nodes for shape in _shapes(node, root)]
    if isinstance(value, list):
        items = [shape["items"] for shape in shapes if "items" in shape]
        return [_stripped(item, items, root) for item in value]
    fitting = [shape for shape in shapes if _fits(value, shape, root)]
    fitting = [shape for shape in fitting if len(shape["properties"]) == len(value)] or fitting
    if not fitting:
        return value
    kept = {}
    for name, item in value.items():
        own = [shape["properties"][name] for shape in fitting]
        is_optional = any(name not in shape.get("required", ()) for shape in fitting)
        if item is not None or not is_optional or any(_allows(None, n, root) for n in own):
            kept[name] = _stripped(item, own, root)
    return kept


def _shapes(node: Any, root: Json) -> Iterator[Json]:
    """The alternatives that a schema offers, with references followed."""
    if not isinstance(node, dict):
        yield {}
    elif "$ref" in node:
        yield from _shapes(resolved(node["$ref"], root), root)
    elif choices := node.get("anyOf") or node.get("oneOf") or node.get("allOf"):
        for choice in choices:
            yield from _shapes(choice, root)
    else:
        yield node


def _fits(value: Json, shape: Json, root: Json) -> bool:
    """Members of a union are told apart by their properties' names, and by their values."""
    properties = shape.get("properties")
    if properties is None or not value.keys() <= properties.keys():
        return False
    given = (name for name, item in value.items() if item is not None)
    return all(_allows(value[name], properties[name], root) for name in given)


def _allows(value: Any, node: Any, root: Json) -> bool:
    """By its type and any list of values alone."""
    kinds = _KINDS[type(value)]
    value = float(value) if isinstance(value, decimal.Decimal) else value
    return any(
        any(kind in shape.get("type", kind) for kind in kinds)
        and value in shape.get("enum", [value])
        and value == shape.get("const", value)
        for shape in _shapes(node, root)
    )
