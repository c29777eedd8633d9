"""Seeded chunks, vectors and queries, kept in files so that no measured process holds them all."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

DIMENSIONS = 384
CHUNKS_PER_DOCUMENT = 10
K = 10
TEAMS = 10
_SEED = 8
_VOCABULARY = 100_000
_TOPICS = 100
# A paragraph of these 150 words is one chunk by default: too long to join, too short to cut.
_SENTENCE_WORDS = (9, 11, 12, 14, 15, 15, 16, 18, 19, 21)
_QUERY_WORDS = 9
_COMMON = """the of and to a in is that for it as was with be by on not he this are or his from at
which but have an had they you were their one all we can her has there been if more when will
would who so no time other new some only first two also may after most used""".split()  # noqa: SIM905
# As in real embeddings, a few directions hold most of the variance.
_SPECTRUM = np.arange(1, DIMENSIONS + 1, dtype=np.float32) ** -0.35


class Chunk(NamedTuple):
    number: int
    text: str
    vector: np.ndarray


class Query(NamedTuple):
    """`source` is the chunk that it was made from, and `team` that chunk's."""

    text: str
    vector: list[float]
    source: int
    team: str


def team_of(chunk: int) -> str:
    return f"team-{chunk // CHUNKS_PER_DOCUMENT % TEAMS}"


def write(folder: Path, chunks: int, queries: int) -> list[list[int]]:
    """Write a corpus, and give each query's exact K nearest chunks."""
    random = np.random.default_rng(_SEED)
    texts, vectors = list(_texts(random, chunks)), _vectors(random, chunks)
    sources = random.choice(chunks, queries, replace=False)
    asked = _unit(vectors[sources] + _directions(random, queries))
    made = [
        Query(_question(random, texts[source]), vector, source, team_of(source))
        for source, vector in zip(sources.tolist(), asked.tolist(), strict=True)
    ]
    (folder / "texts").write_text("".join(f"{text}\n" for text in texts))
    (folder / "queries").write_text(json.dumps(made))
    vectors.tofile(folder / "vectors")
    cosines = asked.astype(np.float64) @ vectors.astype(np.float64).T
    return [np.argpartition(row, -K)[-K:].tolist() for row in cosines]


def batches(folder: Path, size: int) -> Iterator[list[Chunk]]:
    with (folder / "texts").open() as texts, (folder / "vectors").open("rb") as vectors:
        numbered = enumerate(texts)
        while lines := list(itertools.islice(numbered, size)):
            rows = np.frombuffer(vectors.read(4 * DIMENSIONS * len(lines)), np.float32)
            pairs = zip(lines, rows.reshape(-1, DIMENSIONS), strict=True)
            yield [Chunk(number, line.rstrip(), row) for (number, line), row in pairs]


def queries(folder: Path) -> list[Query]:
    return [Query(*fields) for fields in json.loads((folder / "queries").read_text())]


def _vocabulary(random: np.random.Generator) -> np.ndarray:
    """English's commonest words, and then invented ones of 3 to 8 letters, the shortest first."""
    consonants = random.choice(list("bcdfghklmnprstvw"), (2 * _VOCABULARY, 4))
    letters = np.repeat(consonants, 2, axis=1)
    letters[:, 1::2] = random.choice(list("aeiou"), consonants.shape)
    lengths = 3 + np.log10(np.arange(1, len(letters) + 1)).astype(int)
    invented = (word[:n] for word, n in zip(letters.view("U8").ravel(), lengths, strict=True))
    return np.array(list(dict.fromkeys([*_COMMON, *invented]))[:_VOCABULARY], object)


def _texts(random: np.random.Generator, count: int) -> Iterator[str]:
    words = _vocabulary(random)
    zipf = np.cumsum(1 / np.arange(1, len(words) + 1))
    for _ in range(count):
        ends = random.permutation(_SENTENCE_WORDS).cumsum().tolist()
        drawn = words[zipf.searchsorted(random.random(ends[-1]) * zipf[-1])].tolist()
        spans = itertools.pairwise([0, *ends])
        yield " ".join(f"{' '.join(drawn[start:end]).capitalize()}." for start, end in spans)


def _question(random: np.random.Generator, text: str) -> str:
    words = text.lower().replace(".", "").split()
    return f"What {' '.join(random.choice(words, _QUERY_WORDS, replace=False))}?"


def _vectors(random: np.random.Generator, count: int) -> np.ndarray:
    """Chunks lie around their document, and documents around their topic."""
    documents = count // CHUNKS_PER_DOCUMENT
    topics = _directions(random, _TOPICS)[random.integers(_TOPICS, size=documents)]
    centres = np.repeat(topics + _directions(random, documents), CHUNKS_PER_DOCUMENT, axis=0)
    return _unit(centres + _directions(random, count))


def _directions(random: np.random.Generator, count: int) -> np.ndarray:
    return _unit(random.standard_normal((count, DIMENSIONS), np.float32) * _SPECTRUM)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
