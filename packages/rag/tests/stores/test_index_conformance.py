"""The suite passes a plain store of dicts, and fails each of its broken variants."""

import threading
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from troth.rag._stores.conformance.reference import by_bm25, by_cosine, passes
from troth.rag.stores import IndexStoreConformance, OneOf


class DictStore:
    def __init__(self, data):
        self.data = data

    def documents(self):
        return list(self.data.documents.values())

    def settings(self):
        return self.data.claims.get("first")

    def claim(self, settings, dimensions):
        return self.data.claims.setdefault("first", settings)

    def entries(self, ids=None):
        return [one.entry for one in self.documents() if ids is None or one.entry.id in ids]

    def chunks(self, document_id):
        found = self.data.documents.get(document_id)
        return list(found.chunks) if found else []

    def write(self, documents):
        for one in documents:
            self.data.documents[one.entry.id] = one
            notes = self.notes(one.entry.id)
            self.data.notes[one.entry.id] = {key: notes[key] for key in one.notes & set(notes)}

    def remove(self, ids):
        for id in ids:
            self.data.documents.pop(id, None)
            self.data.notes.pop(id, None)

    def nearest(self, vector, k, where):
        return by_cosine(self.documents(), vector, where)[:k]

    def matching(self, terms, k, where):
        return by_bm25(self.documents(), terms, where)[:k]

    def notes(self, document_id):
        return dict(self.data.notes.get(document_id, {}))

    def add_note(self, document_id, key, text):
        self.data.notes.setdefault(document_id, {})[key] = text

    def close(self):
        pass


class TestDictStore(IndexStoreConformance):
    kind = DictStore

    def setup_method(self):
        self.data = SimpleNamespace(claims={}, documents={}, notes={}, gap=None)

    def connect(self):
        return self.kind(self.data)

    def is_created(self):
        return bool(self.data.claims)


class CreatesOnReading(DictStore):
    def entries(self, ids=None):
        self.data.claims["table"] = "made"
        return super().entries(ids)


class LastClaimWins(DictStore):
    def claim(self, settings, dimensions):
        self.data.claims["first"] = settings
        return settings


class TurnsBooleansToNumbers(DictStore):
    def entries(self, ids=None):
        return [
            replace(one, metadata={k: 1 if v is True else v for k, v in one.metadata.items()})
            for one in super().entries(ids)
        ]


class TakesTrueForOne(DictStore):
    def nearest(self, vector, k, where):
        return super().nearest(vector, k, OneOf("v", (1, True)) if where == ONE else where)


class FiltersAfterSearching(DictStore):
    def nearest(self, vector, k, where):
        found = super().nearest(vector, 10 * k, None)
        return [match for match in found if passes(where, match.entry.fields)][:k]


class CountsOnlyWhatPasses(DictStore):
    def matching(self, terms, k, where):
        passing = [one for one in self.documents() if passes(where, one.entry.fields)]
        return by_bm25(passing, terms)[:k]


class ScalesScores(DictStore):
    def matching(self, terms, k, where):
        return [replace(one, score=one.score * 2.2) for one in super().matching(terms, k, where)]


class MissesOthersWrites(DictStore):
    cached = None

    def write(self, documents):
        self.cached = None
        super().write(documents)

    def documents(self):
        self.cached = self.cached or super().documents()
        return self.cached


class KeepsStaleNotes(DictStore):
    def write(self, documents):
        super().write([replace(one, notes=frozenset({"used", "stale"})) for one in documents])


class WritesChunkByChunk(DictStore):
    """It waits for a reader in the middle of a replacement, so that the fault always shows."""

    def write(self, documents):
        for one in documents:
            if one.entry.digest == "1":
                super().write([replace(one, chunks=one.chunks[:1])])
                self.data.gap = threading.Event()
                self.data.gap.wait(10)
            super().write([one])

    def chunks(self, document_id):
        gap, found = self.data.gap, super().chunks(document_id)
        if gap:
            gap.set()
        return found


ONE = OneOf("v", (1,))
FAULTS = {
    CreatesOnReading: "test_reading_creates_nothing",
    LastClaimWins: "test_one_of_many_claims_wins",
    TurnsBooleansToNumbers: "test_metadata_keeps_its_types",
    TakesTrueForOne: "test_filters_on_values_of_each_kind",
    FiltersAfterSearching: "test_a_narrow_filter_still_gives_k",
    CountsOnlyWhatPasses: "test_searches_follow_each_change",
    ScalesScores: "test_bm25_follows_the_formula",
    MissesOthersWrites: "test_searches_follow_each_change",
    KeepsStaleNotes: "test_notes_last_as_long_as_they_are_of_use",
    WritesChunkByChunk: "test_readers_never_see_half_a_document",
}


@pytest.mark.parametrize("kind", FAULTS, ids=lambda kind: kind.__name__)
def test_a_broken_store_fails(kind):
    suite = TestDictStore()
    suite.kind = kind
    suite.setup_method()
    with pytest.raises(AssertionError, match="Expected"):
        getattr(suite, FAULTS[kind])()
