"""The embedder is scripted: it knows cats from taxes."""

import pytest

from troth.rag import SemanticChunker
from troth.rag._document import Document
from troth.rag._errors import RagError
from troth.rag._tokens import estimate_tokens

CATS, TAXES = "The cat sat down again. ", "The tax is due today. "


@pytest.mark.parametrize("cats", [3, 64])
async def test_it_cuts_where_the_subject_changes(bench_of, new_embedder, cats):
    groups = [CATS * cats, TAXES * 20, CATS * 5]
    text, bench = "".join(groups), bench_of(embedder=new_embedder())
    chunks = await SemanticChunker(tokens=128, overlap=0).split(Document("a", text), bench)
    parts = [text[chunk.start : chunk.end] for chunk in chunks]
    assert parts[-2:] == [group.strip() for group in groups[1:]]
    assert {(usage.requests, usage.cost) for usage in bench.spent} == {(1, 5e-6)}


async def test_one_stray_sentence_makes_no_chunk_of_its_own(new_embedder):
    text = CATS * 15 + TAXES + CATS * 15
    chunks = await SemanticChunker(embedder=new_embedder(), tokens=128).split(Document("a", text))
    assert [chunk.end - chunk.start > 300 for chunk in chunks] == [True, True]


async def test_only_what_must_be_cut_is_embedded_and_within_the_window(bench_of, new_embedder):
    own, lent = new_embedder(), new_embedder()
    own.window = 22
    chunker, bench = SemanticChunker(embedder=own), bench_of(embedder=lent)
    assert len(await chunker.split(Document("a", CATS * 9 + TAXES * 9), bench)) == 1
    assert own.texts == []
    await chunker.split(Document("a", ("cat " * 99 + "sat. ") * 4), bench)
    assert (list(map(estimate_tokens, own.texts)), lent.texts) == ([20] * 4, [])


async def test_it_needs_an_embedder():
    with pytest.raises(RagError, match="has no embedder"):
        await SemanticChunker().split(Document("a", CATS))


@pytest.mark.parametrize("options", [{"percentile": 0.9}, {"percentile": "9"}, {"embedder": "a"}])
def test_bad_settings_are_refused(options):
    with pytest.raises(RagError, match=f"{next(iter(options))}=.* must be"):
        SemanticChunker(**options)
