"""Pieces of error messages."""

from collections.abc import Iterable

from troth.core._stability import beta


@beta
def choices_hint(given: object, known: Iterable[str], *, most: int = 12) -> str:
    """A sentence that suggests the nearest known name, or else lists the known ones."""
    import difflib

    names = list(known)
    by_lower = {name.lower(): name for name in names}
    if close := difflib.get_close_matches(str(given).lower(), by_lower, n=1):
        return f"Did you mean {by_lower[close[0]]!r}?"
    if not names:
        return "There are none to choose from."
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return f"Choose from {', '.join(map(repr, names[:most]))}{more}."


def shorten(text: str, limit: int = 200) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def type_name(annotation: object) -> str:
    if isinstance(annotation, type):
        return annotation.__name__
    return repr(annotation).replace("typing.", "")
