"""Scans a folder before and after a command, and attaches what differs."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Iterable, Mapping
from pathlib import Path

from troth.core import current
from troth.core.errors import UsageError
from troth.core.evidence import FileChanged, FileDifference, FolderScanned, attach
from troth.toolkits._files.root import Root
from troth.toolkits._shell import scan
from troth.toolkits._shell.ignoring import Ignoring

MAX_CHANGES = 1_000
_MAX_TEXT_CHARS = 1_000_000
_BUILT = re.compile(
    r"(?:(?:packages|apps|crates)/\w[\w.-]*/|docs?/(?=_build/))?"
    r"(?:_?build|dist|target|out|obj|coverage|htmlcov|\.next|\.cache)/"
)


class Watch:
    """Holds only a cache, so runs can share it and a restart changes no evidence."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: Mapping[str, scan.File] = {}

    @contextlib.asynccontextmanager
    async def during(self) -> AsyncIterator[None]:
        """A body that raises leaves no scan, unless it is cancelled."""
        try:
            evidence = [record.evidence for record in current().journal.evidence]
        except UsageError:
            evidence = None  # Outside a run, nothing is recorded.
        if evidence is None:
            yield
            return
        # Fixed by the run's first scan, so that an agent cannot hide a file by ignoring it.
        folder, root = str(self._folder), Root(self._folder)
        scans = (fact for fact in evidence if isinstance(fact, FolderScanned))
        fixed = next((one.ignored for one in scans if one.folder == folder and one.ignored), None)
        written = {fact.path for fact in evidence if isinstance(fact, FileChanged)}
        ignoring = Ignoring(root, fixed, distrusted=written)
        before = await asyncio.to_thread(self._look, ignoring, self._known)
        ignored = () if fixed or isinstance(before, str) else ignoring.patterns
        try:
            yield
            if isinstance(before, str):
                found = FolderScanned(folder, gave_up=before)
            else:
                same = Ignoring(root, ignoring.patterns)
                found = await asyncio.to_thread(self._since, before, same, ignored)
        except asyncio.CancelledError:
            attach(FolderScanned(folder, {}, ignored, "the call was cancelled"))
            raise
        attach(found)

    def _look(self, ignoring: Ignoring, known: Mapping[str, scan.File]) -> scan.Look | str:
        """Text is the reason for giving up."""
        try:
            found = scan.look(self._folder, ignoring, known)
        except scan.GaveUp as reason:
            return str(reason)
        self._known = found.files
        return found

    def _since(
        self, before: scan.Look, ignoring: Ignoring, ignored: tuple[str, ...]
    ) -> FolderScanned:
        folder, after = str(self._folder), self._look(ignoring, before.files)
        if isinstance(after, str):
            return FolderScanned(folder, {}, ignored, after)
        found = list(scan.differences(before, after))
        if len(found) > MAX_CHANGES and (built := _build_folders(path for path, _ in found)):
            # With no `.gitignore`, one build would otherwise spoil what is known of the source.
            found = [(path, one) for path, one in found if not path.startswith(built)]
            ignored = (*ignoring.patterns, *(f"/{name}" for name in built))
        gave_up = f"over {MAX_CHANGES:,} files changed" if len(found) > MAX_CHANGES else ""
        return FolderScanned(folder, _storable(found[:MAX_CHANGES]), ignored, gave_up)


def _build_folders(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({found[0] for path in paths if (found := _BUILT.match(path))}))


def _storable(found: Iterable[tuple[str, FileDifference]]) -> dict[str, FileDifference]:
    """A name may be any bytes, and the texts together must fit in one record."""
    changes, room = {}, _MAX_TEXT_CHARS
    for path, one in found:
        room -= len(one.old_text or "") + len(one.new_text or "")
        kept = one if room >= 0 else FileDifference(one.change, one.old_sha256, one.new_sha256)
        changes[path.encode(errors="backslashreplace").decode()] = kept
    return dict(sorted(changes.items()))
