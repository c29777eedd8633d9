"""`Index.search`, with a scripted embedder."""

import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from troth.rag import Document, Index, RagError


def ids(hits):
    return [hit.document_id for hit in hits]


@pytest.fixture
def pets(index_of, embedder):
    return index_of(embedder, cat="cat food", code="error E1234", tax="tax form")


def test_hybrid_finds_by_meaning_and_by_exact_word(pets):
    assert pets.search_sync("feline", method="keyword") == []
    hits = pets.search_sync("feline")
    assert (ids(hits)[0], hits.method, hits.note) == ("cat", "hybrid", "")
    assert ids(pets.search_sync("errors"))[0] == "code"
    assert set(ids(pets.search_sync("levy errors", 2))) == {"tax", "code"}


def test_k_may_be_above_the_size_and_scores_fall(pets):
    scores = [hit.score for hit in pets.search_sync("cat food form", 10**30)]
    assert (len(scores), scores) == (3, sorted(set(scores), reverse=True))


@pytest.mark.parametrize(
    "query",
    [
        '"',
        "cat AND (",
        "NEAR(a b)",
        "'; DROP TABLE chunks; --",
        "*",
        "\0",
        "\ud800",
        "🙂",
        "a " * 10**5,
    ],
    ids=lambda query: ascii(query[:12]),
)
def test_query_syntax_is_only_text(pets, query):
    assert len(pets.search_sync(query)) == 3
    assert ids(pets.search_sync(f"tax {query}", method="keyword")).count("tax") == 1


def test_a_blank_query_finds_nothing(pets):
    assert pets.search_sync(" \n") == []


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    st.text(st.characters(exclude_categories=())),
    st.text(st.characters(categories=["L"]), min_size=1),
)
def test_any_text_is_a_query_and_a_word_finds_itself(query, word):
    with Index(":memory:", embedder=None) as index:
        index.add_sync(Document(id="a", text=f"{query}\n\n{word}x otter"))
        assert set(ids(index.search_sync(query))) <= {"a"}
        assert set(ids(index.search_sync(f"{word}x"))) == {"a"}


@pytest.mark.parametrize("method", ["hybrid", "keyword", "vector"])
def test_a_filter_applies_before_the_best_are_taken(index, method):
    crowd = [Document(f"d{n}", "cat", {"team": "red"}) for n in range(120)]
    day = datetime.date(2024, 5, 1)
    index.add_sync([*crowd, Document("own", "cat and much else", {"team": "blue", "day": day})])
    for where in ({"team": "blue"}, {"day": {"$gte": day}}, {"document_id": {"$prefix": "o"}}):
        assert ids(index.search_sync("cat", 3, where=where, method=method)) == ["own"]
    assert index.search_sync("cat", where={"team": "green"}, method=method) == []


def test_per_document_looks_past_a_long_document(index_of, embedder):
    index = index_of(embedder, long="# H\n\ncat\n\n" * 150, short="cat among many other words")
    assert ids(index.search_sync("cat", 2)) == ["long", "long"]
    assert ids(index.search_sync("cat", 2, per_document=1)) == ["long", "short"]


def test_a_title_is_searched_with_each_chunk(index):
    index.add_sync([Document("a", "25 days.", title="Leave"), Document("b", "25 days.")])
    assert ids(index.search_sync("leave", method="keyword")) == ["a"]


def test_changing_a_hit_does_not_change_the_index(index):
    index.add_sync(Document("a", "cat", {"tags": ["x"]}))
    index.search_sync("cat")[0].metadata["tags"].append("y")
    assert index.search_sync("cat")[0].metadata == {"tags": ["x"]}


def tax_first(query, texts):
    return [float("tax" in text) for text in texts]


async def tax_first_async(query, texts):
    return tax_first(query, texts)


@pytest.mark.parametrize("rerank", [tax_first, tax_first_async])
def test_a_reranker_sees_more_than_k_and_decides(pets, rerank):
    [hit] = pets.search_sync("cat food", 1, rerank=rerank)
    assert (hit.document_id, hit.score) == ("tax", 1.0)


def test_an_english_reranker_leaves_other_languages_alone(index_of):
    def rerank(query, texts):
        return tax_first(query, texts)

    rerank.english_only = True
    hits = index_of(a="猫在睡觉", b="猫 tax").search_sync("猫在睡觉吗", rerank=rerank)
    assert ids(hits) == ["a", "b"]
    assert "Not reranked" in hits.note


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"query": None}, "A query is a string"),
        ({"k": 0}, "1 or more"),
        ({"method": "fuzzy"}, "'hybrid', 'keyword' or 'vector'"),
        ({"per_document": 0}, "1 or more"),
        ({"rerank": True}, "LocalReranker"),
        ({"rerank": lambda query, texts: [1]}, "one finite number for each"),
        ({"where": "team = 1"}, "A filter is a dict"),
        ({"where": {"n": {"$gtt": 1}}}, r"no operator '\$gtt'"),
        ({"where": {"n": {"$in": list(range(10_001))}}}, "more than 10,000"),
    ],
)
def test_bad_arguments_name_the_fix(pets, options, cause):
    with pytest.raises(RagError, match=cause):
        pets.search_sync(**{"query": "cat"} | options)


def test_a_filter_nested_too_deep_is_refused(pets):
    where = {"n": 1}
    for _ in range(10_000):
        where = {"$not": where}
    with pytest.raises(RagError, match="nested more than 10 deep"):
        pets.search_sync("cat", where=where)
