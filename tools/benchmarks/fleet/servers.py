"""A Postgres that syncs its commits, and Temporal's development server."""

import asyncio
import contextlib
import functools
import os
import statistics
import time
from collections.abc import Iterator
from typing import Any

import psycopg
from local_servers import processes
from local_servers.private import PrivatePostgres, PrivateTemporal
from temporalio.api.workflowservice.v1 import GetSystemInfoRequest
from temporalio.client import Client


class Servers:
    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._stack = stack
        self._postgres = stack.enter_context(PrivatePostgres(max_connections=300))

    @functools.cached_property
    def temporal(self) -> PrivateTemporal:
        """Started late, since even idle it would take CPU from the parts that do not need it."""
        return self._stack.enter_context(PrivateTemporal())

    def pids(self) -> dict[str, int]:
        servers = {"Postgres": self._postgres, "Temporal": self.temporal}
        return {name: processes.running(server.folder).pid for name, server in servers.items()}

    def database(self, *, synced: bool = True) -> str:
        """The URL of a new, empty database."""
        name, url = f"bench_{os.urandom(4).hex()}", self._postgres.url
        sql(url, f"CREATE DATABASE {name}")
        if not synced:
            sql(url, f"ALTER DATABASE {name} SET synchronous_commit = off")
        return f"{url.rpartition('/')[0]}/{name}"

    async def client(self) -> Client:
        """Given only an address, a `Fleet` would use the caller's own `TEMPORAL_…` settings."""
        return await Client.connect(self.temporal.address)

    def versions(self) -> str:
        async def of_temporal() -> str:
            service = (await self.client()).workflow_service
            return (await service.get_system_info(GetSystemInfoRequest())).server_version

        said = f"Postgres {sql(self._postgres.url, 'SHOW server_version')}"
        if "temporal" in vars(self):
            said += f", Temporal's development server {asyncio.run(of_temporal())}"
        return said


@contextlib.contextmanager
def own_servers() -> Iterator[Servers]:
    with contextlib.ExitStack() as stack:
        yield Servers(stack)


def sql(url: str, statement: str, *values: object) -> Any:
    """The first value of the first row, if the statement gives rows."""
    with psycopg.connect(url, autocommit=True) as db:
        cursor = db.execute(statement, values or None)
        return cursor.fetchone()[0] if cursor.description else None


def commit_seconds(url: str, commits: int = 200) -> float:
    """The median time of inserting one small row, as a client sees it."""
    times = []
    with psycopg.connect(url, autocommit=True) as db:
        db.execute("CREATE TABLE IF NOT EXISTS commits (number integer)")
        for _ in range(commits):
            start = time.perf_counter()
            db.execute("INSERT INTO commits VALUES (1)")
            times.append(time.perf_counter() - start)
    return statistics.median(times)
