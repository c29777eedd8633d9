"""Runs a search: by keyword, by vector or both, as the index and the query's language allow."""

import asyncio
import logging
from collections.abc import Sequence

import msgspec

from troth.core import step
from troth.core.evidence import Retrieved, attach
from troth.core.models import Embedder
from troth.rag._binding import Binding, check_dimensions
from troth.rag._chunking.context import longest_start
from troth.rag._errors import RagError
from troth.rag._search.fusion import fuse, limit_per_document
from troth.rag._search.hits import Hit, Method, hit_of, passage_of
from troth.rag._search.language import is_foreign, language_of
from troth.rag._search.probe import reads_other_languages
from troth.rag._search.request import Options
from troth.rag._search.reranking import CANDIDATES, reranked
from troth.rag._search.terms import query_terms
from troth.rag._settings import Settings
from troth.rag._stores.protocol import Match, Vector
from troth.rag._tokens import Window
from troth.rag._vectors import unit_vectors

_DEPTH = 100  # Of each ranking, before they are joined.
_DEEPEST = 10_000  # For `per_document`, when a few long documents fill the first ranks.
_SAMPLED_HITS = 3


class Found(msgspec.Struct, frozen=True):
    hits: list[Hit]
    method: Method
    note: str = ""


class _Plan(msgspec.Struct, frozen=True):
    """No terms, or no vector, leaves that ranking out."""

    terms: dict[int, float] | None
    vector: Vector | None
    note: str = ""

    @property
    def method(self) -> Method:
        return "keyword" if self.vector is None else "vector" if self.terms is None else "hybrid"


class Searcher:
    def __init__(self, binding: Binding) -> None:
        self._binding = binding
        self._english_only: bool | None = None
        self._has_warned = False

    async def retrieve(self, query: str, options: Options) -> Found:
        """Search, and tell the run, if there is one, which passages it was given."""
        found = await self._find(query, options)
        sources = tuple(dict.fromkeys(hit.source for hit in found.hits))
        attach(Retrieved(query, sources, tuple(map(passage_of, found.hits))))
        return found

    async def _find(self, query: str, options: Options) -> Found:
        if (settings := await asyncio.to_thread(self._binding.settings)) is None:
            return Found([], options.method, "Nothing has been indexed here.")
        if not query:
            return Found([], options.method)
        wanted = max(options.k, CANDIDATES) if options.rerank else options.k
        depth = max(wanted, _DEPTH)
        terms = None if options.method == "vector" else query_terms(query)
        by_keyword = await self._matching(terms, depth, options)
        plan = await self._plan(query, options, terms, by_keyword, settings)
        while True:
            by_vector = await self._nearest(plan.vector, depth, options)
            is_hybrid = plan.method == "hybrid"
            matches = fuse(by_keyword, by_vector, depth) if is_hybrid else by_keyword or by_vector
            kept = limit_per_document(matches, options.per_document)
            is_all = max(len(by_keyword), len(by_vector)) < depth
            if len(kept) >= options.k or is_all or depth >= max(_DEEPEST, wanted):
                break
            depth *= 4
            by_keyword = await self._matching(terms, depth, options)
        note = plan.note
        if (rerank := options.rerank) is not None:
            if getattr(rerank, "english_only", False) and _is_foreign(query, matches):
                note = f"{note} Not reranked: the reranker reads only English.".strip()
            else:
                # A document's best passage for the reranker may not be its first so far.
                candidates = {id(match): match for match in matches[:wanted] + kept[: options.k]}
                matches = await reranked(rerank, query, list(candidates.values()))
                kept = limit_per_document(matches, options.per_document)
        return Found([hit_of(match) for match in kept[: options.k]], plan.method, note)

    async def _plan(
        self,
        query: str,
        options: Options,
        terms: dict[int, float] | None,
        by_keyword: Sequence[Match],
        settings: Settings,
    ) -> _Plan:
        if (method := options.method) == "keyword":
            return _Plan(terms, None)
        if isinstance(embedder := await asyncio.to_thread(self._binding.for_queries), str):
            if method == "vector":
                raise RagError(f"A search by vector is not possible: {embedder}. Use 'keyword'.")
            note = f"Searched by keyword only: {embedder}."
            if self._binding.is_automatic and not self._has_warned:
                self._has_warned = True
                logging.getLogger("troth.rag").warning(
                    "%s Give embedder=None to accept that.", note
                )
            return _Plan(terms, None, note)
        keywords = _Plan(
            terms, None, f"Searched by keyword only: {embedder.name} reads only English."
        )
        would_spoil = method == "hybrid" and await self._would_spoil(embedder, query, by_keyword)
        if would_spoil and language_of(query) == "other":
            return keywords
        found = await embedder.embed([_within(Window.of(embedder), query)], purpose="query")
        vector = unit_vectors(embedder, found, 1)[0]
        check_dimensions(settings, len(vector))
        if would_spoil:  # A few English words may have matched a foreign text by chance.
            nearest = await self._nearest(vector, 1, options)
            if all(language_of(match.text) == "other" for match in nearest):
                return keywords
        return _Plan(terms, vector)

    async def _would_spoil(self, embedder: Embedder, query: str, hits: Sequence[Match]) -> bool:
        known = self._english_only if embedder.english_only is None else embedder.english_only
        if known is False or not _is_foreign(query, hits):
            return False
        if known is None:
            known = self._english_only = not await reads_other_languages(embedder)
        return known

    async def _matching(
        self, terms: dict[int, float] | None, depth: int, options: Options
    ) -> list[Match]:
        if not terms:
            return []
        return await asyncio.to_thread(self._binding.store.matching, terms, depth, options.where)

    async def _nearest(self, vector: Vector | None, depth: int, options: Options) -> list[Match]:
        if vector is None:
            return []
        return await asyncio.to_thread(self._binding.store.nearest, vector, depth, options.where)


def _identity(searcher: Searcher, query: str, options: Options) -> dict[str, object]:
    where = None if options.where is None else repr(options.where)
    rest = {"where": where, "per_document": options.per_document, "rerank": bool(options.rerank)}
    given = {name: value for name, value in rest.items() if value}
    return {"query": query, "k": options.k, "method": options.method, **given}


@step(name="search", idempotent=True, key=_identity)
async def recorded_search(searcher: Searcher, query: str, options: Options) -> Found:
    """A resumed run gets the hits that it had, even if the index has changed."""
    return await searcher.retrieve(query, options)


def _is_foreign(query: str, matches: Sequence[Match]) -> bool:
    return is_foreign(query, [match.text for match in matches[:_SAMPLED_HITS]])


def _within(window: Window, query: str) -> str:
    most = window.tokens or len(query)
    return longest_start(query, lambda start: window.count(start) <= most) or query[0]
