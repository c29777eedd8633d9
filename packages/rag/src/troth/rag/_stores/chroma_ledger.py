"""Whole documents in Chroma, which has no transactions.

Each write of a document is a new version: first its chunks, then one commit record. The highest
committed version is the document. So whatever is below it may be deleted at any time, by anyone,
even while a slower writer is still adding it. A removal is a commit with no entry, which stays,
or that slower writer could bring back half of a document.

Documents fall into buckets. A commit renews its bucket's stamp in the same request, so a reader
learns from one record what to read again.
"""

import secrets
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec

from troth.rag._document import Place
from troth.rag._hashing import short_hash
from troth.rag._metadata import Scalar
from troth.rag._stores.chroma_client import damaged
from troth.rag._stores.chroma_collection import Collection, Fields, Record, batches
from troth.rag._stores.encoding import as_json
from troth.rag._stores.protocol import Entry, StoredDocument
from troth.rag._stores.segment import pack_terms

BUCKETS = [f"b{number}" for number in range(64)]
_BUCKETS_AT_ONCE = 4  # Paging through one large answer would skip rows while others write.
_DOCUMENTS_AT_ONCE = 500
_CHUNKS_AT_ONCE = 2_000
_STAMPS = "stamps"


class Body(msgspec.Struct, frozen=True):
    """A chunk without its vector."""

    text: str
    context: str
    place: Place
    terms: bytes
    length: int


class Commit(NamedTuple):
    """`key` stands for the document's id, which may be too long for Chroma."""

    key: str
    version: str
    entry: Entry | None

    def chunk_id(self, position: int) -> str:
        return f"{self.key}:{self.version}:{position}"

    def chunk_ids(self) -> list[str]:
        return [self.chunk_id(at) for at in range(self.entry.chunks if self.entry else 0)]


_read_body = msgspec.json.Decoder(Body).decode
_read_entry = msgspec.json.Decoder(
    tuple[str, str, str, str, str, dict[str, Scalar | list[Scalar]], int] | None
).decode


def key_of(name: str) -> str:
    return short_hash(name.encode())


def bucket_of(key: str) -> str:
    return BUCKETS[int(key[:2], 16) % len(BUCKETS)]


class Ledger:
    """`records` holds the commits, whose ids are `KEY:VERSION`. A chunk's adds `:POSITION`."""

    def __init__(self, records: Collection, chunks: Collection, address: str) -> None:
        self.records, self.chunks, self.address = records, chunks, address

    def stamps(self) -> Fields:
        return self.records.get([_STAMPS]).get(_STAMPS, {})

    def latest(self, keys: Sequence[str]) -> dict[str, Commit]:
        return _highest(self.records.having("key", keys))

    def latest_in(self, buckets: Sequence[str]) -> Iterator[Commit]:
        for some in batches(buckets, _BUCKETS_AT_ONCE):
            yield from _highest(self.records.having("bucket", some)).values()

    def bodies(self, ids: Sequence[str]) -> dict[str, Body]:
        return {id: _read_body(row.get("body", "")) for id, row in self.chunks.get(ids).items()}

    def whole(self, commits: Iterable[Commit]) -> Iterator[tuple[Commit, list[Body]]]:
        """Each with its chunks. One that is replaced meanwhile gives way to its successor."""
        for group in _by_chunks(commits):
            bodies = self.bodies([id for commit in group for id in commit.chunk_ids()])
            for commit in group:
                found = bodies
                while not all(id in found for id in commit.chunk_ids()):
                    commit = self.successor(commit)
                    found = self.bodies(commit.chunk_ids())
                yield commit, [found[id] for id in commit.chunk_ids()]

    def successor(self, commit: Commit) -> Commit:
        """The later commit that explains why some of this one's chunks are gone."""
        later = self.latest([commit.key]).get(commit.key)
        if later is None or later.version == commit.version:
            raise damaged(self.address, "some chunks are missing")
        return later

    def write(self, documents: Sequence[StoredDocument]) -> None:
        for some in batches(documents, _DOCUMENTS_AT_ONCE):
            commits = self._next({key_of(one.entry.id): one.entry for one in some})
            self.chunks.add(
                record
                for commit, document in zip(commits, some, strict=True)
                for record in _chunk_records(commit, document)
            )
            self._commit(commits)

    def remove(self, keys: Sequence[str]) -> None:
        # Chunks with no commit are those of a writer that was killed.
        ids = [*self.records.ids_having("key", keys), *self.chunks.ids_having("key", keys)]
        for some in batches(sorted({id.partition(":")[0] for id in ids}), _DOCUMENTS_AT_ONCE):
            self._commit(self._next(dict.fromkeys(some)))

    def sweep(self) -> None:
        """Delete what commits have replaced, also for a writer that was killed before it could."""
        for marker, fields in list(self.records.having("kind", ["unswept"])):
            keys = fields["keys"].split()
            commits = list(self.records.ids_having("key", keys))
            highest = _versions(commits)
            self.chunks.delete(_below(highest, self.chunks.ids_having("key", keys)))
            self.records.delete([*_below(highest, commits), marker])

    def _next(self, entries: Mapping[str, Entry | None]) -> list[Commit]:
        """The clock outranks a killed writer's chunks, and counting on outranks a wrong clock."""
        highest = _versions(self.records.ids_having("key", list(entries)))
        now, writer = time.time_ns(), secrets.token_hex(6)
        return [
            Commit(key, f"{max(now, int(highest.get(key, '0')[:16], 16) + 1):016x}{writer}", entry)
            for key, entry in entries.items()
        ]

    def _commit(self, commits: list[Commit]) -> None:
        self.records.upsert(map(_commit_record, commits), ending=_announcement)
        self.sweep()


