"""Cuts, embeds and writes documents, a batch at a time."""

import asyncio
import base64
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from troth.core.errors import ModelError
from troth.core.models import Embedder
from troth.rag._binding import Binding
from troth.rag._chunking.protocol import Chunker
from troth.rag._hashing import short_hash
from troth.rag._indexing.draft import VECTOR_NOTE, Draft
from troth.rag._indexing.report import Tally
from troth.rag._indexing.tasks import Task
from troth.rag._settings import fingerprint_of
from troth.rag._stores.protocol import Vector
from troth.rag._vectors import unit_vectors

# A crash loses at most one batch's vectors.
BATCH_CHUNKS = 128
BATCH_CHARS = 200_000
_REFUSALS = (400, 413, 422)
_HARMLESS_TEXT = "test"


class Writer:
    """A document that a model refuses is reported. Any other error ends the work."""

    def __init__(self, binding: Binding, chunker: Chunker) -> None:
        self.tally = Tally()
        self._binding, self._chunker = binding, chunker
        self._embedder: Embedder | None = None
        self._is_ready = False
        self._dimensions = 0

    async def write(
        self, tasks: Sequence[Task], after_batch: Callable[[], object] | None = None
    ) -> None:
        if not tasks:
            return
        if not self._is_ready:  # So that a folder with no change loads no model.
            self._embedder = await asyncio.to_thread(self._binding.for_documents)
            settings = await asyncio.to_thread(self._binding.settings)
            self._dimensions, self._is_ready = settings.dimensions if settings else 0, True
        drafts = [Draft(task, self._binding.store, self._embedder, self.tally) for task in tasks]
        errors: dict[Draft, Exception] = {}

        async def cut(draft: Draft) -> None:
            try:
                await draft.cut(self._chunker)
            except Exception as error:  # noqa: BLE001 - raised once the others are written
                errors[draft] = error

        async with asyncio.TaskGroup() as group:
            for draft in drafts:
                group.create_task(cut(draft))
        for batch in _batches([draft for draft in drafts if draft not in errors]):
            await self._write_batch(batch)
            if after_batch is not None:
                after_batch()
        for draft, error in errors.items():
            if not _is_refusal(error):
                raise error
            self.tally.failed[draft.id] = str(error)

    async def _write_batch(self, drafts: Sequence[Draft]) -> None:
        try:
            await self._embed(drafts)
        except ModelError as error:
            if not _is_refusal(error):
                raise
            if len(drafts) == 1:
                await self._vectors([_HARMLESS_TEXT])  # Raises if the fault is not the document's.
                self.tally.failed[drafts[0].id] = str(error)
                return
            await self._write_batch(drafts[: len(drafts) // 2])
            await self._write_batch(drafts[len(drafts) // 2 :])
            return
        if self._embedder is not None and not self._dimensions:
            await self._vectors([_HARMLESS_TEXT])  # A store must be told the size of a vector.
        await asyncio.to_thread(self._store, drafts)
        for draft in drafts:
            self.tally.written(draft.task, len(draft.texts))

    def _store(self, drafts: Sequence[Draft]) -> None:
        self._binding.claim(self._embedder, self._dimensions)
        self._binding.store.write([draft.stored() for draft in drafts])

    async def _embed(self, drafts: Sequence[Draft]) -> None:
        texts = list(dict.fromkeys(text for draft in drafts for text in draft.unembedded()))
        found: dict[str, Vector] = {}
        for start in range(0, len(texts), BATCH_CHUNKS):
            part = texts[start : start + BATCH_CHUNKS]
            is_long = len(texts) > BATCH_CHUNKS
            matrix = await (self._kept_vectors(drafts[0], part) if is_long else self._vectors(part))
            found.update(zip(part, matrix, strict=True))
        for draft in drafts:
            draft.vectors.update((text, found[text]) for text in draft.unembedded())

    async def _kept_vectors(self, draft: Draft, texts: Sequence[str]) -> Vector:
        """A long document is written at its end, so its finished parts wait in notes."""
        assert self._embedder is not None
        key = VECTOR_NOTE + short_hash(self._embedder.name, fingerprint_of(self._embedder), texts)
        if (note := await draft.recall(key)) is not None:
            return await self._accepted(
                np.frombuffer(base64.b64decode(note), "<f4").reshape(len(texts), -1)
            )
        matrix = await self._vectors(texts)
        await draft.remember(key, base64.b64encode(matrix.astype("<f4").tobytes()).decode())
        return matrix

    async def _vectors(self, texts: Sequence[str]) -> Vector:
        assert self._embedder is not None
        found = await self._embedder.priced_vectors(texts, "document")
        self.tally.spend(found.usage)
        return await self._accepted(unit_vectors(self._embedder, found, len(texts)))

    async def _accepted(self, matrix: Vector) -> Vector:
        if matrix.shape[1] != self._dimensions:
            await asyncio.to_thread(self._binding.claim, self._embedder, matrix.shape[1])
            self._dimensions = matrix.shape[1]
        return matrix


def _is_refusal(error: Exception) -> bool:
    return isinstance(error, ModelError) and getattr(error, "status", None) in _REFUSALS


def _batches(drafts: Sequence[Draft]) -> Iterator[list[Draft]]:
    """Whole documents that one call can embed. A longer one comes alone."""
    batch, size = list[Draft](), 0
    for draft in drafts:
        missing = len(draft.unembedded())
        if batch and size + missing > BATCH_CHUNKS:
            yield batch
            batch, size = [], 0
        batch.append(draft)
        size += missing
    if batch:
        yield batch
