"""A part of a document, and the token by which an answer cites it."""

import re
from typing import Literal, get_args
from urllib.parse import quote

import msgspec

from troth.core._stability import beta

Unit = Literal["line", "page", "paragraph"]
SCHEME = "doc:"
OPENERS, CLOSERS = "[(\uff3b\uff08\u3010\u3014", "])\uff3d\uff09\u3011\u3015"
SEPARATORS = ",;\uff0c\uff1b\u3001"
# A name in a citation ends at any of these, or at white space.
DELIMITERS = OPENERS + CLOSERS + SEPARATORS + "<>{}\"'`\u2018\u2019\u201c\u201d"
_BREAKS_TOKEN = re.compile(rf"[\s#%\x00-\x1f\x7f-\x9f{re.escape(DELIMITERS)}]")
_UNITS = get_args(Unit)


@beta
class Passage(msgspec.Struct, frozen=True):
    """Lines, pages or paragraphs of a document, counted from 1, with both ends included.

    >>> Passage("docs/a.md", "line", 3, 9).citation
    'doc:docs/a.md#L3-L9'
    >>> Passage("Menú (2024).pdf", "page", 3, 3).citation
    'doc:Menú%20%282024%29.pdf#page=3'
    """

    source: str
    unit: Unit
    first: int
    last: int

    def __post_init__(self) -> None:
        # msgspec reports a ValueError in a stored record as damage, with its place.
        if not isinstance(self.source, str) or not self.source.strip():
            raise ValueError(f"A passage's source is a path, id or URL; got {self.source!r:.80}.")
        if self.unit not in _UNITS:
            raise ValueError(f"A passage's unit is one of {_UNITS}; got {self.unit!r:.80}.")
        if not (type(self.first) is type(self.last) is int and 1 <= self.first <= self.last):
            raise ValueError(
                f"A passage of {self.source!r:.80} runs from {self.first!r:.20} to "
                f"{self.last!r:.20}. Give whole numbers, counted from 1, with the lower first."
            )

    @property
    def citation(self) -> str:
        """What a model is shown, and asked to cite, between square brackets."""
        name = _BREAKS_TOKEN.sub(lambda found: quote(found[0], safe=""), self.source)
        place, to = (f"L{self.first}", "-L") if self.unit == "line" else ("", "-")
        place = place or f"{self.unit}={self.first}"
        return f"{SCHEME}{name}#{place}" + f"{to}{self.last}" * (self.last != self.first)
