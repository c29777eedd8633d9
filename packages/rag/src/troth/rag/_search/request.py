"""A search's arguments, checked."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, get_args

import msgspec

from troth.rag._errors import RagError
from troth.rag._filters import Filter, parse_filter
from troth.rag._metadata import storable
from troth.rag._search.hits import Method

Reranker = Callable[[str, list[str]], Iterable[float] | Awaitable[Iterable[float]]]
MAX_QUERY_CHARS = 4_000
_MOST_HITS = 100_000_000


class Options(msgspec.Struct, frozen=True):
    k: int
    where: Filter | None
    method: Method
    per_document: int | None
    rerank: Reranker | None


def checked_query(query: object) -> str:
    if not isinstance(query, str):
        raise RagError(f"A query is a string; got a {type(query).__name__}.")
    return storable(query.strip()[:MAX_QUERY_CHARS])


def checked_options(
    k: int,
    where: Mapping[str, Any] | None,
    method: Method,
    per_document: int | None,
    rerank: Reranker | None,
) -> Options:
    if type(k) is not int or k < 1:
        raise RagError(f"k={k!r:.40} must be a whole number, 1 or more.")
    if per_document is not None and (type(per_document) is not int or per_document < 1):
        raise RagError(f"per_document={per_document!r:.40} must be 1 or more, or None.")
    if method not in get_args(Method):
        raise RagError(f"method={method!r:.40} must be 'hybrid', 'keyword' or 'vector'.")
    if rerank is not None and (isinstance(rerank, type) or not callable(rerank)):
        raise RagError(
            f"rerank={rerank!r:.80} must be a `LocalReranker()`, or a function that takes the "
            "query and a list of texts and gives their scores."
        )
    return Options(min(k, _MOST_HITS), parse_filter(where), method, per_document, rerank)
