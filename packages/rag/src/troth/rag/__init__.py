"""Answers from your own documents, with citations that can be checked."""

from troth.rag._chunking.automatic import AutomaticChunker
from troth.rag._chunking.contextual import ContextualChunker
from troth.rag._chunking.markdown import MarkdownChunker
from troth.rag._chunking.protocol import Chunk, Chunker, Workbench
from troth.rag._chunking.recursive import RecursiveChunker
from troth.rag._chunking.semantic import SemanticChunker
from troth.rag._document import Document, Layout, Place
from troth.rag._errors import RagError, UnreadableFile, WrongEmbedder
from troth.rag._index import Index
from troth.rag._indexing.report import IndexReport
from troth.rag._loading.files import load_file
from troth.rag._loading.folders import Loaded, load_folder
from troth.rag._local.embedder import LocalEmbedder
from troth.rag._local.reranker import LocalReranker
from troth.rag._search.hits import Hit, Hits
from troth.rag._settings import IndexInfo

__all__ = [
    "AutomaticChunker",
    "Chunk",
    "Chunker",
    "ContextualChunker",
    "Document",
    "Hit",
    "Hits",
    "Index",
    "IndexInfo",
    "IndexReport",
    "Layout",
    "Loaded",
    "LocalEmbedder",
    "LocalReranker",
    "MarkdownChunker",
    "Place",
    "RagError",
    "RecursiveChunker",
    "SemanticChunker",
    "UnreadableFile",
    "Workbench",
    "WrongEmbedder",
    "load_file",
    "load_folder",
]
