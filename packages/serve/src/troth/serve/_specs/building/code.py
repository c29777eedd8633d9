"""The user's Python objects that a spec names."""

from collections.abc import Callable
from typing import Any

from troth.core.loading import is_document, load_object
from troth.serve._specs.format.source import Part


def object_at(part: Part) -> Any:
    source, _, name = part.value.rpartition(":")
    if not (source and name) or is_document(source) or is_document(name):
        raise part.fault(f"Expected FILE.py:NAME or package.module:NAME; got {part.shown}.")
    with part.blamed():
        return load_object(part.value, folder=part.folder)


def function_at(part: Part) -> Callable[..., Any]:
    found: Callable[..., Any] = object_at(part)
    if not callable(found):
        raise wrong_kind(part, found, "a function")
    return found


def wrong_kind(part: Part, found: object, wanted: str) -> Exception:
    return part.fault(f"Expected {wanted}, and {part.shown} is of type {type(found).__name__}.")
