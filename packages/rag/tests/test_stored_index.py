"""An index in each released format still opens, whole. The embedder is scripted.

`stored/` holds SQLite's dumps. Add one for a new format, and never change an old one.
"""

import contextlib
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


@pytest.mark.parametrize(
    "dump", sorted(Path(__file__).parent.glob("stored/*.sql")), ids=lambda p: p.name
)
def test_a_stored_index_is_searched_and_needs_no_new_work(dump, tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "old.db")) as db:
        db.executescript(dump.read_text("utf-8"))
    with Index(tmp_path / "old.db", embedder=Letters()) as index:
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
