"""Schemas that are not strict, in a form that every server can parse."""

import functools
from typing import Any

import msgspec

from troth.providers._options import Json, as_json

_NAMED = ("properties", "$defs", "definitions")
_LISTED = ("anyOf", "oneOf", "allOf", "prefixItems")


def parsable(schema: Json, *, patterns: bool = True) -> Json:
    """OpenAI refuses an array without a schema for its items, and Ollama a bare `true`.

    >>> parsable({"properties": {"rows": {"type": "array"}, "note": True}})
    {'properties': {'rows': {'type': 'array', 'items': {}}, 'note': {}}}

    Args:
        patterns: Whether to keep them. A server that builds a grammar refuses most.
    """
    return _parsable(as_json(schema, "A schema"), patterns)


@functools.lru_cache(maxsize=1024)
def _parsable(raw: bytes, patterns: bool) -> Json:
    schema: Json = msgspec.json.decode(raw)
    waiting: list[Any] = [schema]
    while waiting:
        if isinstance(node := waiting.pop(), dict):
            _mend(node, patterns)
            waiting += (node.get("items"), node.get("additionalProperties"))
            for group in (node.get(name) for name in (*_NAMED, *_LISTED)):
                waiting += _members(group)
    return schema


def _members(group: Any) -> list[Any]:
    places = list(group) if isinstance(group, dict) else []
    places += range(len(group)) if isinstance(group, list) else ()
    for place in places:
        if group[place] is True:
            group[place] = {}
    return [group[place] for place in places]


def _mend(node: Json, patterns: bool) -> None:
    kind = node.get("type")
    if kind == "array" or (isinstance(kind, list) and "array" in kind):
        first = node.get("prefixItems")
        if node.get("items") is False and isinstance(first, list):
            node.setdefault("maxItems", len(first))
            del node["items"]
        if node.get("items", True) is True:
            node["items"] = {}
    if not patterns and isinstance(node.get("pattern"), str):
        told = [node.get("description"), f"It must match {node.pop('pattern')}"]
        node["description"] = " ".join(map(str, filter(None, told)))
