"""The chunker of an index that was given none."""

from collections.abc import Sequence

from troth.core import beta
from troth.rag._chunking.sections import Heading
from troth.rag._chunking.sized import SizedChunker
from troth.rag._document import Document


@beta
class AutomaticChunker(SizedChunker):
    """`MarkdownChunker` where the loader found headings, and `RecursiveChunker` elsewhere."""

    _name = "automatic"

    def _headings(self, document: Document) -> Sequence[Heading]:
        return document.layout.headings
