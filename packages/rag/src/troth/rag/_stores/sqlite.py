"""The default store: one SQLite file, searched through a mirror in memory."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from troth.core import beta
from troth.rag._filters import Filter
from troth.rag._stores.encoding import as_json, read_entry, read_place
from troth.rag._stores.mirror import Mirror, Ranked
from troth.rag._stores.protocol import Entry, Match, StoredChunk, StoredDocument, Vector
from troth.rag._stores.segment import Row, pack_terms, unpack_terms
from troth.rag._stores.sqlite_file import POSITION_BITS, Connection

Db = sqlite3.Connection

_ENTRY = "id, digest, origin, source, title, metadata, chunks"
_IDS_PER_QUERY = 500


@beta
class SQLiteIndexStore:
    """An index in one file, which any number of processes may use. `":memory:"` has no file."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        file = None if path == ":memory:" else Path(os.path.abspath(os.path.expanduser(path)))
        self._writer = Connection(file)
        self._reader = self._writer if file is None else Connection(file)
        self._view: _View | None = None

    def settings(self) -> str | None:
        found = self._select("SELECT body FROM settings")
        return found[0][0] if found else None

    def claim(self, settings: str, dimensions: int) -> str:
        with self._writer.writing() as db:
            db.execute(
                "INSERT INTO settings SELECT ?, ? WHERE NOT EXISTS (SELECT 1 FROM settings)",
                (settings, dimensions),
            )
            return str(db.execute("SELECT body FROM settings").fetchone()[0])

    def entries(self, ids: Sequence[str] | None = None) -> list[Entry]:
        with self._reader.reading() as db:
            if db is None:
                return []
            if ids is None:
                return [read_entry(row) for row in db.execute(f"SELECT {_ENTRY} FROM documents")]
            return [read_entry(row) for row in _among(db, f"SELECT {_ENTRY} FROM documents", ids)]

    def chunks(self, document_id: str) -> list[StoredChunk]:
        with self._reader.reading() as db:
            if db is None or (ids := _chunk_ids(db, document_id)) is None:
                return []
            rows = db.execute(
                "SELECT text, context, place, terms, length, vector FROM chunks"
                " WHERE id >= ? AND id < ? ORDER BY id",
                ids,
            )
            return [
                StoredChunk(
                    text, context, read_place(place), unpack_terms(terms), length,
                    np.frombuffer(vector, "<f4") if vector else None,
                )
                for text, context, place, terms, length, vector in rows
            ]  # fmt: skip

    def write(self, documents: Sequence[StoredDocument]) -> None:
        if not documents:
            return
        with self._writer.writing() as db:
            has_notes = db.execute("SELECT 1 FROM notes LIMIT 1").fetchone()
            for document in documents:
                _delete(db, document.entry.id)
                _insert(db, document)
                if has_notes:
                    _drop_notes(db, document.entry.id, keep=document.notes)

    def remove(self, ids: Sequence[str]) -> None:
        if not ids or not self._select("SELECT 1"):
            return
        with self._writer.writing() as db:
            for id in ids:
                _delete(db, id)
                _drop_notes(db, id, keep=frozenset())

    def nearest(self, vector: Vector, k: int, where: Filter | None) -> list[Match]:
        return self._search(lambda mirror: mirror.nearest(vector, k, where))

    def matching(self, terms: Mapping[int, float], k: int, where: Filter | None) -> list[Match]:
        return self._search(lambda mirror: mirror.matching(terms, k, where))

    def notes(self, document_id: str) -> dict[str, str]:
        return dict(self._select("SELECT key, text FROM notes WHERE document = ?", document_id))

    def add_note(self, document_id: str, key: str, text: str) -> None:
        with self._writer.writing() as db:
            db.execute("REPLACE INTO notes VALUES (?, ?, ?)", (document_id, key, text))

    def close(self) -> None:
        self._reader.close()
        self._writer.close()
        self._view = None

    def _select(self, sql: str, *values: str) -> list[Any]:
        with self._reader.reading() as db:
            return [] if db is None else db.execute(sql, values).fetchall()

    def _search(self, rank: Callable[[Mirror], list[Ranked]]) -> list[Match]:
        with self._reader.reading() as db:
            if db is None:
                return []
            # It is put back only when whole, so a failed update leaves no half of one.
            view, self._view = self._view, None
            if view is None or view.db is not db:
                view = _View(db, self._reader.damaged)
            view.update()
            self._view = view
            return view.matches(rank(view.mirror))


