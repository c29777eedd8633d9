"""Orders matches by a second, slower judge."""

import asyncio
import inspect
import math
from collections.abc import Sequence

from msgspec.structs import replace

from troth.rag._chunking.protocol import searched_text
from troth.rag._errors import RagError
from troth.rag._search.request import Reranker
from troth.rag._stores.protocol import Match

CANDIDATES = 30


async def reranked(rerank: Reranker, query: str, matches: Sequence[Match]) -> list[Match]:
    if not matches:
        return []
    texts = [searched_text(match.context, match.text) for match in matches]
    # Only its result tells an async callable from one that blocks.
    found = await asyncio.to_thread(rerank, query, texts)
    given = await found if inspect.isawaitable(found) else found
    try:
        scores = [float(score) for score in given]
    except (TypeError, ValueError):
        scores = []
    if len(scores) != len(matches) or not all(map(math.isfinite, scores)):
        raise RagError(
            f"The reranker gave {given!r:.80} for {len(texts)} texts. It must give one finite "
            "number for each, in their order."
        )
    scored = [replace(match, score=score) for match, score in zip(matches, scores, strict=True)]
    return sorted(scored, key=lambda match: -match.score)
