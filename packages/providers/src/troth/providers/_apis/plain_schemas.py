"""Schemas that are not strict, in a form that every server can parse."""

import functools
import re
from typing import Any

import msgspec

from troth.providers._options import Json, as_json

_NAMED = ("properties", "$defs", "definitions")
_LISTED = ("anyOf", "oneOf", "allOf", "prefixItems")


def parsable(schema: Json, *, for_grammar: bool = False) -> Json:
    """OpenAI refuses an array without a schema for its items, and Ollama a bare `true`.

    >>> parsable({"properties": {"rows": {"type": "array"}, "note": True}})
    {'properties': {'rows': {'type': 'array', 'items': {}}, 'note': {}}}

    Args:
        for_grammar: The server will build a grammar from it, as Ollama does for an answer.
    """
    return _parsable(as_json(schema, "A schema"), for_grammar)


def is_simple_pattern(pattern: object) -> bool:
    """Whether every server that enforces patterns can compile it."""
    anchored = isinstance(pattern, str) and re.fullmatch(
        r"\^[^^$\\]*\$", pattern.replace("[^", "[")
    )
    return bool(anchored) and not re.search(r"\(\?|[*+?}]\?", str(pattern))


@functools.lru_cache(maxsize=1024)
def _parsable(raw: bytes, for_grammar: bool) -> Json:
    schema: Json = msgspec.json.decode(raw)
    waiting: list[Any] = [schema]
    while waiting:
        if isinstance(node := waiting.pop(), dict):
            _mend(node, for_grammar)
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


def _mend(node: Json, for_grammar: bool) -> None:
    kind, first = node.get("type"), node.get("prefixItems")
    is_array = kind == "array" or (isinstance(kind, list) and "array" in kind)
    if is_array and isinstance(first, list) and first:
        if node.get("items") is False:
            node.setdefault("maxItems", len(first))
            node["items"] = {"anyOf": list(first)}
        node.setdefault("items", {})
        if for_grammar:  # It would follow `items` alone.
            del node["items"]
    elif is_array and node.get("items", True) is True:
        node["items"] = {}
    if (
        for_grammar
        and isinstance(node.get("pattern"), str)
        and not is_simple_pattern(node["pattern"])
    ):
        told = [node.get("description"), f"It must match {node.pop('pattern')}"]
        node["description"] = " ".join(map(str, filter(None, told)))
