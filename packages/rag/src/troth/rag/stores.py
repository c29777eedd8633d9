"""Where an index is kept, and what it takes to keep one in another database."""

from troth.rag._filters import AllOf, AnyOf, Compare, Filter, Not, OneOf
from troth.rag._stores.chroma import ChromaIndexStore
from troth.rag._stores.conformance.suite import IndexStoreConformance
from troth.rag._stores.pgvector import PgvectorIndexStore
from troth.rag._stores.protocol import Entry, IndexStore, Match, StoredChunk, StoredDocument
from troth.rag._stores.sqlite import SQLiteIndexStore

__all__ = [
    "AllOf",
    "AnyOf",
    "ChromaIndexStore",
    "Compare",
    "Entry",
    "Filter",
    "IndexStore",
    "IndexStoreConformance",
    "Match",
    "Not",
    "OneOf",
    "PgvectorIndexStore",
    "SQLiteIndexStore",
    "StoredChunk",
    "StoredDocument",
]
