"""Copies runs, and the values that they share, from one store to another."""

import asyncio
import contextlib
import os
import time
from collections.abc import AsyncIterator, Awaitable, Iterable
from dataclasses import dataclass, field

import msgspec

from troth.core._journal.journal import Journal
from troth.core._journal.records import decode_journal
from troth.core._kernel.policy import check_name
from troth.core._models.conversation import spaces_of
from troth.core._stability import beta
from troth.core._stores.protocol import Lease, RunInfo, Store, StoredValue
from troth.core._upkeep.listing import run_pages
from troth.core.errors import (
    FormatTooNew,
    RunBusy,
    RunExists,
    RunNotFound,
    StoreDamaged,
    UsageError,
)

_RUNS_AT_ONCE = 50
_OWN = "this store: "  # Such a space means nothing in another store.
_PROBES = f"{_OWN}copy probes"


@beta
@dataclass(kw_only=True)
class CopyReport:
    """What `copy_runs` did.

    Attributes:
        copied: Runs that the target lacked, or had only the start of.
        present: Runs of which the target had every record already.
        open_in_both: How many of all those could be resumed in either store.
        left: The reason for each run that was not copied.
        values: Shared values that were written.
        values_kept: Shared values that differ, and were left as the target has them.
    """

    copied: int = 0
    present: int = 0
    open_in_both: int = 0
    left: dict[str, str] = field(default_factory=dict)
    values: int = 0
    values_kept: int = 0


class _Conflict(Exception):
    pass


@beta
async def copy_runs(
    source: Store,
    target: Store,
    *,
    run_ids: Iterable[str] | None = None,
    move: bool = False,
    replace_values: bool = False,
) -> CopyReport:
    """Copy journals byte for byte, with conversations, caches and other shared values.

    It can be repeated, and then adds only what is new. No record of the target is changed.

    Args:
        run_ids: Only these runs, and their conversations.
        move: Delete each run from the source once it has been read back from the target.
        replace_values: Overwrite a shared value that the target has in another form.
    """
    copy, spaces = _Copy(source, target, move, replace_values), None
    if run_ids is None:
        runs = [run async for page in run_pages(source) for run in page][::-1]
    else:
        runs, spaces = await _chosen(source, [run_ids] if isinstance(run_ids, str) else run_ids)
    await _check_apart(source, target)
    # Values first, so that no run can go on in the target without its conversation.
    async for value in source.values():
        if not value.space.startswith(_OWN) and (spaces is None or value.space in spaces):
            await copy.value(value)
    for start in range(0, len(runs), _RUNS_AT_ONCE):
        await copy.runs(runs[start : start + _RUNS_AT_ONCE])
    return copy.report


async def _chosen(source: Store, run_ids: Iterable[str]) -> tuple[list[RunInfo], set[str]]:
    runs, spaces = [], set[str]()
    for run_id in dict.fromkeys(run_ids):
        check_name("A run id", run_id)
        runs.append(await source.info(run_id))
        started = Journal(run_id, decode_journal(run_id, await source.read(run_id))).started
        if started.conversation is not None:
            spaces.update(spaces_of(started.conversation))
    return runs, spaces


async def _check_apart(source: Store, target: Store) -> None:
    """Two URLs can name one store, and a move would then delete the only copy."""
    key = os.urandom(8).hex()
    await target.put(_PROBES, key, b"1", expires_at=time.time() + 3600)
    is_same = await source.get(_PROBES, key) is not None
    await target.clear(_PROBES)
    if is_same:
        raise UsageError("The source and the target are the same store. Name two different ones.")


@dataclass(frozen=True)
class _Read:
    info: RunInfo
    entries: list[bytes]
    lease: Lease | None


class _Copy:
    def __init__(self, source: Store, target: Store, move: bool, replace_values: bool) -> None:
        self.report = CopyReport()
        self._source, self._target = source, target
        self._move, self._replace_values = move, replace_values

    async def value(self, value: StoredValue) -> None:
        had = await self._target.get(value.space, value.key)
        if had is None or (had != value.value and self._replace_values):
            await self._target.put(value.space, value.key, value.value, expires_at=value.expires_at)
            self.report.values += 1
        elif had != value.value:
            self.report.values_kept += 1

    async def runs(self, runs: list[RunInfo]) -> None:
        """All are read before any is written, so that the target gets them in their order."""
        found: dict[str, _Read] = {}
        async with contextlib.AsyncExitStack() as leases:

            async def read(info: RunInfo) -> None:
                found[info.id] = await self._read(info, leases)

            await self._each({info.id: read(info) for info in runs})
            await self._each({i.id: self._write(found[i.id]) for i in runs if i.id in found})

    async def _each(self, work: dict[str, Awaitable[None]]) -> None:
        """A run that cannot be copied is left. A store that fails stops everything."""
        outcomes = await asyncio.gather(*work.values(), return_exceptions=True)
        for run_id, outcome in zip(work, outcomes, strict=True):
            if isinstance(outcome, RunBusy):
                self.report.left[run_id] = "It is under way. Copy again once it has stopped."
            elif isinstance(outcome, StoreDamaged | FormatTooNew | RunNotFound | _Conflict):
                self.report.left[run_id] = str(outcome)
            elif outcome is not None:
                raise outcome

    async def _read(self, info: RunInfo, leases: contextlib.AsyncExitStack) -> _Read:
        """Only a move owns the run. A copy must not turn away those who resume it meanwhile."""
        lease = None
        if self._move:
            lease = await leases.enter_async_context(_owned(self._source, info.id))
        entries = await self._source.read(info.id)
        standing = Journal(info.id, decode_journal(info.id, entries)).standing
        if standing != info.status:
            info = await self._source.info(info.id)
        if standing is None and lease is None and info.status != "interrupted":
            raise RunBusy
        return _Read(
            msgspec.structs.replace(info, status=standing or "interrupted"), entries, lease
        )

    async def _write(self, run: _Read) -> None:
        try:
            await self._target.insert(run.info, run.entries)
            is_new = True
        except RunExists:
            is_new = await self._extend(run)
        if run.lease is not None:
            if (await self._target.read(run.info.id))[: len(run.entries)] != run.entries:
                raise _Conflict("The target does not give it back as it was written.")
            await self._source.delete(run.lease)
        self.report.copied += is_new
        self.report.present += not is_new
        self.report.open_in_both += not self._move and run.info.status not in ("done", "cancelled")

    async def _extend(self, run: _Read) -> bool:
        """Whether the target lacked the journal's end."""
        if not _lacks(await self._target.read(run.info.id), run.entries):
            return False
        async with _owned(self._target, run.info.id) as lease:
            had = await self._target.read(run.info.id)
            if rest := _lacks(had, run.entries):
                status = run.info.standing
                await self._target.append(lease, len(had), rest, status=status, sync=True)
        return bool(rest)


def _lacks(had: list[bytes], entries: list[bytes]) -> list[bytes]:
    if had[: len(entries)] != entries[: len(had)]:
        raise _Conflict(
            "The target has a run of this id with other records: it is another run, or it went on "
            "in both stores. Delete the one that you do not want."
        )
    return entries[len(had) :]


@contextlib.asynccontextmanager
async def _owned(store: Store, run_id: str) -> AsyncIterator[Lease]:
    lease = await store.acquire(run_id)
    try:
        yield lease
    finally:
        await store.release(lease)
