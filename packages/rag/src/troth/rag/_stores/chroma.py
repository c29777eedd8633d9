"""An index in Chroma, embedded or on a server."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import msgspec

from troth.core import beta
from troth.core.errors import StoreError
from troth.rag._filters import Filter
from troth.rag._stores.chroma_client import Client, damaged
from troth.rag._stores.chroma_collection import Collection, Record
from troth.rag._stores.chroma_ledger import BUCKETS, Ledger, key_of
from troth.rag._stores.chroma_search import View
from troth.rag._stores.encoding import as_json
from troth.rag._stores.naming import checked_index_name, split_name
from troth.rag._stores.protocol import Entry, Match, StoredChunk, StoredDocument, Vector
from troth.rag._stores.segment import unpack_terms

_CLAIM = "claim"
_read_claim = msgspec.json.Decoder(tuple[str, int]).decode
_read_note = msgspec.json.Decoder(tuple[str, str]).decode


@beta
class ChromaIndexStore:
    """An index in the collections `troth-NAME-records` and `troth-NAME-chunks`.

    Args:
        location_or_client: `chroma:FOLDER`, `chroma+http://HOST:PORT` or `chroma+https://HOST`,
            any of which may end in `#NAME`. Or a chromadb client, which stays yours to close.
        name: Tells this index from others in the database. It is "default" by default.
    """

    def __init__(self, location_or_client: Any, *, name: str | None = None) -> None:
        if isinstance(location_or_client, os.PathLike):
            location_or_client = f"chroma:{os.fsdecode(location_or_client)}{os.sep}"
        if isinstance(location_or_client, str):
            location_or_client, name = split_name(location_or_client, name)
        self._name = checked_index_name(name)
        self._client = Client(location_or_client)
        self._searching = threading.Lock()
        self._view: View | None = None

    def __repr__(self) -> str:
        return f"ChromaIndexStore({self._client.address!r}, name={self._name!r})"

    def settings(self) -> str | None:
        with self._client.using() as client:
            return None if (claim := _claim(self._find(client, "records"))) is None else claim[0]

    def claim(self, settings: str, dimensions: int) -> str:
        with self._client.using(create=True) as client:
            records = self._create(client, "records")
            if (claim := _claim(records)) is None:
                self._create(client, "chunks")
                records.add([Record(_CLAIM, {"claim": as_json((settings, dimensions))})])
                claim = _claim(records)
            assert claim is not None
            return claim[0]

    def entries(self, ids: Sequence[str] | None = None) -> list[Entry]:
        with self._ledger() as (ledger, _):
            if ledger is None:
                return []
            commits = (
                ledger.latest_in(BUCKETS) if ids is None else ledger.latest(_keys(ids)).values()
            )
            return [commit.entry for commit in commits if commit.entry is not None]

    def chunks(self, document_id: str) -> list[StoredChunk]:
        with self._ledger() as (ledger, dimensions):
            if ledger is None or not (commits := [*ledger.latest(_keys([document_id])).values()]):
                return []
            while True:
                [(commit, bodies)] = ledger.whole(commits)
                ids = commit.chunk_ids()
                vectors = dict(ledger.chunks.vectors(ids)) if dimensions else dict.fromkeys(ids)
                if len(vectors) == len(ids):
                    break
                commits = [ledger.successor(commit)]
        return [
            StoredChunk(
                one.text, one.context, one.place, unpack_terms(one.terms), one.length, vectors[id]
            )
            for id, one in zip(ids, bodies, strict=True)
        ]

    def write(self, documents: Sequence[StoredDocument]) -> None:
        if not documents:
            return
        with self._ledger() as (ledger, _):
            if ledger is None:
                raise StoreError(f"{self!r} does not exist. Call `claim` before `write`.")
            ledger.write(documents)
            kept = {_note_id(one.entry.id, key) for one in documents for key in one.notes}
            notes = ledger.records.ids_having("note_of", _keys([one.entry.id for one in documents]))
            ledger.records.delete([id for id in notes if id not in kept])

    def remove(self, ids: Sequence[str]) -> None:
        keys = _keys(ids)
        with self._client.using() as client:
            if (records := self._find(client, "records")) is not None:
                if (chunks := self._find(client, "chunks")) is not None:
                    Ledger(records, chunks, self._client.address).remove(keys)
                records.delete(list(records.ids_having("note_of", keys)))

    def nearest(self, vector: Vector, k: int, where: Filter | None) -> list[Match]:
        return self._search(lambda view: view.nearest(vector, k, where), needs_vectors=True)

    def matching(self, terms: Mapping[int, float], k: int, where: Filter | None) -> list[Match]:
        return self._search(lambda view: view.matching(terms, k, where), needs_vectors=False)

    def notes(self, document_id: str) -> dict[str, str]:
        with self._client.using() as client:
            if (records := self._find(client, "records")) is None:
                return {}
            rows = records.having("note_of", _keys([document_id]))
            return dict(_read_note(fields.get("note", "")) for _, fields in rows)

    def add_note(self, document_id: str, key: str, text: str) -> None:
        fields = {"note_of": key_of(document_id), "note": as_json((key, text))}
        with self._client.using(create=True) as client:
            self._create(client, "records").upsert([Record(_note_id(document_id, key), fields)])

    def close(self) -> None:
        self._client.close()
        with self._searching:
            self._view = None

    def _find(self, client: Any, part: str) -> Collection | None:
        name = f"troth-{self._name}-{part}"
        return None if client is None else Collection.find(client, name, self._client)

    def _create(self, client: Any, part: str) -> Collection:
        name = f"troth-{self._name}-{part}"
        return Collection.create(client, name, self._client, searched=part == "chunks")

    @contextlib.contextmanager
    def _ledger(self) -> Iterator[tuple[Ledger | None, int]]:
        """With the index's dimensions. None before the first claim."""
        with self._client.using() as client:
            records = self._find(client, "records")
            if records is None or (claim := _claim(records)) is None:
                yield None, 0
            elif (chunks := self._find(client, "chunks")) is None:
                raise damaged(self._client.address, "its collection of chunks is missing")
            else:
                yield Ledger(records, chunks, self._client.address), claim[1]

    def _search(self, find: Callable[[View], list[Match]], *, needs_vectors: bool) -> list[Match]:
        with self._ledger() as (ledger, dimensions), self._searching:
            if ledger is None or (needs_vectors and not dimensions):
                return []
            # It is put back only when whole, so a failed update leaves no half of one.
            view, self._view = self._view, None
            if view is None or view.ledger.records.identity != ledger.records.identity:
                view = View(ledger)
            view.ledger = ledger
            matches = find(view)
            self._view = view
            return matches


def _claim(records: Collection | None) -> tuple[str, int] | None:
    fields = None if records is None else records.get([_CLAIM]).get(_CLAIM)
    return None if fields is None else _read_claim(fields.get("claim", ""))


def _keys(ids: Sequence[str]) -> list[str]:
    return [key_of(id) for id in dict.fromkeys(ids)]


def _note_id(document_id: str, key: str) -> str:
    return f"note-{key_of(document_id)}-{key_of(key)}"
