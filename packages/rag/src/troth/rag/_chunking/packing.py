"""Groups the small pieces of a text into chunks of even size."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from troth.rag._chunking.boundaries import Boundary

# In chunks. Further apart packs better, and nearer keeps an edit more local.
_ANCHOR_DISTANCE = 2


class Piece(NamedTuple):
    """A stretch that fits a chunk by itself.

    Attributes:
        before: The kind of boundary at its start.
        harm: Of cutting there, where 1 is as bad as one more chunk.
        rank: A hash of its first words.
    """

    start: int
    end: int
    tokens: int
    before: Boundary
    harm: float
    rank: int


def packed(pieces: Sequence[Piece], room: int, overlap: int) -> Iterator[Sequence[Piece]]:
    """Runs of pieces with at most `room` tokens, less `overlap` if they start in a paragraph."""
    for first, last in itertools.pairwise([0, *_anchors(pieces, room), len(pieces)]):
        yield from _balanced(pieces[first:last], room, overlap)


def _anchors(pieces: Sequence[Piece], room: int) -> list[int]:
    """Cuts that depend only on the text near them, so that an edit moves no cut beyond one.

    A boundary is an anchor if it is better than every other within reach, by harm and then hash.
    """
    at = [0, *itertools.accumulate(piece.tokens for piece in pieces)]
    reach = _ANCHOR_DISTANCE * room
    keys = [(piece.harm, piece.rank) for piece in pieces]
    beaten = [not room <= offset <= at[-1] - room for offset in at[:-1]]
    for order in (range(1, len(pieces)), range(len(pieces) - 1, 0, -1)):
        rivals: list[int] = []
        for index in order:
            while rivals and keys[rivals[-1]] > keys[index]:
                rivals.pop()
            if rivals and abs(at[index] - at[rivals[-1]]) <= reach:
                beaten[index] = True
            rivals.append(index)
    return [index for index in range(1, len(pieces)) if not beaten[index]]


def _balanced(pieces: Sequence[Piece], room: int, overlap: int) -> list[Sequence[Piece]]:
    """The cheapest grouping. Squaring the unused room is what evens the sizes."""
    waste = [1 + 2 * (1 - used / room) ** 2 for used in range(room + 1)]
    sizes = [min(piece.tokens, room) for piece in pieces]
    costs = [0.0] + [math.inf] * len(pieces)
    starts = [0] * (len(pieces) + 1)
    for first, piece in enumerate(pieces):
        base = costs[first] + piece.harm
        used = min(overlap, room - sizes[first]) if piece.before else 0
        for last in range(first + 1, len(pieces) + 1):
            if (used := used + sizes[last - 1]) > room:
                break
            if (cost := base + waste[used]) < costs[last]:
                costs[last], starts[last] = cost, first
    groups, last = [], len(pieces)
    while last:
        groups.append(pieces[starts[last] : last])
        last = starts[last]
    return groups[::-1]
