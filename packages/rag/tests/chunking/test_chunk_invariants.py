"""What holds for every chunker and any text. The model and the embedder are scripted."""

import asyncio
import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from troth.core.testing import ScriptedModel
from troth.rag import ContextualChunker, MarkdownChunker, RecursiveChunker, SemanticChunker
from troth.rag._chunking.protocol import searched_text
from troth.rag._document import Document, Layout
from troth.rag._tokens import estimate_tokens

PIECES = [
    *["cat ", "tax", "A sentence here. ", ", ", "\n", "\r\n", "\n\n", "\r", " " * 300, "\ufeff"],
    *["\n# Cats\n", "\n## " + "long " * 30 + "\n", "\n```\n", "| a | b |\n", "{x}", "x" * 90],
    *["猫が好き。", "한국어", "e\u0301", "\u0301" * 70, "\U0001f1eb\U0001f1f7", "\f", "\u00a0"],
]
COUNTS = {
    "estimate": estimate_tokens,
    "words": lambda text: len(text.split()),
    "bytes": lambda text: len(text.encode()),
    "more than its parts": lambda text: estimate_tokens(text) + len(text) ** 2 // 400,
    "erratic": lambda text: len(text) // 4 + sum(map(ord, text)) % 4,
}
KINDS = {
    "recursive": RecursiveChunker,
    "markdown": MarkdownChunker,
    "semantic": SemanticChunker,
    "contextual": lambda **size: ContextualChunker(
        ScriptedModel(["It is about cats. " * 20]), chunker=MarkdownChunker(**size)
    ),
}


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    pages=st.lists(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), max_size=3),
    title=st.sampled_from(["", "Cats", "A very long title " * 20, "猫" * 99]),
    tokens=st.integers(8, 80),
    window=st.none() | st.integers(8, 80),
    count=st.sampled_from(list(COUNTS)),
)
def test_chunks_fit_cover_the_text_and_keep_to_a_page(
    bench_of, new_embedder, kind, pages, title, tokens, window, count
):
    text, starts = "".join(pages), [0, *itertools.accumulate(map(len, pages))][:-1]
    layout = Layout("page", tuple((start, n) for n, start in enumerate(starts, 1)))
    bench = bench_of(window, COUNTS[count], embedder=new_embedder())
    chunker = KINDS[kind](tokens=tokens, overlap=tokens // 4)
    chunks = asyncio.run(chunker.split(Document("a", text, title=title, layout=layout), bench))
    covered = set()
    for chunk in chunks:
        part = text[chunk.start : chunk.end]
        assert part == part.strip() != ""
        assert COUNTS[count](searched_text(chunk.context, part)) <= min(tokens, window or tokens)
        assert not any(chunk.start < start < chunk.end for start in starts)
        covered.update(range(chunk.start, chunk.end))
    assert covered >= {at for at, letter in enumerate(text) if not letter.isspace()}
    assert all(a.start < b.start and a.end < b.end for a, b in itertools.pairwise(chunks))
