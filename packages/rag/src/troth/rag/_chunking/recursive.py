"""Chunks by size alone."""

from troth.core import stable
from troth.rag._chunking.sized import SizedChunker


@stable
class RecursiveChunker(SizedChunker):
    """Cuts between paragraphs; where one is too long, between lines, sentences, clauses or words.

    Args:
        tokens: The most in a chunk, with its context. The embedder's window may lower it.
        overlap: The most that a chunk repeats of the one before, where a paragraph was cut.
    """

    _name = "recursive"
