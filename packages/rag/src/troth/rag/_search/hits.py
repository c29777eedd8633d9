"""What a search gives."""

from collections.abc import Iterable
from typing import Literal

import msgspec

from troth.core import stable
from troth.core.evidence import Passage
from troth.rag._document import Place
from troth.rag._metadata import Scalar
from troth.rag._stores.protocol import Match

Method = Literal["hybrid", "keyword", "vector"]


@stable
class Hit(msgspec.Struct, frozen=True):
    """A passage that was found.

    Attributes:
        score: Higher is better. It compares the hits of one search, and not two searches.
        source: The document's path or URL.
    """

    document_id: str
    text: str
    score: float
    source: str
    place: Place
    title: str = ""
    metadata: dict[str, Scalar | list[Scalar]] = {}

    @property
    def citation(self) -> str:
        """How an answer cites it, between square brackets.

        >>> Hit("a", "…", 1.0, "docs/a.md", Place("line", 3, 9)).citation
        'doc:docs/a.md#L3-L9'
        """
        return passage_of(self).citation

    def __str__(self) -> str:
        """As a model is shown it.

        >>> print(Hit("a", "25 days.", 1.0, "a.md", Place("line", 3, 3, ("Leave",)), "Handbook"))
        [doc:a.md#L3] Handbook > Leave
        25 days.
        """
        path = " > ".join(dict.fromkeys(filter(None, [self.title, *self.place.headings])))
        return f"[{self.citation}] {' '.join(path.split())[:200]}".rstrip() + f"\n{self.text}"


@stable
class Hits(list[Hit]):
    """A list of hits, best first.

    Attributes:
        method: How they were found, which may not be the method that was asked for.
        note: Why it is not, or why they were not reranked. Otherwise "".
    """

    def __init__(self, hits: Iterable[Hit] = (), method: Method = "hybrid", note: str = "") -> None:
        super().__init__(hits)
        self.method, self.note = method, note

    def __repr__(self) -> str:
        note = f", note={self.note!r}" if self.note else ""
        return f"Hits({super().__repr__()}, method={self.method!r}{note})"


def hit_of(match: Match) -> Hit:
    entry = match.entry
    # A copy, since the store may keep the entry.
    metadata = {k: list(v) if isinstance(v, list) else v for k, v in entry.metadata.items()}
    return Hit(entry.id, match.text, match.score, entry.source, match.place, entry.title, metadata)


def passage_of(hit: Hit) -> Passage:
    return Passage(hit.source, hit.place.unit, hit.place.first, hit.place.last)
