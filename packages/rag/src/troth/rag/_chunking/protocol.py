"""What a chunker is given, and what it gives back."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import msgspec

from troth.core import beta
from troth.core.models import Embedder, Usage
from troth.rag._document import Document
from troth.rag._protocols import ByPublicNames
from troth.rag._tokens import Window


@beta
class Chunk(msgspec.Struct, frozen=True):
    """The stretch `document.text[start:end]`.

    Attributes:
        context: Searched and embedded before the text, but no part of it.
        headings: The titles of the sections that it is in, outermost first.
    """

    start: int
    end: int
    context: str = ""
    headings: tuple[str, ...] = ()


def searched_text(context: str, text: str) -> str:
    return f"{context}\n\n{text}" if context else text


@beta
class Workbench:
    """What the index lends a chunker for one document. A plain one works without an index.

    Attributes:
        window: How much the embedder reads of a chunk's context and text together.
        embedder: The index's, if it has one.
    """

    def __init__(self, embedder: Embedder | None = None) -> None:
        self.embedder = embedder
        self.window = Window.of(embedder)

    async def recall(self, key: str) -> str | None:
        """What `remember` kept for this document, in any process."""
        return None

    async def remember(self, key: str, text: str) -> None:
        """Keep paid work at once, so that a crash does not lose it."""

    def spend(self, usage: Usage) -> None:
        """Add a call to the bill in the index's report."""


@beta
@runtime_checkable
class Chunker(Protocol, metaclass=ByPublicNames):
    """Cuts a document into the passages that are searched."""

    @property
    def fingerprint(self) -> str:
        """Stands for its settings. A document is cut again when this changes."""

    async def split(self, document: Document, bench: Workbench | None = None) -> Sequence[Chunk]:
        """Chunks in order. None is blank, and each fits the window with its context."""