class _View:
    """The mirror of what one connection sees."""

    def __init__(self, db: Db, damaged: Callable[[str], Exception]) -> None:
        self.db, self._damaged = db, damaged
        self.mirror = Mirror()
        self._numbers: dict[str, int] = {}
        self._highest = 0
        self._version: tuple[int, int] | None = None

    def update(self) -> None:
        db = self.db
        version = db.execute("PRAGMA data_version").fetchone()[0], db.total_changes
        if version == self._version:
            return
        rows = db.execute(
            f"SELECT number, {_ENTRY} FROM documents WHERE number > ?", (self._highest,)
        )
        new = {row[0]: read_entry(row[1:]) for row in rows}
        gone = {entry.id for entry in new.values() if entry.id in self._numbers}
        self._numbers.update((entry.id, number) for number, entry in new.items())
        if db.execute("SELECT count(*) FROM documents").fetchone()[0] != len(self._numbers):
            for id in self._numbers.keys() - {
                id for (id,) in db.execute("SELECT id FROM documents")
            }:
                del self._numbers[id]
                gone.add(id)
        self.mirror.remove(gone)
        if new:
            self.mirror.add(self._rows(new))
        self._highest, self._version = max(new, default=self._highest), version

    def matches(self, ranked: list[Ranked]) -> list[Match]:
        ids = [(self._numbers[one.entry.id] << POSITION_BITS) + one.position for one in ranked]
        rows = _among(self.db, "SELECT id, text, context, place FROM chunks", ids)
        texts = {id: (text, context, read_place(place)) for id, text, context, place in rows}
        if len(texts) != len(ids):
            raise self._damaged("some chunks are missing")
        return [
            Match(one.entry, one.position, *texts[id], one.score)
            for one, id in zip(ranked, ids, strict=True)
        ]

    def _rows(self, entries: dict[int, Entry]) -> Iterator[Row]:
        size = self.db.execute("SELECT 4 * max(dimensions) FROM settings").fetchone()[0]
        missing = sum(entry.chunks for entry in entries.values())
        for id, length, terms, vector in self.db.execute(
            "SELECT id, length, terms, vector FROM chunks WHERE id >= ? ORDER BY id",
            (min(entries) << POSITION_BITS,),
        ):
            number, position = divmod(id, 1 << POSITION_BITS)
            typed = type(length) is int and type(terms) is bytes and type(vector) is bytes
            if number not in entries or not typed or len(terms) % 8 or len(vector) != size:
                raise self._damaged("a chunk is not as it was written")
            missing -= 1
            yield Row(entries[number], position, length, terms, vector)
        if missing:
            raise self._damaged("some chunks are missing")


def _among(db: Db, select: str, ids: Sequence[str] | Sequence[int]) -> list[Any]:
    distinct, rows = list(dict.fromkeys(ids)), list[Any]()
    for start in range(0, len(distinct), _IDS_PER_QUERY):
        some = distinct[start : start + _IDS_PER_QUERY]
        rows += db.execute(f"{select} WHERE id IN ({','.join('?' * len(some))})", some)
    return rows


def _chunk_ids(db: Db, document_id: str) -> tuple[int, int] | None:
    row = db.execute("SELECT number FROM documents WHERE id = ?", (document_id,)).fetchone()
    return None if row is None else (row[0] << POSITION_BITS, (row[0] + 1) << POSITION_BITS)


def _delete(db: Db, document_id: str) -> None:
    if (ids := _chunk_ids(db, document_id)) is not None:
        db.execute("DELETE FROM chunks WHERE id >= ? AND id < ?", ids)
        db.execute("DELETE FROM documents WHERE id = ?", (document_id,))


def _insert(db: Db, document: StoredDocument) -> None:
    entry = document.entry
    metadata = as_json(dict(entry.metadata))
    number = db.execute(
        f"INSERT INTO documents ({_ENTRY}) VALUES (?, ?, ?, ?, ?, ?, ?)",
        (entry.id, entry.digest, entry.origin, entry.source, entry.title, metadata, entry.chunks),
    ).lastrowid
    assert number is not None
    rows = [
        (
            id,
            chunk.length,
            pack_terms(chunk.terms),
            b"" if chunk.vector is None else chunk.vector.astype("<f4", copy=False).tobytes(),
            as_json(chunk.place),
            chunk.context,
            chunk.text,
        )
        for id, chunk in enumerate(document.chunks, number << POSITION_BITS)
    ]
    db.executemany("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


def _drop_notes(db: Db, document_id: str, *, keep: frozenset[str]) -> None:
    keys = db.execute("SELECT key FROM notes WHERE document = ?", (document_id,)).fetchall()
    unwanted = [(document_id, key) for (key,) in keys if key not in keep]
    db.executemany("DELETE FROM notes WHERE document = ? AND key = ?", unwanted)
