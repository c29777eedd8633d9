"""JSON Schemas for models to follow: fields in declared order, with their descriptions."""

import copy
import dataclasses
import typing
from typing import Any

import msgspec

from troth.core._values.codec import Codec, parts_of
from troth.core._values.fields import field_annotations, field_names, is_pydantic, split_annotated
from troth.core._values.json_shape import JsonShape
from troth.core._values.unions import OneOf

Schema = dict[str, Any]
_REF = "#/$defs/"


def schema_of(codec: Codec) -> Schema:
    """The schema of a codec's annotation. Only a recursive type keeps `$defs`."""
    if isinstance(codec.annotation, JsonShape):
        return copy.deepcopy(codec.annotation.schema)
    definitions: Schema = {}
    root = _generate(codec.decodable, definitions)
    recursive: list[str] = []
    schema: Schema = _inlined(root, definitions, (), recursive)
    for name in recursive:  # The list grows as more recursion is found.
        inlined = _inlined(definitions[name], definitions, (name,), recursive)
        schema.setdefault("$defs", {})[name] = inlined
    return schema


def description_in(annotation: Any) -> str | None:
    """The text of `Annotated[T, "text"]`, or of a marker with a `description`."""
    for marker in split_annotated(annotation)[1]:
        text = marker if type(marker) is str else getattr(marker, "description", None)
        if text:
            return str(text)
    return None


def documented(docstring: str | None) -> tuple[str, dict[str, str]]:
    """A docstring's prose, and what it says of each parameter or attribute."""
    if not docstring:
        return "", {}
    if ":" not in docstring and "---" not in docstring:
        import inspect

        return inspect.cleandoc(docstring), {}
    import docstring_parser

    parsed = docstring_parser.parse(docstring)
    described = {
        p.arg_name: " ".join(p.description.split()) for p in parsed.params if p.description
    }
    return (parsed.description or "").strip(), described


def _generate(annotation: Any, definitions: Schema) -> Schema:
    def other(cls: Any) -> Schema:
        if is_pydantic(cls):
            schema: Schema = cls.model_json_schema()
            definitions.update(schema.pop("$defs", {}))
            return schema
        if issubclass(cls, OneOf):
            return {"anyOf": [_generate(member, definitions) for member in cls.members]}
        return {} if cls is object else {"type": "string"}

    root = msgspec.json.schema(annotation, schema_hook=other)
    found = root.pop("$defs", {})
    for part in parts_of(annotation):
        if hasattr(part, "fields"):
            cls = typing.get_origin(part.cls) or part.cls
            for definition in found.values():
                if definition.get("title") == cls.__name__:
                    _restore_fields(definition, cls)
    definitions.update(found)
    return root


def _restore_fields(definition: Schema, cls: Any) -> None:
    """msgspec sorts some classes' fields, but a model writes them in the order given."""
    properties = definition.get("properties", {})
    names = [name for name in field_names(cls) or () if name in properties]
    if not names:
        return
    definition["properties"] = {name: properties[name] for name in names} | properties
    required = definition.get("required", [])
    definition["required"] = [name for name in definition["properties"] if name in required]
    prose, described = documented(definition.pop("description", None))
    if prose:
        definition["description"] = prose
    annotations, metadata = field_annotations(cls), _field_metadata(cls)
    for name in names:
        text = description_in(annotations[name]) or metadata.get(name) or described.get(name)
        if text:
            properties[name]["description"] = text


def _field_metadata(cls: Any) -> dict[str, Any]:
    is_dataclass = dataclasses.is_dataclass(cls)
    fields = dataclasses.fields(cls) if is_dataclass else getattr(cls, "__attrs_attrs__", ())
    return {field.name: field.metadata.get("description") for field in fields}


def _inlined(node: Any, definitions: Schema, inside: tuple[str, ...], recursive: list[str]) -> Any:
    if isinstance(node, list):
        return [_inlined(item, definitions, inside, recursive) for item in node]
    if not isinstance(node, dict):
        return node
    result = {key: _inlined(item, definitions, inside, recursive) for key, item in node.items()}
    if not isinstance(node.get("$ref"), str):
        return result
    name = node["$ref"].removeprefix(_REF)
    if name in inside:
        if name not in recursive:
            recursive.append(name)
        return result
    del result["$ref"]
    return _inlined(definitions[name], definitions, (*inside, name), recursive) | result


def object_with(name: str, schema: Schema) -> Schema:
    """An object with this one field."""
    shape = {"properties": {name: schema}, "required": [name], "additionalProperties": False}
    return {"type": "object", **shape}
