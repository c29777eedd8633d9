"""Reads a run's journal as another process writes it."""

import asyncio
import contextlib
import itertools
import logging
import time
from typing import Self

from troth.core._journal.journal import Journal
from troth.core._journal.records import Record, decode_journal
from troth.core._kernel.policy import check_name
from troth.core._kernel.run import TextDelta
from troth.core._runner.owner import read_journal
from troth.core._runner.relay import Piece
from troth.core._stability import beta
from troth.core._stores.protocol import Channel, Store, may_pass
from troth.core.errors import StoreError

_POLL_SECONDS = 0.25
_BACKUP_POLL_SECONDS = 3.0  # A channel may lose word.
_MOST_PIECES = 2000
_LOG = logging.getLogger("troth")


@beta
class Tail:
    """The end of a run's journal, for use in `async with`. It raises `RunNotFound`.

    Args:
        closely: If False, only a change of status is sure to be noticed at once.
        patient: Whether `news` outwaits the store's outage, as workers do, and does not raise.

    Attributes:
        journal: The run up to the latest news. It becomes another object if the store has lost
            records, and the run has gone on differently.
    """

    journal: Journal

    def __init__(
        self, store: Store, run_id: str, *, closely: bool = True, patient: bool = False
    ) -> None:
        check_name("A run id", run_id)
        self._store, self._run_id, self._closely = store, run_id, closely
        self._poll_seconds = _BACKUP_POLL_SECONDS if isinstance(store, Channel) else _POLL_SECONDS
        self._is_patient, self._has_warned = patient, False
        self._next_read = 0.0
        self._pieces: list[Piece] = []
        self._shown: dict[tuple[str, int], int] = {}  # The characters given of each try of a call.
        self._heard = asyncio.Event()
        self._is_nudged = self._is_watching = False
        self._stack = contextlib.AsyncExitStack()

    async def __aenter__(self) -> Self:
        self.journal = await read_journal(self._store, self._run_id)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    async def news(self, seconds: float) -> list[Record | TextDelta]:
        """What comes next. It is empty if nothing comes in that time, or by a `nudge`."""
        deadline = time.monotonic() + seconds
        if not self._is_watching and isinstance(self._store, Channel):
            # Only now, as most who open a tail find that the run has stopped.
            watching = self._store.watching(self._run_id, self._hear, closely=self._closely)
            await self._stack.enter_async_context(watching)
            self._is_watching = True
        while True:
            self._heard.clear()
            is_nudged, self._is_nudged = self._is_nudged, False
            found = self._text()
            if is_nudged or time.monotonic() >= self._next_read:
                found += await self._records()
                found += self._text()
            if found or is_nudged or time.monotonic() >= deadline:
                return found
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(min(deadline, self._next_read) - time.monotonic()):
                    await self._heard.wait()

    def nudge(self) -> None:
        """Make `news` look once more, and return."""
        self._is_nudged = True
        self._heard.set()

    def _hear(self, note: str | None) -> None:
        if note is None:
            self._next_read = 0.0
        elif len(self._pieces) < _MOST_PIECES and (piece := Piece.of(note)) is not None:
            self._pieces.append(piece)
        self._heard.set()

    async def _records(self) -> list[Record]:
        self._next_read = time.monotonic() + self._poll_seconds
        try:
            records = await self._added()
        except StoreError as error:
            if not (self._is_patient and may_pass(error)):
                raise
            if not self._has_warned:
                _LOG.warning("Run %s cannot be read for now: %s", self._run_id, error)
            self._has_warned = True
            return []
        self._has_warned = False
        return records

    async def _added(self) -> list[Record]:
        known, last = self.journal.records, len(self.journal.records) - 1
        records = decode_journal(self._run_id, await self._store.read(self._run_id, last), last)
        if records[:1] == known[last:]:
            for record in records[1:]:
                self.journal.apply(record)
            return records[1:]
        # A crash of the store took back records. Their owner sends them again, if it is alive.
        stored = await read_journal(self._store, self._run_id)
        pairs = zip(known, stored.records, strict=False)
        shared = sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))
        if shared < len(stored.records):
            self.journal, self._shown = stored, {}
        return stored.records[shared:]

    def _text(self) -> list[Record | TextDelta]:
        """Only pieces that carry on from a reply's start. Its record brings the whole of it."""
        found: list[Record | TextDelta] = []
        pieces, self._pieces = self._pieces, []
        for piece in pieces:
            call, attempt = self.journal.calls.get(piece.key), (piece.key, piece.entry)
            is_next = self._shown.get(attempt, 0) == piece.offset
            if call is None or call.entries < piece.entry:
                self._pieces.append(piece)  # The call's start is yet to be read.
            elif is_next and (call.state, call.entries) == ("started", piece.entry):
                self._shown[attempt] = piece.offset + len(piece.text)
                found.append(TextDelta(piece.key, piece.text))
        return found
