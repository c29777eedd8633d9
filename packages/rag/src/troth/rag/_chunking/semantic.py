"""Chunks that end where the subject changes."""

import asyncio
import bisect
import itertools
import json
from collections.abc import Iterator, Sequence

import numpy as np

from troth.core import beta
from troth.core.models import Embedder
from troth.rag._chunking.boundaries import Boundaries, Boundary, Span
from troth.rag._chunking.context import MAX_CHARS_PER_TOKEN, longest_start
from troth.rag._chunking.cutter import Size
from troth.rag._chunking.protocol import Chunk, Workbench
from troth.rag._chunking.sections import Section, sections_of
from troth.rag._chunking.sized import SizedChunker, cut_sections, off_loop, whole_chunk
from troth.rag._document import Document
from troth.rag._errors import RagError
from troth.rag._hashing import short_hash
from troth.rag._tokens import DEFAULT_CHUNK_TOKENS, Window
from troth.rag._vectors import unit_vectors

_BATCH = 64
_SHORTEST_SENTENCE = 12  # "1." and "Yes." have no subject of their own.
_LONGEST_SENTENCE_TOKENS = 128
_ROUNDING = 1e-6


@beta
class SemanticChunker(SizedChunker):
    """Cuts a section that is too long where neighbouring sentences' vectors differ most.

    Args:
        embedder: Embeds the sentences. By default the index's own.
        percentile: It cuts at the distances that reach this percentile of their section's.
        tokens: The most in a chunk. A longer group of sentences is cut by size.
        overlap: The most that a chunk repeats, where a paragraph was cut by size.
    """

    _name = "semantic"

    def __init__(
        self,
        *,
        embedder: Embedder | None = None,
        percentile: float = 90,
        tokens: int = DEFAULT_CHUNK_TOKENS,
        overlap: int = 32,
    ) -> None:
        super().__init__(tokens=tokens, overlap=overlap)
        if not isinstance(embedder, Embedder | None):
            raise RagError(
                f"embedder={embedder!r:.80} must be an Embedder. Leave it out to use the index's."
            )
        if type(percentile) not in (int, float) or not 1 <= percentile <= 100:
            raise RagError(f"percentile={percentile!r:.40} must be from 1 to 100, such as 90.")
        self.embedder, self.percentile = embedder, percentile

    @property
    def fingerprint(self) -> str:
        own = f" embedder={self.embedder.name}" if self.embedder else ""
        return f"{super().fingerprint} percentile={self.percentile:g}{own}"

    async def split(self, document: Document, bench: Workbench | None = None) -> Sequence[Chunk]:
        bench = bench or Workbench()
        if (embedder := self.embedder or bench.embedder) is None:
            raise RagError(
                "SemanticChunker compares sentences' vectors, and has no embedder. Give one to "
                "the index, or to the chunker as `embedder=`."
            )
        size, groups = self._size(bench.window), []
        for section, spans in await off_loop(document, lambda: list(_sentences(document, size))):
            if len(spans) < 3:
                groups.append(section)
                continue
            distances = await _distances(document.text, spans, embedder, bench)
            cuts = _cuts(spans, distances, self.percentile, size.tokens // 2)
            groups += [
                Section(spans[first][0], spans[last - 1][1], section.headings)
                for first, last in itertools.pairwise(cuts)
            ]
        return await off_loop(document, lambda: cut_sections(document, groups, size))


def _sentences(document: Document, size: Size) -> Iterator[tuple[Section, list[Span]]]:
    """Each section with its sentences, or with none if it fits. Code and tables count as one."""
    text, boundaries = document.text, Boundaries(document.text)
    for section in sections_of(document, document.layout.headings):
        spans: list[Span] = []
        if whole_chunk(document, section, size) is None:
            for block in boundaries.pieces(section.start, section.end, Boundary.PARAGRAPH):
                written = text[block[0] : block[1]]
                if written.startswith("|") or any(s in written for s in ("```", "~~~", "\n|")):
                    spans.append(block)
                else:
                    spans += boundaries.pieces(*block, Boundary.SENTENCE, _SHORTEST_SENTENCE)
        yield section, spans


async def _distances(
    text: str, spans: Sequence[Span], embedder: Embedder, bench: Workbench
) -> list[float]:
    """The cosine distance from each sentence to the next. Each batch's are kept as they come."""
    window = Window.of(embedder)
    most = min(window.tokens or _LONGEST_SENTENCE_TOKENS, _LONGEST_SENTENCE_TOKENS)

    def readable(start: int, end: int) -> str:
        sentence = text[start : min(end, start + most * MAX_CHARS_PER_TOKEN)]
        return longest_start(sentence, lambda part: window.count(part) <= most) or sentence[0]

    distances: list[float] = []
    for at in range(0, len(spans) - 1, _BATCH - 1):  # A batch starts with the last one's end.
        texts = [readable(*span) for span in spans[at : at + _BATCH]]
        known_by = [embedder.name, getattr(embedder, "fingerprint", None), texts]
        key = "distances:" + short_hash(json.dumps(known_by).encode())
        if (kept := await bench.recall(key)) is None:
            kept = json.dumps(await _measured(texts, embedder, bench))
            await bench.remember(key, kept)
        distances += json.loads(kept)
        await asyncio.sleep(0)  # An embedder in this process may never give way.
    return distances


async def _measured(texts: Sequence[str], embedder: Embedder, bench: Workbench) -> list[float]:
    found = await embedder.priced_vectors(texts, "document")
    bench.spend(found.usage)
    vectors = unit_vectors(embedder, found, len(texts)).astype(float)
    distances: list[float] = (1 - (vectors[1:] * vectors[:-1]).sum(axis=1)).tolist()
    return distances


def _cuts(
    spans: Sequence[Span], distances: Sequence[float], percentile: float, least_chars: int
) -> list[int]:
    """The sentences that start a group, and then their count. No cut leaves a tiny group."""
    threshold = max(float(np.percentile(distances, percentile)), min(distances) + 2 * _ROUNDING)
    gaps = [gap for gap, distance in enumerate(distances) if distance >= threshold - _ROUNDING]
    cuts = [0, len(spans)]
    for gap in sorted(gaps, key=lambda gap: -distances[gap]):
        index = bisect.bisect(cuts, gap + 1)
        before = spans[gap][1] - spans[cuts[index - 1]][0]
        after = spans[cuts[index] - 1][1] - spans[gap + 1][0]
        if min(before, after) >= least_chars:
            cuts.insert(index, gap + 1)
    return cuts
