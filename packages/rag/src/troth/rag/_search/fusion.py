"""Joins the rankings by keyword and by vector into one."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from troth.rag._stores.protocol import Match


def fuse(by_keyword: Sequence[Match], by_vector: Sequence[Match], depth: int) -> list[Match]:
    """The mean of the two scores, each scaled from its list's last (0) to its first (1).

    Unlike a fusion of ranks, this keeps how far ahead a clear winner is. `depth` is how many
    each list was asked for: a shorter keyword list is complete, and the rest score 0.
    """
    # A write between the two searches must not show two versions of a document.
    versions = {match.entry.id: match.entry.digest for match in by_keyword}
    by_vector = [m for m in by_vector if versions.get(m.entry.id, m.entry.digest) == m.entry.digest]
    matches: dict[tuple[str, int], Match] = {}
    scores: dict[tuple[str, int], float] = {}
    for ranking, is_complete in ((by_keyword, len(by_keyword) < depth), (by_vector, False)):
        for match in ranking:
            lowest = 0.0 if is_complete else ranking[-1].score
            spread = ranking[0].score - lowest
            key = match.entry.id, match.position
            matches.setdefault(key, match)
            scaled = (match.score - lowest) / spread if spread > 0 else 1.0
            scores[key] = scores.get(key, 0.0) + scaled / 2
    # The sort is stable, so keywords decide a tie.
    order = sorted(scores, key=lambda key: -scores[key])
    return [replace(matches[key], score=scores[key]) for key in order]


def limit_per_document(matches: Iterable[Match], most: int | None) -> list[Match]:
    seen: Counter[str] = Counter()
    kept = []
    for match in matches:
        seen[match.entry.id] += 1
        if most is None or seen[match.entry.id] <= most:
            kept.append(match)
    return kept
