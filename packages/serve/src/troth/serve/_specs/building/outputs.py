"""`output`: a JSON Schema or a Python type."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, validators
from jsonschema.exceptions import best_match
from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from troth.core.diagnostics import choices_hint
from troth.core.kernel import Codec, JsonShape
from troth.serve._specs.building.code import object_at
from troth.serve._specs.format.source import Fault, Part

_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_ONE_SCHEMA = ("items", "additionalProperties", "not", "if", "then", "else", "contains")
_SCHEMA_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")
_MOST_REASONS = 5


def output_of(part: Part) -> Any:
    if part.value is None:
        return str
    if isinstance(part.value, str):
        with part.blamed():
            return Codec(object_at(part), owner="The output").annotation
    kind = validators.validator_for(_with_dialect(part), default=Draft202012Validator)
    part.source.refuse(_slips(part, part.value))
    try:
        kind.check_schema(part.value)
    except SchemaError as error:
        at = Part(part.source, (*part.route, *error.absolute_path), error.instance)
        raise at.fault(f"This is no valid JSON Schema: {error.message:.200}.") from None
    # With an empty registry, no `$ref` is ever fetched.
    validator = kind(part.value, registry=Registry(), format_checker=kind.FORMAT_CHECKER)
    return JsonShape(part.value, functools.partial(_misfit, validator))


def _with_dialect(part: Part) -> Any:
    if not isinstance(part.get("$schema", ""), str):
        raise part["$schema"].fault(f"Expected a URL; got {part['$schema'].shown}.")
    return part.value


def _misfit(validator: Any, value: Any) -> str | None:
    errors = itertools.islice(validator.iter_errors(value), _MOST_REASONS)
    nearest = (best_match([error]) for error in errors)
    return "; ".join(f"at {error.json_path}, {error.message:.200}" for error in nearest) or None


def _slips(schema: Part, root: Any) -> Iterator[Fault]:
    """JSON Schema ignores a keyword that it does not know, so a misspelt one enforces nothing."""
    for key, part in schema.items():
        if key not in _keywords() and not key.startswith("x-"):
            hint = choices_hint(key, _keywords(), most=0)
            hint = hint if hint.startswith("Did you") else "Fields go under `properties`."
            yield part.route, f"JSON Schema has no such keyword. {hint}"
    for kind in schema["type"].each():
        if kind.value not in _TYPES:
            hint = (
                'Write "null" in quotes.'
                if kind.value is None
                else choices_hint(kind.value, _TYPES)
            )
            yield kind.route, f"There is no type {kind.shown}. {hint}"
    if isinstance(target := schema.get("$ref"), str) and not _resolves(target, root):
        yield schema["$ref"].route, "This leads to nothing in the schema. Write #/$defs/NAME."
    inner = [item for key in (*_ONE_SCHEMA, *_SCHEMA_LISTS) for item in schema[key].each()]
    for part in (*inner, *(item for key in _NAMED_SCHEMAS for _, item in schema[key].items())):
        yield from _slips(part, root)


def _resolves(target: str, root: Any) -> bool:
    try:
        Registry().resolver_with_root(DRAFT202012.create_resource(root)).lookup(target)
    except (Unresolvable, ValueError, TypeError, AttributeError):  # The last three, if it is bad.
        return False
    return True


@functools.cache
def _keywords() -> list[str]:
    dialects = (REGISTRY.contents(uri) for uri in REGISTRY if "draft-03" not in uri)
    return sorted({key for dialect in dialects for key in dialect.get("properties", ())})
