"""Describes each public module as a stub, which griffe can compare with an older one.

It imports the modules, because only then are the constructors of Structs and dataclasses known.
"""

import functools
import importlib
import inspect
import textwrap
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import griffe

_DUNDERS = """aenter aexit aiter anext await bool call contains enter exit getitem iter len next
    or ror"""
_SPECIAL = {f"__{name}__" for name in _DUNDERS.split()}


def public_modules(root: Path) -> list[str]:
    """Those with no underscore part in their name, and an `__all__`."""
    found = []
    for source in root.glob("packages/*/src"):
        for file in source.rglob("*.py"):
            name = ".".join(file.relative_to(source).with_suffix("").parts)
            name = name.removesuffix(".__init__")
            if "._" not in name and hasattr(importlib.import_module(name), "__all__"):
                found.append(name)
    return sorted(found)


def stub_of(name: str) -> str:
    module, lines = importlib.import_module(name), []
    for export in sorted(module.__all__):
        value = getattr(module, export)
        if isinstance(value, type):
            members = _class_members(value, name.partition(".")[0])
            lines += [f"class {export}:", *(textwrap.indent(one, "    ") for one in members)]
        else:
            lines.append(_member(export, value))
    return "\n".join(lines)


def facts_of(name: str) -> Iterator[str]:
    """What griffe does not compare: who can catch or accept a class, and a Literal's values."""
    module = importlib.import_module(name)
    for export in module.__all__:
        value = getattr(module, export)
        if isinstance(value, type):
            for base in value.__mro__[1:]:
                if _is_public_base(base, name.partition(".")[0]):
                    yield f"{name}.{export} is a {base.__name__}"
        elif typing.get_origin(value) is typing.Literal:
            yield from (f"{name}.{export} may be {one!r}" for one in typing.get_args(value))


def _is_public_base(base: type, namespace: str) -> bool:
    if base.__module__ == "builtins":
        return base not in (object, BaseException)
    return _is_own(base, namespace) and "__stability__" in vars(base)


def _is_own(cls: type, namespace: str) -> bool:
    return cls.__module__.partition(".")[0] == namespace


def _class_members(cls: type, namespace: str) -> Iterator[str]:
    own = [base for base in cls.__mro__ if _is_own(base, namespace)]
    yield _function("__init__", _constructor(cls, own))
    names = {name for base in own for name in (*vars(base), *_declared_attributes(base))}
    for name in sorted(names):
        if name in _SPECIAL or not name.startswith("_"):
            value = inspect.getattr_static(cls, name, None)
            is_wrapped = isinstance(value, classmethod | staticmethod)
            yield _member(name, value.__func__ if is_wrapped else value)


def _constructor(cls: type, own: list[type]) -> Any:
    if hasattr(cls, "__struct_fields__"):
        return cls
    for base in own:
        for maker in (vars(base).get("__init__"), vars(base).get("__new__")):
            maker = getattr(maker, "__func__", maker)
            if inspect.isfunction(maker) and maker.__module__ not in ("enum", "typing"):
                return functools.partial(maker, None)
    return lambda: None


def _declared_attributes(cls: type) -> list[str]:
    """Fields, and what `__init__` assigns: neither need be on the class itself."""
    members = _parsed(cls.__module__).members
    found = members[cls.__name__].members.values() if cls.__name__ in members else ()
    return [one.name for one in found if not one.is_alias and one.is_attribute]


@functools.cache
def _parsed(module: str) -> griffe.Module:
    file = Path(inspect.getfile(importlib.import_module(module)))
    return griffe.visit(module, file, file.read_text("utf-8"))


def _member(name: str, value: Any) -> str:
    return _function(name, value) if inspect.isfunction(value) else f"{name} = ..."


def _function(name: str, function: Any) -> str:
    parameters = [
        one.replace(annotation=one.empty, default=_shown(one.default))
        for one in inspect.signature(function).parameters.values()
    ]
    kind = "async def" if inspect.iscoroutinefunction(function) else "def"
    return f"{kind} {name}{inspect.Signature(parameters)}: ..."


def _shown(default: object) -> object:
    """Only a short plain default is compared. A prompt's wording, say, may change."""
    is_plain = type(default) in (type(None), bool, int, float, str) and len(repr(default)) <= 60
    return default if is_plain or default is inspect.Parameter.empty else ...
