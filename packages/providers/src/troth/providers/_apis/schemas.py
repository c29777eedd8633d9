"""Rewrites a JSON Schema into the subset that an API can enforce."""

import functools
import re
from dataclasses import dataclass
from typing import Any

import msgspec

from troth.core.models import ModelRequest
from troth.providers._apis.plain_schemas import is_simple_pattern
from troth.providers._options import Json, as_json

_DEFINITIONS = ("$defs", "definitions")
_IGNORED = {*_DEFINITIONS, "$schema", "$id", "$comment", "discriminator"}
# Each can allow a value that the keywords beside it would not.
_WIDENING = {"patternProperties", "unevaluatedProperties", "dependentSchemas", "if", "nullable"}
_STRUCTURE = {"properties", "required", "items", "anyOf", "oneOf", "additionalProperties"}
_FORMATS = "date-time time date duration email hostname ipv4 ipv6 uuid"
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """An API's rules for schemas.

    Attributes:
        enforces: Constraints that it understands. Any other is moved into the description.
        closed: Every value needs a type, and every object a fixed list of properties.
        all_required: An optional property must be written as one that may be null.
        cycles: Whether a schema may refer to itself: "never", only through an "optional"
            property, or "freely".
    """

    enforces: frozenset[str] = frozenset()
    formats: frozenset[str] = frozenset(_FORMATS.split())
    closed: bool = True
    all_required: bool = False
    cycles: str = "freely"
    deepest: int = 64
    most_optional: float = float("inf")
    most_unions: float = float("inf")


_BOUNDS = frozenset({"minimum", "maximum", "minItems", "maxItems"})
OPENAI_STRICT = Dialect(
    enforces=_BOUNDS | {"exclusiveMinimum", "exclusiveMaximum", "multipleOf", "pattern"},
    all_required=True,
    deepest=10,
)
ANTHROPIC = Dialect(
    formats=frozenset([*_FORMATS.split(), "uri"]), cycles="never", most_optional=24, most_unions=16
)
GEMINI = Dialect(
    enforces=_BOUNDS | {"propertyOrdering"},
    formats=frozenset({"date-time", "date", "time"}),
    closed=False,
    cycles="optional",
)


def adapted(schema: Json, dialect: Dialect) -> Json | None:
    """The schema in the dialect, or None if that would rule out answers which it allows.

    >>> adapted({"type": "string", "maxLength": 3}, ANTHROPIC)
    {'type': 'string', 'description': '{"maxLength":3}'}
    """
    return _adapted(as_json(schema, "A schema"), dialect)


def instructions_for(request: ModelRequest, *, enforced: bool) -> str:
    """The instructions, which say the output schema in words if the server is not given it."""
    if request.output_schema is None or enforced:
        return request.instructions
    schema = as_json(request.output_schema, "The output schema").decode()
    if schema in request.instructions:
        return request.instructions
    rule = f"Give your final answer as JSON alone, following this JSON Schema:\n{schema}"
    return "\n\n".join(filter(None, [request.instructions, rule]))


def resolved(reference: object, root: Json) -> Any:
    """What a `$ref` inside the schema points at, or None."""
    if reference == "#":
        return root
    if found := re.fullmatch(r"#/(\$defs|definitions)/([^/]+)", str(reference)):
        definitions = root.get(found[1])
        return definitions.get(found[2]) if isinstance(definitions, dict) else None
    return None


class _Unfit(Exception):
    pass


@functools.lru_cache(maxsize=256)
def _adapted(raw: bytes, dialect: Dialect) -> Json | None:
    try:
        return _Rewriter(msgspec.json.decode(raw), dialect).whole()
    except (_Unfit, RecursionError, TypeError, AttributeError):  # The last two: it is no schema.
        return None


