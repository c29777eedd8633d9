"""Keywords in many scripts, and a scripted embedder that reads only English."""

import unicodedata

import pytest

from troth.rag import Document, Index

TEXTS = {
    "english": "The runners were connecting their pipes.",
    "hanoi": "Hà Nội là thủ đô của Việt Nam.",
    "peace": unicodedata.normalize("NFD", "Hoà bình được lập lại ở Đà Nẵng."),
    "plain": "Pho bo la mon an noi tieng.",
    "friend": "Bạn tôi.",
    "sell": "Bán tôi.",
    "chinese": "北京是中国的首都。",
    "japanese": "東京タワーはとても高いです。",
    "red": "Xe màu đỏ.",
    "green": "Xe màu xanh.",
    "korean": "서울에서 학교를 다닙니다.",
    "thai": "กรุงเทพเป็นเมืองหลวง",
    "russian": "Кошки спят на подоконнике.",
    "german": "Die Straße ist gesperrt.",
    "cpp": "Written in C++.",
    "c": "Written in C.",
    "who": "The WHO met.",
    "mixed": "使用Python编程",
}


@pytest.fixture(scope="module")
def library():
    with Index(":memory:", embedder=None) as index:
        index.add_sync(Document(id=id, text=text) for id, text in TEXTS.items())
        yield index


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("connected pipe", "english"),
        ("thủ đô", "hanoi"),
        ("THU DO", "hanoi"),
        (unicodedata.normalize("NFD", "Hà Nội"), "hanoi"),
        ("hòa bình", "peace"),
        ("da nang", "peace"),
        ("phở bò", "plain"),
        ("xe mau do", "red"),
        ("bạn", "friend"),
        ("bán", "sell"),
        ("中国的首都在哪里", "chinese"),
        ("京都", "chinese"),
        ("タワー", "japanese"),
        ("ﾀﾜｰ", "japanese"),
        ("학교", "korean"),
        ("เมืองหลวง", "thai"),
        ("кошка", "russian"),
        ("STRASSE", "german"),
        ("c++", "cpp"),
        ("What is the WHO?", "who"),
        ("python", "mixed"),
    ],
)
def test_a_query_finds_its_text(library, query, best):
    first, *rest = library.search_sync(query)
    assert first.document_id == best
    assert all(hit.score < first.score for hit in rest)


def test_a_hit_keeps_the_documents_own_spelling(library):
    assert library.search_sync("Đà Nẵng")[0].text == TEXTS["peace"]


@pytest.mark.parametrize("english_only", [True, None])
@pytest.mark.parametrize(
    ("query", "method"),
    [
        ("Thủ đô của Việt Nam là gì?", "keyword"),
        ("thu do cua viet nam", "keyword"),
        ("中国的首都", "keyword"),
        ("What were the runners doing?", "hybrid"),
        ("pipes", "hybrid"),
    ],
)
def test_an_english_embedder_is_left_out_for_other_languages(
    index_of, new_embedder, english_only, query, method
):
    hits = index_of(new_embedder(english_only=english_only), **TEXTS).search_sync(query)
    assert (hits.method, "reads only English" in hits.note) == (method, method == "keyword")


@pytest.mark.parametrize(
    ("other", "query", "method"),
    [
        ("Das Baby ist müde und schläft nicht.", "How often should a baby feline eat?", "hybrid"),
        ("Das Baby ist müde und schläft nicht.", "baby feline", "hybrid"),
        ("Das Baby ist müde und schläft nicht.", "Baby schläft", "keyword"),
        ("Am Montag war es kalt und es regnete nicht.", "Was war am Montag in Berlin?", "keyword"),
        ("Las Vegas taxi fares.", "Vegas taxi", "hybrid"),
        ("name: Maria de la Cruz", "Cruz", "hybrid"),
    ],
)
def test_a_foreign_word_or_name_does_not_cost_english_its_vectors(
    index_of, new_embedder, other, query, method
):
    index = index_of(new_embedder(english_only=True), cat="cat", other=other)
    assert index.search_sync(query).method == method


def test_an_embedder_that_matches_translations_is_used_and_is_tried_once(index_of, new_embedder):
    class Translating(new_embedder):
        """It knows that the texts of its trial come in fours."""

        def vector(self, text):
            return super().vector(f"word{self.texts.index(text) // 4}")

    embedder = Translating(english_only=None)
    index = index_of(embedder, **{id: TEXTS[id] for id in ("hanoi", "chinese", "thai", "korean")})
    assert [index.search_sync(query).method for query in ("中国", "首都")] == ["hybrid"] * 2
    assert len(embedder.texts) == 4 + 20 + 2
