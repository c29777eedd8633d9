"""Recovers what a tool returned from the text that a framework made of it.

LangChain passes a result through `json.dumps`, or failing that through `str`.
"""

import ast
import re
import warnings

from troth.contract_verifier._tools.data import parsed, unwrapped

_MAX_SYNTAX = 50_000  # Python's own parser is slow, and greedy for memory, outside of strings.
_CONSTANTS = {"true": True, "True": True, "false": False, "False": False, "null": None}
_NUMBER = re.compile(r"-?\d{1,10}")
_OPENS = re.compile(
    r"[(\[{]|(?P<fields>[a-z_]\w{0,60}=)|[\w.<>]{1,200}(?<!Error)(?<!Exception)\(\w{1,60}="
)
_STRING = re.compile(r"""('(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?)""")
_NEXT_FIELD = re.compile(r"(?<!,) (?=\w{1,60}=)")
_ENUM = re.compile(r"<\w{1,80}\.\w{1,80}: (\0|-?\d{1,10})>")
_OPAQUE = re.compile(r"\.<locals>|(<[^<>\0]{1,200}>)")


def returned(result: object) -> object:
    """A result as data. Text that spells none is given back as the very same object."""
    if not isinstance(result, str | dict | list | tuple | int | float | None):
        result = repr(result)
    data = _spelled(result) if isinstance(result, str) else result
    if data is not result and (inner := unwrapped(data)) is not data:
        data = _spelled(inner) if isinstance(inner, str) else inner
    return _named(data) if isinstance(data, list | tuple) else data


def on_record(result: object) -> object:
    """A tool's `None`, kept apart from a result that was not recorded, in the way ADK does."""
    return {"result": None} if result is None else result


def is_nothing(result: object) -> bool:
    """Whether the tool is on record as having returned `None`."""
    return result in (on_record(None), "null", "None")


def _spelled(text: str) -> object:
    if len(text) < 12:
        if text in _CONSTANTS or text == "None":
            return _CONSTANTS.get(text)
        if _NUMBER.fullmatch(text):
            return int(text)
    if (data := parsed(text)) is not text:
        return data
    opening = _OPENS.match(text)
    if opening is None or "\n" in text or "\0" in text:
        return text
    try:
        return _printed(text, is_bare=bool(opening["fields"]))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text


def _printed(text: str, *, is_bare: bool) -> object:
    """A `repr`, or pydantic's `str`, which is bare fields with spaces between."""
    pieces = _STRING.split(text)
    syntax = "\0".join(pieces[::2])
    if len(syntax) > _MAX_SYNTAX:
        return text
    syntax = _OPAQUE.sub(lambda found: "..." if found[1] else "", _ENUM.sub(r"\1", syntax))
    syntax = f"Model({_NEXT_FIELD.sub(', ', syntax)})" if is_bare else syntax
    pieces[::2] = syntax.split("\0")
    with warnings.catch_warnings(action="ignore"):
        return _value(ast.parse("".join(pieces), mode="eval").body)


def _value(node: ast.expr) -> object:
    match node:
        case ast.Call(args=[], keywords=fields):
            return {field.arg: _value(field.value) for field in fields}
        case ast.Call(args=[only], keywords=[]):  # Such as a path.
            return _value(only)
        case ast.Call():
            return ast.unparse(node)
        case ast.Dict(keys=keys, values=values):
            return {
                key and str(_value(key)): _value(v) for key, v in zip(keys, values, strict=True)
            }
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            return [_value(item) for item in items]
        case ast.Constant(value=bytes(data)):
            return data.decode(errors="replace")
    return None if (value := ast.literal_eval(node)) is ... else value


def _named(items: list[object] | tuple[object, ...]) -> object:
    """A status with its texts, such as `(1, out, err)` or `(False, why)`, as an object."""
    if not 2 <= len(items) <= 4:
        return items
    statuses = [item for item in items if not isinstance(item, str | None)]
    if len(statuses) != 1 or not isinstance(status := statuses[0], int):
        return items
    output = "\n".join(item for item in items if isinstance(item, str) and item)
    return {"ok" if isinstance(status, bool) else "code": status, "output": output}
