"""The numbers of clauses and list items, which Word computes and does not store."""

import re
from collections import defaultdict
from typing import Any

from troth.rag._loading.word_xml import W, is_on, number, setting

_ROMAN = tuple(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ["m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"],
        strict=True,
    )
)
_MAX_SPELLED = 4_000
_PLACEHOLDER = re.compile("%([1-9])")


class Numbering:
    def __init__(self, definitions: Any) -> None:
        self._lists = _by(definitions, "num", "numId")
        self._shapes = _by(definitions, "abstractNum", "abstractNumId")
        # Lists of one shape count on from each other, unless one says where it starts.
        self._counts: defaultdict[str, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str, int]] = set()

    def next_label(self, sources: list[Any]) -> str:
        """Such as "2.1", "(b)" or "-". `sources` are a paragraph and then its styles."""
        id, depth = (_inherited(sources, name) for name in ("numId", "ilvl"))
        if id in ("", "0"):
            return ""
        level = number(depth)
        shape, levels = self._definition(id)
        if level not in levels:
            return "-"
        counts = self._counts[shape]
        counts[level] = self._next_count(id, level, counts.get(level), levels[level])
        for deeper in [one for one in counts if one > level]:
            del counts[deeper]
        if setting(levels[level], "numFmt") == "bullet":
            return "-"

        def spell(found: re.Match[str]) -> str:
            if (source := levels.get(index := int(found[1]) - 1)) is None:
                return ""
            style = None if is_on(levels[level], "isLgl") else setting(source, "numFmt")
            return _spelled(counts.get(index, number(setting(source, "start"))), style or "")

        return _PLACEHOLDER.sub(spell, setting(levels[level], "lvlText") or "").strip()

    def _definition(self, id: str) -> tuple[str, dict[int, Any]]:
        if (own := self._lists.get(id)) is None:
            return "", {}
        shape = setting(own, "abstractNumId") or ""
        sources = [self._shapes[shape], own] if shape in self._shapes else [own]
        levels = (level for source in sources for level in source.iter(f"{W}lvl"))
        return shape, {number(level.get(f"{W}ilvl")): level for level in levels}

    def _next_count(self, id: str, level: int, last: int | None, definition: Any) -> int:
        override = _by(self._lists[id], "lvlOverride", "ilvl").get(str(level))
        restart = None if override is None else setting(override, "startOverride")
        is_first = (id, level) not in self._begun
        self._begun.add((id, level))
        if last is None or (restart and is_first):
            return number(restart or setting(definition, "start"))
        return last + 1


def _by(parent: Any, name: str, key: str) -> dict[str, Any]:
    return {child.get(W + key): child for child in parent if child.tag == W + name}


def _inherited(sources: list[Any], name: str) -> str:
    return next(filter(None, (setting(one, "pPr", "numPr", name) for one in sources)), "")


def _spelled(count: int, style: str) -> str:
    if style == "none":
        return ""
    if not style.endswith(("Letter", "Roman")) or not 0 < count < _MAX_SPELLED:
        return f"{count:02}" if style == "decimalZero" else str(count)
    if style.endswith("Letter"):
        rounds, letter = divmod(count - 1, 26)
        text = chr(ord("a") + letter) * (rounds + 1)
    else:
        text = ""
        for value, letters in _ROMAN:
            times, count = divmod(count, value)
            text += letters * times
    return text.upper() if style.startswith("upper") else text