def _announcement(commits: list[Record]) -> list[Record]:
    """New stamps for readers, and a marker that stays until the older versions are deleted."""
    stamp, keys = secrets.token_hex(8), [commit.fields["key"] for commit in commits]
    return [
        Record(_STAMPS, dict.fromkeys(map(bucket_of, keys), stamp)),
        Record(f"unswept-{stamp}", {"kind": "unswept", "keys": " ".join(keys)}),
    ]


def _chunk_records(commit: Commit, document: StoredDocument) -> Iterator[Record]:
    for position, one in enumerate(document.chunks):
        body = Body(one.text, one.context, one.place, pack_terms(one.terms), one.length)
        fields = {"key": commit.key, "body": as_json(body)}
        yield Record(commit.chunk_id(position), fields, one.vector)


def _commit_record(commit: Commit) -> Record:
    key, version, entry = commit
    row = entry and (
        entry.id, entry.digest, entry.origin, entry.source, entry.title,
        dict(entry.metadata), entry.chunks,
    )  # fmt: skip
    return Record(f"{key}:{version}", {"key": key, "bucket": bucket_of(key), "entry": as_json(row)})


def _highest(rows: Iterable[tuple[str, Fields]]) -> dict[str, Commit]:
    commits = {}
    for id, fields in sorted(rows, key=lambda row: row[0]):
        key, _, version = id.partition(":")
        row = _read_entry(fields.get("entry", ""))
        commits[key] = Commit(key, version, None if row is None else Entry(*row))
    return commits


def _versions(commit_ids: Iterable[str]) -> dict[str, str]:
    """The highest for each key."""
    return dict(id.split(":") for id in sorted(commit_ids))


def _below(highest: Mapping[str, str], ids: Iterable[str]) -> list[str]:
    return [id for id in ids if (parts := id.split(":"))[1] < highest.get(parts[0], "")]


def _by_chunks(commits: Iterable[Commit]) -> Iterator[list[Commit]]:
    group: list[Commit] = []
    size = 0
    for commit in commits:
        group.append(commit)
        size += commit.entry.chunks if commit.entry else 0
        if size >= _CHUNKS_AT_ONCE:
            yield group
            group, size = [], 0
    yield group
