"""Finds what a trip through JSON would change, so that the value can be refused by name."""

import math
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from troth.core._values.fields import field_names

MAX_DEPTH = 100
SCALARS = frozenset({str, int, bool, type(None)})  # Not float, which may be NaN.
_TEXT = frozenset({str})


class Changed(Exception):
    def __init__(self, reason: str) -> None:
        self.reason = reason
        self.path = ""

    def __str__(self) -> str:
        return f"{self.reason} - at `${self.path[:200]}`" if self.path else self.reason


def check_unchanged(given: Any, loaded: Any, depth: int = 0) -> None:
    """Raise `Changed` unless `loaded` is `given`, or what its annotation makes of plain JSON."""
    kind = type(given)
    if kind in SCALARS:
        return
    if depth > MAX_DEPTH:
        raise Changed(f"it is nested more than {MAX_DEPTH} levels deep")
    if kind is type(loaded) and _is_flat(given) and len(given) == len(loaded):
        return
    if isinstance(given, float):
        if not math.isfinite(given):
            raise Changed(f"{'NaN' if math.isnan(given) else 'infinity'} has no JSON form")
    elif isinstance(given, Mapping):
        _check_children(_mapping_pairs(given, loaded), depth)
    elif isinstance(given, list) or kind is tuple:
        if not isinstance(loaded, set | frozenset):
            _check_children(zip(range(len(given)), given, loaded, strict=True), depth)
    elif isinstance(given, set | frozenset) and isinstance(loaded, set | frozenset):
        if given != loaded:
            raise Changed("the set's members would come back changed; annotate their type")
    elif kind is not type(loaded):
        raise Changed(
            f"a {kind.__name__} would come back as a {type(loaded).__name__}; "
            f"annotate it as {kind.__name__}"
        )
    elif (names := field_names(kind)) is not None:
        _check_children(((n, getattr(given, n), getattr(loaded, n)) for n in names), depth)
    elif not _equal(given, loaded):
        raise Changed(f"a {kind.__name__} would come back with a different value")


def _is_flat(value: Any) -> bool:
    """Whether it is a plain list or object of scalars, which needs no walk."""
    if type(value) is dict:
        keys_are_text = _TEXT.issuperset(map(type, value))
        return keys_are_text and SCALARS.issuperset(map(type, value.values()))
    return type(value) is list and SCALARS.issuperset(map(type, value))


def _equal(given: Any, loaded: Any) -> bool:
    if isinstance(given, datetime):
        # `==` is always False across zones during the hour that daylight saving repeats.
        return bool(given.isoformat() == loaded.isoformat())
    return bool(given == loaded)


def _check_children(children: Iterable[tuple[Any, Any, Any]], depth: int) -> None:
    for place, given, loaded in children:
        if type(given) not in SCALARS:
            try:
                check_unchanged(given, loaded, depth + 1)
            except Changed as change:
                step = f".{place}" if isinstance(place, str) else f"[{place!r}]"
                change.path = step + change.path
                raise


def _mapping_pairs(given: Mapping[Any, Any], loaded: Any) -> Iterable[tuple[Any, Any, Any]]:
    if not isinstance(loaded, Mapping):
        yield from _field_pairs(given, loaded)
    elif len(given) != len(loaded):
        lost = next((key for key in given if key not in loaded), None)
        raise Changed(f"the key {lost!r} is not in the annotation, and would be lost")
    else:
        for (key, item), (loaded_key, loaded_item) in zip(
            given.items(), loaded.items(), strict=True
        ):
            if type(key) is not str and type(key) is not type(loaded_key):
                raise Changed(f"the key {key!r} would come back as text; annotate the key type")
            yield key, item, loaded_item


def _field_pairs(given: Mapping[Any, Any], loaded: Any) -> Iterable[tuple[Any, Any, Any]]:
    cls = type(loaded)
    names = field_names(cls) or ()
    aliases = {field.alias for field in getattr(cls, "model_fields", {}).values()}
    aliases.update(getattr(cls, "__struct_encode_fields__", ()))
    aliases.add(getattr(getattr(cls, "__struct_config__", None), "tag_field", None))
    for key, item in given.items():
        if key in names:
            yield key, item, getattr(loaded, key)
        elif key not in aliases and key not in (getattr(loaded, "model_extra", None) or ()):
            raise Changed(f"{cls.__name__} has no field {key!r}")
