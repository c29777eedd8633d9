"""DBOS on SQLite, in WAL mode, which is not its default. It always stores, also in a fan-out."""

import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor

from benchmarks.work import FanOut, Loop, Prepared, connect, in_style, styles

NAME = "DBOS"
PACKAGE = "dbos"
INSTALL = ("dbos==3.9.0",)
IMPORT = "from dbos import DBOS"


def variants(work):
    if isinstance(work, FanOut):
        return [("async", "sqlite")]
    return styles(work) if isinstance(work, Loop) and work.on_disk else []


@contextlib.contextmanager
def _configured(work, database):
    from dbos import DBOS

    config = {
        "name": "benchmark",
        "application_version": "1",
        "system_database_url": f"sqlite:///{database}",
        "db_engine_kwargs": {"creator": lambda: connect(work, database)},
        "enable_otlp": False,
        "log_level": "ERROR",
    }
    DBOS(config=config)
    try:
        yield DBOS
    finally:
        DBOS.destroy(destroy_registry=True)
        # It gave the loop an executor of its own, and has just shut that down.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor())


async def _step_outputs(dbos):
    def read():
        runs = dbos.list_workflows(load_input=False, load_output=False)
        return [s["output"] for run in runs for s in dbos.list_workflow_steps(run.workflow_id)]

    return await asyncio.to_thread(read)


@contextlib.asynccontextmanager
async def loop(work, variant, database):
    def count_sync():
        count, notes = 0, []
        while count < work.steps:
            update = tick(count)
            count = update["count"]
            notes += update.get("notes", ())
        return count, notes

    async def count_async():
        count, notes = 0, []
        while count < work.steps:
            update = await tick(count)
            count = update["count"]
            notes += update.get("notes", ())
        return count, notes

    async def run():  # Its sync API is not for a thread that has an event loop.
        return await (asyncio.to_thread(workflow) if "sync" in variant else workflow())

    async def stored():
        return [update["count"] for update in await _step_outputs(dbos)]

    with _configured(work, database) as dbos:
        node = in_style(lambda count: work.update(count), variant, work.wait_seconds)
        tick = dbos.step(name="tick")(node)
        workflow = dbos.workflow()(count_sync if "sync" in variant else count_async)
        dbos.launch()
        yield Prepared(run, stored)


@contextlib.asynccontextmanager
async def fan_out(work, variant, database):
    async def branches():
        return await asyncio.gather(*(branch(number) for number in range(work.branches)))

    with _configured(Loop("sqlite"), database) as dbos:  # Its quicker setting.
        branch = dbos.step(name="branch")(in_style(lambda number: number, variant))
        workflow = dbos.workflow()(branches)
        dbos.launch()
        yield Prepared(workflow, lambda: _step_outputs(dbos))
