"""Checks a spec against its schema, and words each fault for the person who wrote it."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

from troth.core.diagnostics import choices_hint
from troth.serve._specs.format import kinds, rules
from troth.serve._specs.format.reading import scalar
from troth.serve._specs.format.schema import BAD_NAME, FORMAT, NAME, SCHEMA
from troth.serve._specs.format.secrets import written_secrets
from troth.serve._specs.format.source import MOST_SHOWN, Fault, Part, Route, Source
from troth.serve._specs.format.variables import expand

_TYPES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping",
    "null": "null",
}
_NO_BREAK = "It holds a no-break space, as from a web page. Type its indent again."
_BOUNDS = {"minimum": "{} or more", "exclusiveMinimum": "more than {}", "maximum": "{} at most"}
# Words that people bring from elsewhere, and that no spelling would lead to ours.
_SYNONYMS = {
    "system": "instructions",
    "system_prompt": "instructions",
    "prompt": "instructions",
    "agents": "members",
    "mcp_servers": "mcp",
    "mcpServers": "mcp",
    "output_schema": "output",
    "model": "use",
    "name": "use",
    "path": "root",
    "turns": "max_turns",
    "max_calls": "max_tries",
    "limit": "max_tries",
    "else": "otherwise",
    "default": "otherwise",
    "arguments": "when",
}


def check(source: Source, environment: Mapping[str, str]) -> None:
    """Fill in the variables, and raise `SpecError` with every fault of shape."""
    _check_is_spec(source.root)
    unset = expand(source, environment)
    errors = list(_validator().iter_errors(source.data))
    if [error for error in errors if _retyped(source, error)]:
        errors = list(_validator().iter_errors(source.data))
    unknown = {route for route, _ in unset}
    misfits = [f for error in errors for f in _faults(source, error) if f[0] not in unknown]
    broken = [route for route, _ in misfits] + list(unknown)
    clashes = rules.faults(source.root, broken)
    source.refuse([*unset, *written_secrets(source), *misfits, *clashes])


def _check_is_spec(root: Part) -> None:
    if not isinstance(root.value, dict):
        found = "is empty" if root.value is None else "is no spec"
        raise root.fault(f"This file {found}. Give it the keys `name`, `model` and `instructions`.")
    if type(format := root.get("format")) is int and format > FORMAT:
        raise root["format"].fault(
            f"This spec is in format {format}, and this Troth reads up to {FORMAT}. Upgrade Troth."
        )
    if "cases" in root and "model" not in root and "graph" not in root:
        raise root["cases"].fault("This is an eval suite, and no spec. Run it with `troth eval`.")


@functools.cache
def _validator() -> Any:
    from jsonschema import Draft202012Validator, validators

    # JSON Schema takes 3.0 for a whole number, and the options that it is passed to do not.
    types = Draft202012Validator.TYPE_CHECKER.redefine("integer", lambda _, v: type(v) is int)
    extend: Any = validators.extend
    return extend(Draft202012Validator, type_checker=types)(SCHEMA)


def _retyped(source: Source, error: Any) -> bool:
    """A variable holds text. Where a number or a truth is wanted, it is read as one."""
    route = tuple(error.absolute_path)
    if error.validator != "type" or "${" not in source.written.get(route, ""):
        return False
    if not isinstance(value := scalar(str(error.instance).strip()), int | float):
        return False
    functools.reduce(lambda data, step: data[step], route[:-1], source.data)[route[-1]] = value
    return True


def _faults(source: Source, error: Any) -> Iterator[Fault]:
    route: Route = tuple(error.absolute_path)
    part, schema = Part(source, route, error.instance), error.schema
    known = schema.get("properties", {})
    match error.validator:
        case "additionalProperties":
            for number, key in enumerate(part.others(*known)):
                hint = _key_hint(key, known) if number < MOST_SHOWN else ""
                yield (*route, key), f"There is no such key. {hint}"
        case "required":
            hints = {_key_hint(key, known) for key in list(part.others(*known))[:MOST_SHOWN]}
            for key in error.validator_value:
                if key not in part and f"Did you mean {key!r}?" not in hints:
                    yield route, f"`{key}` is missing. {known[key]['description']}"
        case "pattern" if error.validator_value == NAME:
            yield (*route, error.instance), BAD_NAME
        case _:
            yield route, _misfit(part, error.validator, error.validator_value, schema)


def _misfit(part: Part, keyword: str, wanted: Any, schema: kinds.Schema) -> str:
    match keyword:
        case "type" if part.value is None:
            return f"This is empty. Give {_types(schema)}, or remove it."
        case "type":
            return f"Expected {_types(schema)}; got {part.shown}.{_type_advice(part, schema)}"
        case "enum":
            return f"{part.shown} is not allowed. {choices_hint(part.value, wanted)}"
        case "minimum" | "exclusiveMinimum" | "maximum":
            return f"Expected {_BOUNDS[keyword].format(wanted)}; got {part.shown}."
        case "not":
            return "`true` does not say how many. Give a number, or false for no limit."
        case "pattern":
            return f"Expected a plain name with no dot; got {part.shown}."
        case "minItems" if wanted > 1:
            return f"Expected {wanted} or more items; got {len(part.value)}."
        case "maxProperties":
            return f"Give only one of {', '.join(schema['properties'])}."
    return f"This is empty. {schema['description']}"


def _types(schema: kinds.Schema) -> str:
    is_switch = "not" in schema
    names = ("false" if is_switch and t == "boolean" else _TYPES[t] for t in kinds.types_of(schema))
    return " or ".join(names)


def _type_advice(part: Part, schema: kinds.Schema) -> str:
    types = kinds.types_of(schema)
    if "string" in types and not isinstance(part.value, list):
        return " If it is text, put it in quotes."
    if "boolean" in types and str(part.value).lower() in ("yes", "no", "on", "off", "none"):
        return " Only true and false are truths here."
    if isinstance(part.value, str) and _fits_unquoted(part, types):
        return " Remove its quotes."
    if "array" in types and isinstance(part.value, str):
        return " Write it as [first, second]."
    return ""


def _fits_unquoted(part: Part, types: list[str]) -> bool:
    fitting = {int: {"integer", "number"}, float: {"number"}, bool: {"boolean"}}
    return not fitting.get(type(scalar(part.value)), set()).isdisjoint(types)


def _key_hint(key: str, known: Mapping[str, Any]) -> str:
    if "\xa0" in key:
        return _NO_BREAK
    if _SYNONYMS.get(key) in known:
        return f"Did you mean {_SYNONYMS[key]!r}?"
    for owner in known:
        inner = SCHEMA["$defs"][owner] if owner in ("model", "limits") else {}
        if key in inner.get("properties", ()):
            return f"Did you mean to put it under `{owner}`?"
    if key == "budget":
        return "A budget is the whole run's, and goes in the `limits` at the top."
    return choices_hint(key, known, most=30)
