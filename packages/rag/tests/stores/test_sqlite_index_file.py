"""The SQLite store: the suite, and what can happen to its file."""

import contextlib
import shutil
import sqlite3
import stat

import pytest

from troth.core.errors import FormatTooNew, StoreDamaged, StoreError
from troth.rag import Document, Index
from troth.rag.stores import IndexStoreConformance, SQLiteIndexStore


class TestSQLite(IndexStoreConformance):
    @pytest.fixture(autouse=True)
    def _place(self, tmp_path):
        self.path = tmp_path / "new folder" / "a?b#c%20.db"

    def connect(self):
        return SQLiteIndexStore(self.path)

    def is_created(self):
        return self.path.parent.exists()


@pytest.fixture
def path(tmp_path):
    with Index(tmp_path / "docs.db", embedder=None) as index:
        index.add_sync([Document("a", "The cat sleeps."), Document("b", "The secret is 4711.")])
    return tmp_path / "docs.db"


def execute(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)


def search(path):
    with Index(path, embedder=None) as index:
        return [hit.document_id for hit in index.search_sync("cat")]


def test_a_closed_index_is_one_private_file(path):
    assert list(path.parent.iterdir()) == [path]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_removed_text_is_not_left_in_the_file(path):
    assert b"4711" in path.read_bytes()
    with Index(path, embedder=None) as index:
        index.remove_sync("b")
    assert b"4711" not in path.read_bytes()


def test_a_folder_that_cannot_be_written_is_searched_and_left_alone(path, monkeypatch):
    monkeypatch.setattr("os.access", lambda *_: False)  # No permission stops root.
    with Index(path, embedder=None) as index:
        assert index.search_sync("cat")[0].document_id == "a"
        assert list(path.parent.iterdir()) == [path]
        with pytest.raises(StoreError, match="that you may write there"):
            index.add_sync(Document("c", "tax"))


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("PRAGMA user_version = 2", FormatTooNew),
        ("UPDATE settings SET body = json_set(body, '$.format', 2)", FormatTooNew),
        ("UPDATE settings SET body = json_set(body, '$.analyzer', 2)", FormatTooNew),
        ("UPDATE settings SET body = '{'", StoreDamaged),
        ("UPDATE documents SET metadata = '['", StoreDamaged),
        ("UPDATE chunks SET terms = x'01'", StoreDamaged),
        ("UPDATE chunks SET place = 'x'", StoreDamaged),
        ("DELETE FROM chunks", StoreDamaged),
        ("DROP TABLE chunks", StoreDamaged),
        ("PRAGMA application_id = 0", StoreError),
    ],
)
def test_a_changed_file_is_refused_and_left_as_it_is(path, statement, error):
    execute(path, statement)
    before = path.read_bytes()
    with pytest.raises(StoreError) as raised:
        search(path)
    assert (type(raised.value), path.read_bytes()) == (error, before)


@pytest.mark.parametrize("spoil", [lambda data: data[:20_000], lambda data: b"My thesis. " * 99])
def test_what_is_no_whole_index_is_never_written_to(path, spoil):
    path.write_bytes(before := spoil(path.read_bytes()))
    with pytest.raises(StoreDamaged, match="Nothing was changed"):
        Index(path, embedder=None).add_sync(Document("c", "tax"))
    assert path.read_bytes() == before


def test_an_index_whose_file_was_replaced_says_so_and_loses_no_write(path):
    with Index(path, embedder=None) as stale:
        stale.add_sync(Document("c", "cat"))
        for file in list(path.parent.iterdir()):
            file.unlink()
        with Index(path, embedder=None) as new:
            new.add_sync(Document("d", "cat"))
            with pytest.raises(StoreError, match="replaced while it was open"):
                stale.add_sync(Document("e", "cat"))
            stale.close()
    assert search(path) == ["d"]


def test_a_file_that_is_swapped_in_and_the_one_moved_out_both_stay_whole(path):
    live, old = path.with_name("live.db"), path.with_name("old.db")
    with Index(live, embedder=None) as index:
        index.add_sync(Document("c", "cat"))
        live.rename(old)
        path.rename(live)
    assert (search(live), search(old)) == (["a"], ["c"])


def test_a_reader_of_the_old_file_leaves_the_new_ones_log_alone(path):
    old = path.with_name("old.db")
    with Index(path, embedder=None) as reader:
        reader.search_sync("cat")
        shutil.copy(path.rename(old), path)
        with Index(path, embedder=None) as writer:
            writer.add_sync(Document("c", "cat"))
            reader.close()
    assert (search(path), search(old)) == (["c", "a"], ["a"])


def test_an_empty_file_is_a_new_index_and_a_folder_is_none(path):
    path.write_bytes(b"")
    assert search(path) == []
    with pytest.raises(StoreError, match="An index is a file"):
        search(path.parent)
