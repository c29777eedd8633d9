"""Names and look-ups in the XML of a Word file."""

from collections.abc import Iterator
from typing import Any

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
UNSEEN = {f"{W}del", f"{W}moveFrom", f"{W}pPr", f"{W}rt", _FALLBACK}


def find(parent: Any, *names: str) -> Iterator[Any]:
    """The outermost such elements, through wrappers such as content controls."""
    for child in parent:
        if child.tag in names:
            yield child
        elif child.tag not in UNSEEN:
            yield from find(child, *names)


def setting(element: Any, *path: str) -> str | None:
    """The value of the element at that path: "" if it has none, and None if it is absent."""
    found = element.find("/".join(W + name for name in path))
    return None if found is None else str(found.get(f"{W}val", ""))


def is_on(element: Any, *path: str) -> bool:
    return setting(element, *path) not in (None, "0", "false", "off")


def number(text: str | None, default: int = 0) -> int:
    return int(text) if text and text.isdecimal() else default
