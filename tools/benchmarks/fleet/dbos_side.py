"""DBOS. It has no key for Conductor and no OTLP, so it speaks to Postgres alone."""

import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor

from dbos import DBOS, SetWorkflowID

from benchmarks.fleet.side import serve


@DBOS.step()
def add_one(count):
    return count + 1


@DBOS.workflow()
def count_up(steps):
    count = 0
    while count < steps:
        count = add_one(count)
    return count


@DBOS.step()
async def add_one_async(count):
    return count + 1


@DBOS.workflow()
async def count_up_async(steps):
    count = 0
    while count < steps:
        count = await add_one_async(count)
    return count


class _Dbos:
    def __init__(self, api):
        self._api = api

    async def count(self, run_id, steps):
        def run():
            with SetWorkflowID(run_id):
                return count_up(steps)

        if self._api == "sync":
            return await asyncio.to_thread(run)
        with SetWorkflowID(run_id):
            return await count_up_async(steps)

    async def stored(self, run_id):
        return [step["output"] for step in await DBOS.list_workflow_steps_async(run_id)]


@contextlib.asynccontextmanager
async def opened(url, api, threads):
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(threads))
    DBOS(
        config={
            "name": "benchmark",
            "system_database_url": url,
            "db_engine_kwargs": {"pool_pre_ping": False},  # It saves a round trip per query.
            "max_executor_threads": threads,
            "enable_otlp": False,
            "log_level": "WARNING",
        }
    )
    DBOS.launch()
    try:
        yield _Dbos(api)
    finally:
        DBOS.destroy()


if __name__ == "__main__":
    serve(opened)
