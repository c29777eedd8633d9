"""The front door: documents go in, and passages come out."""

import asyncio
import os
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from typing import Any, Self

from troth.core import Tool, stable
from troth.core.sync import block_on, sync_view
from troth.rag._binding import Binding, Choice
from troth.rag._chunking.automatic import AutomaticChunker
from troth.rag._chunking.protocol import Chunker
from troth.rag._document import Document
from troth.rag._errors import RagError
from troth.rag._indexing.documents import add_documents, as_documents
from troth.rag._indexing.folder import FolderRequest, Progress, add_folder
from troth.rag._indexing.report import IndexReport
from troth.rag._metadata import checked_name
from troth.rag._search.hits import Hits, Method
from troth.rag._search.request import Reranker, checked_options, checked_query
from troth.rag._search.searcher import Found, Searcher, recorded_search
from troth.rag._settings import IndexInfo
from troth.rag._stores.opening import Location, open_store
from troth.rag._stores.protocol import Entry
from troth.rag._tool import search_tool


@stable
class Index:
    """Documents that can be searched. Nothing is created until the first is added.

    >>> with Index(":memory:", embedder=None) as index:
    ...     print(index.add_sync([Document(id="tea", text="Brew green tea at 80 degrees.")]))
    ...     print(index.search_sync("How hot should tea be?")[0].citation)
    1 added
    doc:tea#L1

    Args:
        location: A SQLite file, `chroma:FOLDER`, `chroma+http://…`, `postgresql://…`, or an
            `IndexStore`, which the caller closes.
        embedder: With "auto", the local model that made the index, and for a new index the
            default one if the `onnx` extra is installed. With None, search is by keyword.
        chunker: By default a document is cut at the headings that its loader found, and by size.
    """

    def __init__(
        self, location: Location, *, embedder: Choice = "auto", chunker: Chunker | None = None
    ) -> None:
        if isinstance(chunker, type) or not isinstance(chunker, Chunker | None):
            raise RagError(f"chunker={chunker!r:.80} must be a chunker, as `MarkdownChunker()` is.")
        self._store = open_store(location)
        self._owns_store = self._store is not location
        self._binding = Binding(self._store, embedder)
        self._chunker = chunker or AutomaticChunker()
        self._searcher = Searcher(self._binding)

    async def add(self, documents: Document | Iterable[Document]) -> IndexReport:
        """Add documents, or replace those of the same ids. One that is unchanged costs nothing.

        Raises:
            RagError: A model refused some documents. The others are in the index.
        """
        return await add_documents(self._binding, self._chunker, as_documents(documents))

    async def add_folder(
        self,
        path: str | os.PathLike[str],
        *,
        name: str | None = None,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        encoding: str | None = None,
        progress: Progress | None = None,
    ) -> IndexReport:
        """Index new and changed files, and remove those that are gone or are now left out.

        A file that cannot be read is in the report's `failed`, and stops no other. `include`,
        `exclude` and `encoding` are those of `load_folder`.

        Args:
            name: What the files' ids start with. By default the folder's own name.
            progress: Called with how many files are done, and how many there are.
        """
        request = FolderRequest(path, name, include, exclude, encoding)
        return await add_folder(self._binding, self._chunker, request, progress)

    async def remove(self, ids: str | Iterable[str]) -> int:
        """Delete documents, and give how many of them there were."""
        given = [ids] if isinstance(ids, str) or not isinstance(ids, Iterable) else ids
        checked = list(dict.fromkeys(checked_name("A document's id", id) for id in given))

        def remove() -> int:
            self._binding.settings()
            count = len(self._store.entries(checked))
            self._store.remove(checked)
            return count

        return await asyncio.to_thread(remove)

    async def search(
        self,
        query: str,
        k: int = 10,
        *,
        where: Mapping[str, Any] | None = None,
        method: Method = "hybrid",
        per_document: int | None = None,
        rerank: Reranker | None = None,
    ) -> Hits:
        """The k best passages for any text. Inside a run, the search is recorded as a step.

        Args:
            where: A filter on metadata, such as `{"team": "ops", "year": {"$gte": 2024}}`.
            per_document: The most passages from one document.
            rerank: Scores the best candidates again, from the query and their texts.
        """
        found = await self._search(query, k, where, method, per_document, rerank)
        return Hits(found.hits, found.method, found.note)

    def as_tool(
        self,
        name: str = "search_documents",
        description: str = "Search the documents for passages that answer a question.",
        *,
        k: int = 5,
        where: Mapping[str, Any] | None = None,
        method: Method = "hybrid",
        per_document: int | None = None,
        rerank: Reranker | None = None,
    ) -> Tool:
        """A tool that shows passages under their citations, and records them as evidence.

        The model gives only the query, so it cannot get past `where`.
        """
        options = checked_options(k, where, method, per_document, rerank)
        return search_tool(self._searcher, name, description, options)

    async def documents(self) -> list[Entry]:
        """What the index holds, in order of id and without the texts."""
        await self.describe()
        return sorted(await asyncio.to_thread(self._store.entries), key=lambda entry: entry.id)

    async def describe(self) -> IndexInfo | None:
        """How the index was made, or None if nothing was ever added."""
        settings = await asyncio.to_thread(self._binding.settings)
        return None if settings is None else IndexInfo(settings.embedder, settings.dimensions)

    async def aclose(self) -> None:
        """Free the store's connections. An embedder that was given stays open."""
        await asyncio.to_thread(self.close)

    def add_sync(self, documents: Document | Iterable[Document]) -> IndexReport:
        """`add`, for sync code."""
        # A generator may need this thread, as a cursor does.
        listed = list(as_documents(documents))
        return block_on(lambda: self.add(listed))

    def add_folder_sync(self, path: str | os.PathLike[str], **options: Any) -> IndexReport:
        """`add_folder`, for sync code."""
        return block_on(lambda: self.add_folder(path, **options))

    def remove_sync(self, ids: str | Iterable[str]) -> int:
        """`remove`, for sync code."""
        return block_on(lambda: self.remove(ids))

    def search_sync(self, query: str, k: int = 10, **options: Any) -> Hits:
        """`search`, for sync code."""
        found = sync_view("search", lambda: self._search(query, k, **options))
        return Hits(found.hits, found.method, found.note)

    def documents_sync(self) -> list[Entry]:
        """`documents`, for sync code."""
        return block_on(self.documents)

    def describe_sync(self) -> IndexInfo | None:
        """`describe`, for sync code."""
        return block_on(self.describe)

    def close(self) -> None:
        """`aclose`, for sync code."""
        self._binding.forget()
        if self._owns_store:
            self._store.close()

    async def __aenter__(self) -> Self:
        return await asyncio.to_thread(self.__enter__)

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __enter__(self) -> Self:
        try:
            self._binding.settings()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _search(
        self,
        query: str,
        k: int,
        where: Mapping[str, Any] | None = None,
        method: Method = "hybrid",
        per_document: int | None = None,
        rerank: Reranker | None = None,
    ) -> Awaitable[Found]:
        options = checked_options(k, where, method, per_document, rerank)
        return recorded_search(self._searcher, checked_query(query), options)
