"""Finds the store that a string names."""

import os
import re

from troth.rag._errors import RagError
from troth.rag._stores.chroma import ChromaIndexStore
from troth.rag._stores.pgvector import PgvectorIndexStore
from troth.rag._stores.protocol import IndexStore
from troth.rag._stores.sqlite import SQLiteIndexStore

Location = str | os.PathLike[str] | IndexStore
_URL = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE)
# As a file's name, one of these would put its password on disk.
_NO_FILE = re.compile(
    r"://|^\W*(postgres|pgvector|chroma)[\w+]*(:|//)|(^|\s)['\"]?(host|dbname|password) *="
    r"|[^\s/:]:[^\s/\\:]+@",
    re.IGNORECASE,
)
_CHOICES = "Give a file such as docs.db, chroma:FOLDER, chroma+http://HOST:PORT or postgresql://…"


def open_store(location: Location) -> IndexStore:
    """Nothing is read or created yet."""
    if isinstance(location, os.PathLike):
        return SQLiteIndexStore(location)
    if not isinstance(location, str):
        if isinstance(location, IndexStore):
            return location
        raise RagError(
            f"A {type(location).__name__} cannot hold an index. {_CHOICES}, or a store such as "
            "`ChromaIndexStore(client)`."
        )
    if not location.strip() or "\0" in location:
        raise RagError(f"{location!r:.80} cannot name an index. {_CHOICES}")
    if _URL.match(location.strip()):
        location = location.strip()
    lowered = location.lower()
    if lowered.startswith(("chroma:", "chroma+")):
        return ChromaIndexStore(location)
    if lowered.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
        return PgvectorIndexStore(location)
    if lowered in ("memory:", ":memory:"):
        return SQLiteIndexStore(":memory:")
    if lowered.startswith("sqlite:///") and location[len("sqlite:///") :].strip():
        return SQLiteIndexStore(location[len("sqlite:///") :])
    if url := _URL.match(location):  # Only the scheme is shown, as the rest may hold a password.
        raise RagError(f"No store is known for {url[0]}. {_CHOICES}")
    if _NO_FILE.search(location):
        raise RagError(
            f"That looks like a server's address, with a slip or in quotes. {_CHOICES} "
            "If it does name a file, start it with sqlite:///."
        )
    return SQLiteIndexStore(location)
