"""Adds up the edits of one file."""

import re

from troth.contract_verifier._story import Change

Passage = tuple[str, str]  # Old text, and the text that took its place.
# Each edit is set against those before it, so their number has to be bounded.
_MAX_EDITS = 200
_SED = re.compile(
    r"""sed (?:-\S+ |'' )+['"](?:s/(?P<old>[^/]*)/(?P<new>(?![^/]*\\\d)[^/]*)/g?"""
    r"""|/(?P<gone>[^/]*)/(?:,[^'"]*)?d|(?:/[^/]*/|\d+)[ia](?P<added>[^']*))['"] """
)


def net_passages(edits: list[Change], original: str | None) -> list[Passage] | None:
    """What the edits come to, or None if the record lacks a text that matters."""
    whole = None if original is None else _unix(original)
    found: list[Passage] | None = [] if whole is None else [(whole, whole)]
    for number, edit in enumerate(edits):
        if edit.text is None or not edit.certain:
            found = None
        elif edit.replaced is None:
            found = None if whole is None else [(whole, _unix(edit.text))]
        elif found is not None and number < _MAX_EDITS:
            _merge(found, _unix(edit.replaced), _unix(edit.text))
        else:
            found = None
    return found


def passages_of_sed(edit: Change) -> list[Passage]:
    """Roughly what a simple `sed -i` swaps, deletes or inserts, with its pattern as the text."""
    if not (edit.certain and (found := _SED.match(edit.by[:2000]))):
        return []
    old = (found["old"] or found["gone"] or "").removeprefix("^").removesuffix("$")
    new = found["added"] or (found["new"] or "").replace("&", old)
    return [(old, new.replace("\\n", "\n").lstrip("\\"))]


def _unix(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def _merge(found: list[Passage], old: str, new: str) -> None:
    """An edit of text that an earlier one wrote amends that one, and may undo it."""
    for index, (before, after) in enumerate(found):
        if old and old in after:
            found[index] = (before, after.replace(old, new))
            return
        if after and after in old:
            found[index] = (old.replace(after, before, 1), new)
            return
    found.append((old, new))
