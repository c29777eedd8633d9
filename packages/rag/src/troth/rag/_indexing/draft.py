"""One document on its way into the index, with the paid work that is kept for it."""

import asyncio
import functools
from collections.abc import Mapping
from pathlib import PurePosixPath

from troth.core.models import Embedder, Usage
from troth.rag._chunking.protocol import Chunk, Chunker, Workbench, searched_text
from troth.rag._document import Places
from troth.rag._errors import RagError
from troth.rag._indexing.report import Tally
from troth.rag._indexing.tasks import Task, content_of
from troth.rag._metadata import storable
from troth.rag._search.terms import document_terms
from troth.rag._stores.protocol import Entry, IndexStore, StoredChunk, StoredDocument, Vector

VECTOR_NOTE = "vectors:"


class Draft(Workbench):
    """`texts` are what is searched of each chunk, and `vectors` those that are known so far."""

    def __init__(
        self, task: Task, store: IndexStore, embedder: Embedder | None, tally: Tally
    ) -> None:
        super().__init__(embedder)
        self.task, self.id = task, task.document.id
        self._store, self._tally = store, tally
        self._chunks: list[Chunk] = []
        self._used_notes: set[str] = set()
        self.texts: list[str] = []
        self.vectors: dict[str, Vector] = {}

    async def recall(self, key: str) -> str | None:
        own, inherited = vars(self).get("_notes") or await asyncio.to_thread(lambda: self._notes)
        self._used_notes.add(key)
        if key not in own and key in inherited:
            await self.remember(key, inherited[key])
        return own.get(key)

    async def remember(self, key: str, text: str) -> None:
        def keep() -> None:
            self._notes[0][key] = storable(text)
            self._store.add_note(self.id, key, storable(text))

        self._used_notes.add(key)
        await asyncio.to_thread(keep)

    def spend(self, usage: Usage) -> None:
        self._tally.spend(usage)

    async def cut(self, chunker: Chunker) -> None:
        text = self.task.document.text
        for chunk in await chunker.split(self.task.document, self):
            if not (isinstance(chunk, Chunk) and 0 <= chunk.start <= chunk.end <= len(text)):
                raise RagError(
                    f"{type(chunker).__name__} gave {chunk!r:.80} for {self.id!r}. It must give "
                    f"`Chunk(start, end)`, within the text's {len(text)} characters."
                )
            if (passage := text[chunk.start : chunk.end]).strip():
                self._chunks.append(chunk)
                self.texts.append(searched_text(storable(chunk.context), passage))
        if self.embedder is not None and (donor := self.task.donor) is not None:
            for old in await asyncio.to_thread(self._store.chunks, donor.id):
                if old.vector is not None:
                    self.vectors[searched_text(old.context, old.text)] = old.vector

    def unembedded(self) -> list[str]:
        if self.embedder is None:
            return []
        return [text for text in dict.fromkeys(self.texts) if text not in self.vectors]

    def stored(self) -> StoredDocument:
        """Blocks."""
        task, document = self.task, self.task.document
        places = Places(document)
        # A file's name counts as keywords only, so that a renamed file keeps its vectors.
        name = PurePosixPath(self.id).stem if task.origin else ""
        chunks = tuple(
            StoredChunk(
                document.text[chunk.start : chunk.end],
                storable(chunk.context),
                places.of(chunk.start, chunk.end, tuple(map(storable, chunk.headings))),
                *document_terms(f"{name}\n{text}"),
                self.vectors.get(text),
            )
            for chunk, text in zip(self._chunks, self.texts, strict=True)
        )
        entry = Entry(
            self.id, task.digest, task.origin, document.source, document.title,
            document.metadata, len(chunks),
        )  # fmt: skip
        return StoredDocument(entry, chunks, self._notes_to_keep())

    def _notes_to_keep(self) -> frozenset[str]:
        keys, old = set(self._used_notes), self.task.old
        if old is not None and content_of(old.digest) == content_of(self.task.digest):
            keys.update(self._notes[0])  # The chunker that paid for them may be used again.
        return frozenset(key for key in keys if not key.startswith(VECTOR_NOTE))

    @functools.cached_property
    def _notes(self) -> tuple[dict[str, str], Mapping[str, str]]:
        """Its own, and those of the file that it was renamed from."""
        donor = self.task.donor
        inherited = {} if donor is None or donor.id == self.id else self._store.notes(donor.id)
        return self._store.notes(self.id), inherited
