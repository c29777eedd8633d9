"""The Markdown of one public name."""

import re
from collections.abc import Iterator
from typing import Any

import griffe

Exported = dict[str, Any]  # Every public object, by where it is defined.
_WIDTH = 100
_MODULE_PREFIX = re.compile(r"\b(?:r|j|builtins)\.(?=\w)")
_Kind = griffe.ParameterKind
_LISTS = {"parameters": "", "attributes": "", "raises": "Raises "}


def entry_of(exported_as: Any, exported: Exported) -> str:
    one = exported_as.final_target if exported_as.is_alias else exported_as
    parts = [f"## {exported_as.name}", _code(_mark(one) + _head(one)), *_prose(one)]
    members = _members(one, exported) if one.is_class else {}
    sync_names = {name: "close" if name == "aclose" else f"{name}_sync" for name in members}
    twins = {name: twin for name, twin in sync_names.items() if twin in members}
    items = [
        _item(member, twins.get(name))
        for name, member in members.items()
        if name not in twins.values()
    ]
    parts += ["Members:", "\n".join(items)] if items else []
    return _MODULE_PREFIX.sub("", "\n\n".join(parts))


def _mark(one: Any) -> str:
    marks = (str(mark.value) for mark in getattr(one, "decorators", ()))
    return "".join(f"@{mark}\n" for mark in marks if mark in ("stable", "beta"))


def _item(member: Any, twin: str | None) -> str:
    head = re.sub(r"\(\s+", "(", _joined(_head(member))).replace(", )", ")").replace("def ", "", 1)
    parts = [part for part in _prose(member) if not part.startswith("```")]
    text = [part for part in parts if not part.startswith("- ")]
    text += [f"Sync code calls `{twin}`."] if twin else []
    details = (f"\n  {line}" for part in parts if part[0] == "-" for line in part.split("\n"))
    return " ".join([f"- **`{head}`**", *text]) + "".join(details)


def _code(text: str, language: str = "py") -> str:
    return f"```{language}\n{text}\n```"


def _head(one: Any) -> str:
    if one.is_attribute:
        is_bare = "property" in one.labels or one.parent.is_class
        value = "" if is_bare else f" = {one.value}"
        return one.name + (f": {one.annotation}" if one.annotation else "") + value
    if one.is_function:
        start = f"{'async ' * ('async' in one.labels)}def {one.name}"
        return _call(start, list(_parameters(one.parameters)), f" -> {one.returns}")
    shown = [base.name for base in one.mro() if _mark(base)][:1] or [
        name for name in map(str, one.bases) if name in ("Exception", "Protocol", "NamedTuple")
    ]
    arguments = list(_struct_fields(one) if _is_struct(one) else _parameters(one.parameters))
    head = f"class {one.name}" + (f"({', '.join(shown)})" if shown else "")
    return f"{head}\n{_call(one.name, arguments, '')}" if arguments else head


def _call(start: str, arguments: list[str], end: str) -> str:
    line = f"{start}({', '.join(arguments)}){end}"
    lines = "".join(f"    {argument},\n" for argument in arguments)
    return line if len(line) <= _WIDTH else f"{start}(\n{lines}){end}"


def _parameters(parameters: griffe.Parameters) -> Iterator[str]:
    before = None
    for one in parameters:
        if one.name in ("self", "cls") or re.match(r"_\w", one.name):
            continue
        if before is _Kind.positional_only and one.kind is not before:
            yield "/"
        if one.kind is _Kind.keyword_only and before not in (one.kind, _Kind.var_positional):
            yield "*"
        stars = {_Kind.var_positional: "*", _Kind.var_keyword: "**"}.get(
            one.kind or _Kind.keyword_only, ""
        )
        yield stars + _field(one.name, one.annotation, None if stars else one.default)
        before = one.kind


def _field(name: str, annotation: object, default: object) -> str:
    text = str(default)
    is_plain = len(text) <= 40 and not re.search(r"\b_[A-Za-z]|\w\(", text)
    typed = f"{name}: {annotation}" if annotation else name
    return typed if default is None else f"{typed} = {text if is_plain else '...'}"


def _is_struct(cls: griffe.Class) -> bool:
    bases = (str(base) for one in (cls, *cls.mro()) for base in one.bases)
    return any(base in ("msgspec.Struct", "NamedTuple") for base in bases)


def _struct_fields(cls: griffe.Class) -> Iterator[str]:
    if str(cls.keywords.get("kw_only")) == "True":
        yield "*"
    for owner in reversed([cls, *cls.mro()]):
        for name, one in owner.attributes.items():
            if name in owner.members and "property" not in one.labels and one.annotation:
                yield _field(name, one.annotation, one.value)


def _members(cls: griffe.Class, exported: Exported) -> dict[str, Any]:
    """Its methods and properties, but for those that a public base or protocol describes."""
    found: dict[str, Any] = {}
    described = [base for base in cls.mro() if base.path in exported] + [
        one
        for one in exported.values()
        if one.is_class and "Protocol" in map(str, one.bases) and one is not cls
        if one.members.keys() <= cls.all_members.keys()
    ]
    is_plugin = not cls.mro() and any(
        re.search("Plugin|Handler|Middleware", str(b)) for b in cls.bases
    )
    inherited = {name for base in described for name in base.all_members}
    for owner in reversed([cls, *(base for base in cls.mro() if base.path not in exported)]):
        for name, one in owner.members.items():
            if one.is_alias or name.startswith(("_", "test_")) or name in inherited:
                continue
            is_view = one.is_attribute and str(one.value).startswith(("blocking", "sync_view"))
            is_hook = is_plugin and not one.docstring  # Its framework calls it.
            if (one.is_function and not is_hook) or is_view or "property" in one.labels:
                found[name] = one if one.docstring else found.get(name, one)
    return found


def _prose(one: Any) -> Iterator[str]:
    if one.docstring is None:
        return
    for section in one.docstring.parse("google", warnings=False):
        if section.kind.value in _LISTS:
            lead = _LISTS[section.kind.value]
            yield "\n".join(
                f"- {lead}`{getattr(item, 'name', item.annotation)}`: {_joined(item.description)}"
                for item in section.value
            )
        else:
            yield from _paragraphs(getattr(section.value, "description", section.value))


def _paragraphs(text: str) -> Iterator[str]:
    for paragraph in text.split("\n\n"):
        if paragraph.startswith(">>>"):
            yield _code(paragraph, "pycon")
        elif paragraph.startswith("  "):
            yield _code(paragraph, "text")
        else:
            yield "\n".join(map(_joined, re.split(r"\n(?=- )", paragraph)))


def _joined(text: str) -> str:
    return " ".join(text.split())
