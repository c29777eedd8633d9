"""Ways to cut documents into the passages that are searched, and what a new one is made of."""

from troth.rag._chunking.automatic import AutomaticChunker
from troth.rag._chunking.contextual import ContextualChunker
from troth.rag._chunking.markdown import MarkdownChunker
from troth.rag._chunking.protocol import Chunk, Chunker, Workbench
from troth.rag._chunking.recursive import RecursiveChunker
from troth.rag._chunking.semantic import SemanticChunker

__all__ = [
    "AutomaticChunker",
    "Chunk",
    "Chunker",
    "ContextualChunker",
    "MarkdownChunker",
    "RecursiveChunker",
    "SemanticChunker",
    "Workbench",
]