class _Rewriter:
    def __init__(self, root: Json, dialect: Dialect) -> None:
        self._root, self._dialect = root, dialect
        self._optional = self._unions = 0
        self._inside = root.get("$ref", "#")

    def whole(self) -> Json:
        root, dialect = self._root, self._dialect
        if dialect.cycles == "never" and any(self._loops(ref) for ref in self._reached(root)):
            raise _Unfit
        top = root
        if "$ref" in root:
            if root.keys() & _STRUCTURE:
                raise _Unfit
            top = self._target(root["$ref"]) | {k: v for k, v in root.items() if k != "$ref"}
        result = self._node(top, 0)
        used = sorted(self._reached(top) - {"#"})
        if len(set(map(_name, used))) < len(used):
            raise _Unfit
        for reference in used:
            self._inside = reference
            result.setdefault("$defs", {})[_name(reference)] = self._node(
                self._target(reference), 0
            )
        if self._optional > dialect.most_optional or self._unions > dialect.most_unions:
            raise _Unfit
        return result

    def _node(self, node: Any, depth: int) -> Json:
        if node is False or depth > self._dialect.deepest:
            raise _Unfit
        rest = {} if node is True else {k: v for k, v in node.items() if k not in _IGNORED}
        if rest.keys() & _WIDENING or ("$ref" in rest and rest.keys() & _STRUCTURE):
            raise _Unfit
        if "allOf" in rest:
            only, *others = rest.pop("allOf") or [{}]
            if others or only.keys() & rest.keys() - {"description", "title"}:
                raise _Unfit
            return self._node(only | rest, depth)
        result = {name: rest.pop(name) for name in ("title", "description") if name in rest}
        result |= self._shape(rest, depth)
        for name in list(rest):
            if self._enforces(name, rest[name]):
                result[name] = rest.pop(name)
        if rest:
            told = [result.get("description"), msgspec.json.encode(rest).decode()]
            result["description"] = " ".join(filter(None, told))
        if "$ref" in result and len(result) > 1:  # A reference takes no siblings.
            result["anyOf"] = [{"$ref": result.pop("$ref")}]
        self._unions += len(result.get("anyOf", ())) > 1 or isinstance(result.get("type"), list)
        return result

    def _shape(self, rest: Json, depth: int) -> Json:
        """Takes out of `rest` the keywords that say what kind of value it is."""
        if "$ref" in rest:
            reference = rest.pop("$ref")
            return {"$ref": reference if reference == "#" else f"#/$defs/{_name(reference)}"}
        if "properties" not in rest and (choices := rest.pop("anyOf", 0) or rest.pop("oneOf", 0)):
            shared = {"type": rest.pop("type")} if "type" in rest else {}
            return {"anyOf": [self._node(shared | choice, depth) for choice in choices]}
        if "const" in rest or "enum" in rest:
            # Strict mode refuses a literal that JSON would have to escape.
            texts = (v for v in [rest.get("const"), *rest.get("enum", ())] if isinstance(v, str))
            if self._dialect.all_required and any(re.search(r'["\n\t]', text) for text in texts):
                raise _Unfit
            return _literals(rest)
        kind = rest.pop("type", None) or ("object" if "properties" in rest else None)
        if kind is None and self._dialect.closed:
            raise _Unfit
        kinds, result = kind if isinstance(kind, list) else [kind], {"type": kind} if kind else {}
        if "object" in kinds:
            result |= self._object(rest, depth + 1)
        if "array" in kinds:
            result |= self._array(rest, depth + 1)
        return result

    def _object(self, rest: Json, depth: int) -> Json:
        dialect = self._dialect
        extra = rest.pop("additionalProperties", None if rest.get("properties") else True)
        given, required = rest.pop("properties", {}), rest.pop("required", [])
        is_open = extra not in (None, False) or rest.keys() & {"anyOf", "oneOf"}
        if dialect.closed and (is_open or set(required) - set(given)):
            raise _Unfit
        properties = {name: self._node(value, depth) for name, value in given.items()}
        # A union's tag often has a default, but without it the members cannot be told apart.
        tags = [n for n, node in properties.items() if _only_its_default(given[n], node)]
        required = [*required, *(name for name in tags if name not in required)]
        optional = [name for name in given if name not in required]
        self._optional += len(optional)
        if dialect.all_required:
            properties |= {name: _or_null(properties[name]) for name in optional}
            required = list(given)
        elif dialect.cycles == "optional":
            looping = {name for name, node in given.items() if self._inside in self._reached(node)}
            required = [name for name in required if name not in looping]
        result = {"properties": properties, "required": required}
        if dialect.closed or extra is False:
            return result | {"additionalProperties": False}
        if extra is None:
            return result
        return result | {"additionalProperties": extra is True or self._node(extra, depth)}

    def _array(self, rest: Json, depth: int) -> Json:
        items, first = rest.pop("items", True), rest.pop("prefixItems", None)
        if first is None:
            return {"items": self._node(items, depth)}
        if self._dialect.closed:
            raise _Unfit
        result = {"prefixItems": [self._node(item, depth) for item in first]}
        return result if isinstance(items, bool) else result | {"items": self._node(items, depth)}

    def _enforces(self, name: str, value: Any) -> bool:
        if name == "pattern":
            return name in self._dialect.enforces and is_simple_pattern(value)
        if name == "format":
            return value in self._dialect.formats
        return name in self._dialect.enforces or (name == "minItems" and value in (0, 1))

    def _target(self, reference: object) -> Json:
        if not isinstance(found := resolved(reference, self._root), dict):
            raise _Unfit
        return found

    def _reached(self, node: Any) -> set[str]:
        found, waiting = set[str](), _references(node)
        while waiting:
            found.add(reference := waiting.pop())
            waiting |= _references(self._target(reference)) - found
        return found

    def _loops(self, reference: str) -> bool:
        return reference in self._reached(self._target(reference))


def _references(node: Any) -> set[str]:
    if not isinstance(node, dict):
        return set()
    raw = msgspec.json.encode({k: v for k, v in node.items() if k not in _DEFINITIONS})
    return set(re.findall(r'(?<!\\)"\$ref":"([^"]*)"', raw.decode()))


def _name(reference: str) -> str:
    return reference.rpartition("/")[2]


def _only_its_default(given: Any, rewritten: Json) -> bool:
    has_default = isinstance(given, dict) and "default" in given
    return has_default and rewritten.get("enum") == [given["default"]]


def _literals(rest: Json) -> Json:
    values = [rest.pop("const")] if "const" in rest else rest["enum"]
    rest.pop("enum", None)
    rest.pop("type", None)
    kinds: dict[str, list[Any]] = {}
    for value in values:
        if type(value) not in _TYPES:
            raise _Unfit
        kinds.setdefault(_TYPES[type(value)], []).append(value)
    choices = [{"type": k} if k == "null" else {"type": k, "enum": v} for k, v in kinds.items()]
    if not choices:
        raise _Unfit
    return choices[0] if len(choices) == 1 else {"anyOf": choices}


def _or_null(node: Json) -> Json:
    told = {name: node[name] for name in ("title", "description") if name in node}
    choices = node.get("anyOf") or [{k: v for k, v in node.items() if k not in told}]
    if any("null" in choice.get("type", "") for choice in choices):
        return node
    return told | {"anyOf": [*choices, {"type": "null"}]}
