"""Reads the private database with plain SQL, so that the store's code is not its own judge."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import psycopg

_NO_FENCE = """CREATE OR REPLACE FUNCTION troth.is_current(
    owner uuid, epoch bigint, claimant uuid, claimed bigint
) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT true'"""
_OWNED = """SELECT r.id, r.epoch, g.who FROM troth.runs r
    JOIN witness.grants g ON (g.run, g.epoch) = (r.id, r.epoch) WHERE r.owner IS NOT NULL"""
_WRITES = """SELECT run, position, digest, w.who, g.who FROM witness.writes w
    LEFT JOIN witness.grants g USING (run, epoch)"""
_RECORDS = """SELECT id, position, body FROM troth.records JOIN troth.runs ON run = number
    ORDER BY position"""
_UNTIL_UNSYNCED = """DO $$ BEGIN FOR i IN 1..1000 LOOP
    EXIT WHEN (SELECT max(lsn) FROM witness.writes) > pg_current_wal_lsn();
    PERFORM pg_sleep(0.002);
END LOOP; END $$"""


class Lease(NamedTuple):
    run: str
    epoch: int


class Write(NamedTuple):
    """A record that the store accepted from `writer`, while the run was last given to `owner`."""

    position: int
    digest: str
    writer: str
    owner: str


class StoredRun(NamedTuple):
    status: str | None
    length: int
    positions: list[int]
    records: list[dict[str, Any]]
    writes: list[Write]

    def of_type(self, type: str) -> list[dict[str, Any]]:
        return [record for record in self.records if record["type"] == type]


class Witness:
    def __init__(self, url: str) -> None:
        self._url = url

    async def install(self) -> None:
        await self._rows(Path(__file__).with_suffix(".sql").read_text())

    async def remove_fence(self) -> None:
        await self._rows("SELECT 'troth.is_current(uuid, bigint, uuid, bigint)'::regprocedure")
        await self._rows(_NO_FENCE)

    async def owned(self) -> dict[Lease, str]:
        return {Lease(run, epoch): who for run, epoch, who in await self._rows(_OWNED)}

    async def taken_over(self) -> set[Lease]:
        """The leases that ended because someone took the run from its owner."""
        sql = "SELECT run, taken_from FROM witness.grants WHERE taken_from IS NOT NULL"
        return {Lease(*row) for row in await self._rows(sql)}

    async def fenced_writers(self) -> list[str]:
        """One name for each write that the fence refused."""
        sql = "SELECT who FROM witness.refusals WHERE reason = 'lost'"
        return [who for (who,) in await self._rows(sql)]

    async def until_unsynced(self) -> None:
        """Wait, for a few seconds at most, until a committed record is in memory alone."""
        await self._rows(_UNTIL_UNSYNCED)

    async def resends(self) -> int:
        """How often an owner found that a crash of the server had lost its unsynced records."""
        return len(await self._rows("SELECT 1 FROM witness.refusals WHERE reason = 'behind'"))

    async def runs(self) -> dict[str, StoredRun]:
        positions, records, writes = defaultdict(list), defaultdict(list), defaultdict(list)
        rows = await self._rows("SELECT id, status, length FROM troth.runs")
        for run, position, body in await self._rows(_RECORDS):
            positions[run].append(position)
            records[run].append(json.loads(body))
        for run, *write in await self._rows(_WRITES):
            writes[run].append(Write(*write))
        return {
            run: StoredRun(status, length, positions[run], records[run], writes[run])
            for run, status, length in rows
        }

    async def _rows(self, sql: str) -> list[Any]:
        async with await psycopg.AsyncConnection.connect(self._url, autocommit=True) as db:
            cursor = await db.execute(sql)
            return await cursor.fetchall() if cursor.description is not None else []
