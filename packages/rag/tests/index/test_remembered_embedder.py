"""An index and the embedder that made it, which is scripted here."""

import sys

import pytest

from troth.rag import Document, Index, IndexInfo, RagError, WrongEmbedder

CAT = Document(id="a", text="The cat sleeps.")


@pytest.fixture
def made(path, embedder):
    with Index(path, embedder=embedder) as index:
        index.add_sync(CAT)
        assert index.describe_sync() == IndexInfo("scripted", 64)
    return path


def test_another_embedder_is_refused_before_it_is_paid(made, new_embedder):
    other = new_embedder("other")
    index = Index(made, embedder=other)
    for use in (index.__enter__, lambda: index.add_sync(CAT), lambda: index.search_sync("cat")):
        with pytest.raises(WrongEmbedder, match=r"made with scripted.*those of other"):
            use()
    assert other.texts == []


def test_ollamas_default_tag_names_the_same_embedder(made, new_embedder):
    with Index(made, embedder=new_embedder("scripted:latest")) as index:
        assert index.search_sync("feline")[0].document_id == "a"


def test_the_same_name_with_another_size_is_refused(made, new_embedder):
    with Index(made, embedder=new_embedder(dimensions=8)) as index:
        for use in (lambda: index.search_sync("cat"), lambda: index.add_sync(Document("b", "tax"))):
            with pytest.raises(WrongEmbedder, match=r"64 dimensions.*now gives 8"):
                use()


@pytest.mark.parametrize("choice", [None, "auto"])
def test_without_its_embedder_an_index_is_searched_by_keyword_and_says_so(made, choice, caplog):
    with Index(made, embedder=choice) as index:
        hits, _ = index.search_sync("cats"), index.search_sync("sleep")
        with pytest.raises(RagError, match="by vector is not possible"):
            index.search_sync("cat", method="vector")
        with pytest.raises(WrongEmbedder, match="new documents need its vectors"):
            index.add_sync(Document(id="b", text="tax"))
    assert (hits[0].document_id, hits.method) == ("a", "keyword")
    assert hits.note.startswith("Searched by keyword only: ")
    assert len(caplog.records) == (choice == "auto")


def test_a_keyword_index_refuses_an_embedder_and_loads_no_default(path, embedder):
    with Index(path, embedder=None) as index:
        index.add_sync(CAT)
    with pytest.raises(WrongEmbedder, match="made with no embedder"):
        Index(path, embedder=embedder).__enter__()
    with Index(path) as index:
        index.add_sync(Document(id="b", text="tax"))
        assert index.describe_sync() == IndexInfo(None, 0)


def test_without_the_extra_the_default_is_keywords(path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with Index(path) as index:
        index.add_sync(CAT)
        assert index.search_sync("cat").method == "keyword"


def test_of_two_that_create_an_index_the_second_is_refused(path, new_embedder):
    with Index(path, embedder=new_embedder("one")) as one, Index(path, embedder=None) as two:
        one.add_sync(CAT)
        with pytest.raises(WrongEmbedder):
            two.add_sync(Document(id="b", text="tax"))
        assert [entry.id for entry in one.documents_sync()] == ["a"]


def test_chunks_and_queries_fit_the_window(index_of, new_embedder):
    embedder = new_embedder(window=32, count_tokens=lambda text: len(text.split()))
    index = index_of(embedder, a="# Title\n\n" + "The cat sleeps here. " * 100)
    assert index.search_sync("cat " * 500)
    assert 20 < max(len(text.split()) for text in embedder.texts) <= 30
