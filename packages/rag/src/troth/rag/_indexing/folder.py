"""Makes an index hold what a folder holds."""

import asyncio
import os
from collections import deque
from collections.abc import Callable, Sequence

import msgspec
from msgspec.structs import replace

from troth.rag._binding import Binding
from troth.rag._chunking.protocol import Chunker
from troth.rag._errors import RagError, UnreadableFile
from troth.rag._hashing import short_hash
from troth.rag._indexing.report import IndexReport
from troth.rag._indexing.tasks import Task, content_of, digest_of
from troth.rag._indexing.writer import BATCH_CHARS, BATCH_CHUNKS, Writer
from troth.rag._loading.decoding import check_encoding
from troth.rag._loading.files import LOADER_VERSION, parse_bytes, read_bytes
from troth.rag._loading.folders import FolderFile, Listing, folder_name, list_folder
from troth.rag._loading.formats import suffix_of
from troth.rag._metadata import checked_name, storable

Progress = Callable[[int, int], object]
_MOST_FILES_AT_ONCE = 2_000  # Unchanged ones too, so that a cancellation is soon heard.


class FolderRequest(msgspec.Struct, frozen=True):
    path: str | os.PathLike[str]
    name: str | None
    include: Sequence[str]
    exclude: Sequence[str]
    encoding: str | None


async def add_folder(
    binding: Binding, chunker: Chunker, request: FolderRequest, progress: Progress | None
) -> IndexReport:
    writer = Writer(binding, chunker)
    scan = await asyncio.to_thread(_Scan, binding, chunker.fingerprint, request, writer)
    total = len(scan.waiting) + len(scan.listing.failed)

    def show() -> None:
        if progress is not None:
            progress(writer.tally.settled(), total)

    show()
    while scan.waiting:
        await writer.write(await asyncio.to_thread(scan.next_tasks), show)
        show()
    # Last, since a renamed file takes its vectors from its old self.
    removed = scan.gone()
    await asyncio.to_thread(binding.store.remove, removed)
    skipped = tuple(scan.prefix + name for name in scan.listing.skipped)
    return replace(writer.tally.report(), removed=tuple(removed), skipped=skipped)


class _Scan:
    """Compares the files with the index. Making one, and `next_tasks`, block."""

    def __init__(
        self, binding: Binding, recipe: str, request: FolderRequest, writer: Writer
    ) -> None:
        check_encoding(request.encoding)
        self._recipe, self._encoding, self._tally = recipe, request.encoding, writer.tally
        self.listing: Listing = list_folder(
            request.path, include=request.include, exclude=request.exclude
        )
        self.prefix = _checked_prefix(request)
        self._origin = storable(os.path.realpath(request.path))
        binding.settings()
        self._known = {entry.id: entry for entry in binding.store.entries()}
        self._own = [e for e in self._known.values() if e.origin and e.id.startswith(self.prefix)]
        self._by_content = {content_of(e.digest): e for e in self._known.values() if e.origin}
        if request.name is None:
            self._refuse_namesake()
        if request.include or request.exclude:
            self._refuse_empty_match()
        self.waiting = deque(self.listing.files)
        for failure in self.listing.failed:
            self._tally.failed[self.prefix + failure.path] = failure.reason

    def next_tasks(self) -> list[Task]:
        tasks, size = list[Task](), 0
        for _ in range(min(len(self.waiting), _MOST_FILES_AT_ONCE)):
            file = self.waiting.popleft()
            try:
                task = self._task(file)
            except UnreadableFile as failure:
                self._tally.failed[self.prefix + file.relative] = failure.reason
                continue
            if task is not None:
                tasks.append(task)
                size += len(task.document.text)
            if len(tasks) == BATCH_CHUNKS or size >= BATCH_CHARS:
                break
        return tasks

    def gone(self) -> list[str]:
        """What lies in a subfolder that could not be read may still be there."""
        present = {self.prefix + file.relative for file in self.listing.files}
        unread = tuple(f"{self.prefix}{failure.path}/" for failure in self.listing.failed)
        return sorted(
            entry.id
            for entry in self._own
            if entry.id not in present and not f"{entry.id}/".startswith(unread)
        )

    def _task(self, file: FolderFile) -> Task | None:
        id, data = self.prefix + file.relative, read_bytes(file.path)
        content = short_hash([LOADER_VERSION, suffix_of(id), self._encoding], data)
        digest, old = digest_of(content, self._recipe), self._known.get(id)
        if old is not None and (old.digest, old.origin) == (digest, self._origin):
            self._tally.unchanged.append(id)
            return None
        document = parse_bytes(data, name=id, id=id, encoding=self._encoding)
        is_same = old is not None and content_of(old.digest) == content
        donor = old if is_same else self._by_content.get(content, old)
        return Task(document, digest, self._origin, old, donor)

    def _refuse_namesake(self) -> None:
        """Its documents would all be taken for removed, unless it has moved here."""
        shared = sum(self.prefix + file.relative in self._known for file in self.listing.files)
        is_alike = 2 * shared > len(self._own)
        for other in {entry.origin for entry in self._own} - {self._origin}:
            if not (os.path.samefile(other, self._origin) if os.path.isdir(other) else is_alike):
                name = self.prefix[:-1]
                raise RagError(
                    f"The index has another folder called {name!r}, from {other}. Give this one "
                    f"a `name` of its own, or the `name` {name!r} to replace that one."
                )

    def _refuse_empty_match(self) -> None:
        """A mistyped pattern must not cost every vector."""
        paths = (os.path.join(self._origin, e.id.removeprefix(self.prefix)) for e in self._own)
        if not self.listing.files and any(map(os.path.exists, paths)):
            raise RagError(
                f"With this `include` and `exclude`, no file of {self.prefix} is left, and the "
                f"index has {len(self._own):,}. Nothing was removed. Check the patterns."
            )


def _checked_prefix(request: FolderRequest) -> str:
    if request.name is None:
        return (folder_name(request.path) or "root") + "/"
    if "/" in checked_name("A folder's name", request.name):
        raise RagError(f"The name {request.name!r:.80} has a slash. Give a single word.")
    return request.name + "/"
