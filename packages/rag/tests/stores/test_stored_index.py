"""An index in each released format still opens, whole. The embedder is scripted.

`stored/` holds a dump from each store. Add one for a new format, and never change an old one.
"""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest

from troth.core.models import Embedder, Embeddings
from troth.rag import Document, Index, Layout, Place

PAGES = Layout("page", marks=((0, 1), (13, 2)), headings=((13, 1, "Cities"),))
DOCUMENTS = [
    Document("a", "Runners ran.\nHà Nội, 北京, кошки.", {"year": 2024}, "a.pdf", "Notes", PAGES),
    Document("b", "Written in C++.", {"tags": ["x", True, 1.5]}),
]


class Letters(Embedder):
    name, english_only = "letters", False

    async def compute(self, texts, purpose):
        return Embeddings([[text.count("n"), text.count("+")] for text in texts])


def dumps(pattern):
    found = sorted(Path(__file__).parent.parent.glob(f"stored/{pattern}"))
    return pytest.mark.parametrize("dump", found, ids=lambda path: path.name)


@dumps("index-*.sql")
def test_in_sqlite(dump, tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "old.db")) as db:
        db.executescript(dump.read_text("utf-8"))
    assert_is_searched_and_needs_no_new_work(tmp_path / "old.db")


@dumps("pgvector-*.sql")
def test_in_postgres(dump, in_postgres, admin, name):
    with Index(f"{in_postgres}_first", embedder=Letters()) as first:
        first.add_sync(DOCUMENTS)  # Installs the extension, taking turns with other tests.
    admin.execute(dump.read_text("utf-8").replace("troth_sample_", f"troth_{name}_"))
    assert_is_searched_and_needs_no_new_work(in_postgres)


@dumps("chroma-*.json")
def test_in_chroma(dump, on_chroma_server, chroma_client, name):
    for title, kept in json.loads(dump.read_text("utf-8")).items():
        chroma_client.create_collection(
            title.replace("sample", name),
            metadata=kept["metadata"],
            configuration={"hnsw": {"space": kept["space"]}},
            embedding_function=None,
        ).add(**kept["rows"])
    assert_is_searched_and_needs_no_new_work(on_chroma_server)


def assert_is_searched_and_needs_no_new_work(location):
    with Index(location, embedder=Letters()) as index:
        for query in ("ha noi", "北京", "кошка"):
            [hit] = index.search_sync(query, method="keyword", where={"year": 2024})
            assert (hit.source, hit.title) == ("a.pdf", "Notes")
            assert (hit.text, hit.place) == (
                "Hà Nội, 北京, кошки.",
                Place("page", 2, 2, ("Cities",)),
            )
        assert index.search_sync("runner", method="keyword")[0].text == "Runners ran."
        assert index.search_sync("+", method="vector")[0].metadata == {"tags": ["x", True, 1.5]}
        assert index.add_sync(DOCUMENTS).unchanged == ("a", "b")
