"""Small makers of JSON Schema.

Alternatives differ by type and share one schema, with no `anyOf`. A fault then has one reading.
"""

from typing import Any

Schema = dict[str, Any]


def text(description: str, **more: Any) -> Schema:
    return {"description": description, "type": "string", **more}


def word(description: str, **more: Any) -> Schema:
    """Text that may not be empty."""
    return text(description, minLength=1, **more)


def flag(description: str) -> Schema:
    return {"description": description, "type": "boolean"}


def count(description: str, least: int = 1) -> Schema:
    return {"description": description, "type": "integer", "minimum": least}


def amount(description: str, **more: Any) -> Schema:
    return {"description": description, "type": "number", "minimum": 0, **more}


def seconds(description: str) -> Schema:
    return {"description": description, "type": "number", "exclusiveMinimum": 0}


def choice(description: str, *values: str) -> Schema:
    return {"description": description, "enum": list(values)}


def anything(description: str) -> Schema:
    return {"description": description}


def record(description: str, /, *required: str, **keys: Schema) -> Schema:
    """A mapping with these keys and no others."""
    needs = {"required": list(required)} if required else {}
    shape = {"properties": keys, **needs, "additionalProperties": False}
    return {"description": description, "type": "object", **shape}


def named(description: str, value: Schema, **more: Any) -> Schema:
    """A mapping whose keys are the user's."""
    return {"description": description, "type": "object", "additionalProperties": value, **more}


def listing(description: str, item: Schema, **more: Any) -> Schema:
    return {"description": description, "type": "array", "items": item, **more}


def either(first: Schema, *others: Schema) -> Schema:
    """Schemas of different types as one, described as the first is."""
    types = [kind for one in (first, *others) for kind in types_of(one)]
    merged = {key: value for one in (*others, first) for key, value in one.items()}
    return merged | {"type": types}


def some(item: Schema, **more: Any) -> Schema:
    """One of these, or a list of them."""
    return either(item, listing("", item, **more))


def or_off(schema: Schema) -> Schema:
    """This, or `false`."""
    return either(schema, flag("")) | {"not": {"const": True}}


def ref(name: str, description: str) -> Schema:
    return {"description": description, "$ref": f"#/$defs/{name}"}


def types_of(schema: Schema) -> list[str]:
    kinds = schema.get("type", [])
    return [kinds] if isinstance(kinds, str) else list(kinds)
