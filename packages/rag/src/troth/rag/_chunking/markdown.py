"""Chunks that keep to the sections under headings."""

from collections.abc import Sequence

from troth.core import stable
from troth.rag._chunking.sections import Heading
from troth.rag._chunking.sized import SizedChunker
from troth.rag._document import Document
from troth.rag._loading.markdown import markdown_headings


@stable
class MarkdownChunker(SizedChunker):
    """Cuts at every heading, and cuts a long section as `RecursiveChunker` does.

    The headings are those that the loader found. Without any, the text is read as Markdown.

    Args:
        tokens: The most in a chunk, with its context. The embedder's window may lower it.
        overlap: The most that a chunk repeats of the one before, where a paragraph was cut.
    """

    _name = "markdown"

    def _headings(self, document: Document) -> Sequence[Heading]:
        return document.layout.headings or markdown_headings(document.text)
