"""The same work in bare asyncio and sqlite3. It shows what the machine allows, and is no peer."""

import asyncio
import contextlib
import json

from benchmarks.work import Prepared, Script, committed, connect, in_style

NAME = "Floor"
INSTALL = ()
IMPORT = "import asyncio, json, sqlite3"


def variants(work):
    return [("async",)]


@contextlib.contextmanager
def _saving(work, database, in_memory):
    if not work.on_disk:
        yield in_memory.append if work.store == "memory" else None
        return

    def save(text):
        with db:
            db.execute("INSERT INTO updates VALUES (?)", [text])

    with contextlib.closing(connect(work, database)) as db:
        db.execute("CREATE TABLE updates (json TEXT)")
        yield save


@contextlib.asynccontextmanager
async def loop(work, variant, database):
    tick, in_memory = in_style(work.update, variant, work.wait_seconds), []

    async def run():
        count, notes = 0, []
        while count < work.steps:
            update = await tick(count)
            count = update["count"]
            notes += update.get("notes", ())
            if save:
                save(json.dumps(update))
        return count, notes

    async def stored():
        texts = committed(database, "SELECT json FROM updates") if work.on_disk else in_memory
        return [json.loads(text)["count"] for text in texts]

    with _saving(work, database, in_memory) as save:
        yield Prepared(run, stored)


@contextlib.asynccontextmanager
async def fan_out(work, variant, database):
    branch = in_style(lambda number: number, variant)
    yield Prepared(lambda: asyncio.gather(*(branch(n) for n in range(work.branches))))


@contextlib.asynccontextmanager
async def agent(script, variant):
    add = script.tool(variant)

    async def run():
        transcript = []
        while call := script.next_call():
            transcript.append(json.dumps([call, await add(**call[1])]))
        return Script.ANSWER

    yield Prepared(run)
