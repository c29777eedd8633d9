"""Adds the documents that a program gives."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping, Sequence

from troth.rag._binding import Binding
from troth.rag._chunking.protocol import Chunker
from troth.rag._document import Document
from troth.rag._errors import RagError
from troth.rag._indexing.report import IndexReport
from troth.rag._indexing.tasks import Task, digest_of, hashed
from troth.rag._indexing.writer import BATCH_CHARS, BATCH_CHUNKS, Writer

_FAILURES_SHOWN = 3


def as_documents(given: Document | Iterable[Document]) -> Iterable[Document]:
    if isinstance(given, Document):
        return [given]
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise RagError(
            f"`add` takes documents, and got a {type(given).__name__}. Give "
            "`[Document(id=…, text=…)]`, or index a folder with `add_folder`."
        )
    return given


async def add_documents(
    binding: Binding, chunker: Chunker, documents: Iterable[Document]
) -> IndexReport:
    pairs: Iterable[tuple[Document, str]] = hashed(documents)
    if isinstance(documents, Sequence):  # So that a bad item is refused before any is written.
        pairs = await asyncio.to_thread(list, pairs)
    await asyncio.to_thread(binding.settings)
    writer, recipe = Writer(binding, chunker), chunker.fingerprint
    for group in _groups(pairs):
        ids = [document.id for document, _ in group]
        known = {entry.id: entry for entry in await asyncio.to_thread(binding.store.entries, ids)}
        tasks = []
        for document, content in group:
            digest, old = digest_of(content, recipe), known.get(document.id)
            if old is not None and old.digest == digest:
                writer.tally.unchanged.append(document.id)
            else:
                tasks.append(Task(document, digest, "", old, old))
        await writer.write(tasks)
    if failed := writer.tally.failed:
        shown = [f"\n- {id!r}: {reason}" for id, reason in list(failed.items())[:_FAILURES_SHOWN]]
        raise RagError(
            f"A model refused {len(failed)} of the documents. The others were indexed."
            + "".join(shown)
        )
    return writer.tally.report()


def _groups(pairs: Iterable[tuple[Document, str]]) -> Iterator[list[tuple[Document, str]]]:
    group, size = [], 0
    for pair in pairs:
        group.append(pair)
        size += len(pair[0].text)
        if len(group) == BATCH_CHUNKS or size >= BATCH_CHARS:
            yield group
            group, size = [], 0
    if group:
        yield group
