"""Apache Burr, with no tracker. It has no agent loop of its own, and sends no telemetry.

Its memory persister keeps each state object, and serializes nothing. Its SQLite persisters are
given a connection in WAL mode, which is not their default.

Variants beyond sync and async:
    async-store Its async persister. The plain one blocks the event loop while it saves.
"""

import contextlib

from benchmarks.work import Loop, Prepared, Turns, committed, connect, in_style, styles

NAME = "Burr"
PACKAGE = "apache-burr"
INSTALL = ("apache-burr[tracking]==0.43.0", "aiosqlite")
# Its fan-out needs that extra, which brings pydantic, which it then loads at each import.
INSTALL_FOR_IMPORT = ("apache-burr==0.43.0",)
IMPORT = "from burr.core import ApplicationBuilder, action"

_PARTITION = "benchmark"


def variants(work):
    if isinstance(work, Turns):
        return []
    has_store = isinstance(work, Loop) and work.store != "none"
    return styles(work) + [("async", "async-store")] * has_store


@contextlib.asynccontextmanager
async def _persister(work, variant, database):
    from burr.core import persistence

    if work.store == "none":
        yield None
    elif work.store == "memory":
        is_async = "async-store" in variant
        yield persistence.AsyncInMemoryPersister() if is_async else persistence.InMemoryPersister()
    elif "async-store" in variant:
        import aiosqlite
        from burr.integrations.persisters.b_aiosqlite import AsyncSQLitePersister

        async with aiosqlite.connect(database) as db:
            await db.execute("PRAGMA journal_mode = WAL")
            await db.execute(f"PRAGMA synchronous = {work.synchronous}")
            persister = AsyncSQLitePersister(db)
            await persister.initialize()
            yield persister
    else:
        db = connect(work, database)
        with persistence.SQLitePersister(str(database), connection=db) as persister:
            persister.initialize()
            yield persister


def _counting_graph(work, variant):
    from burr.core import Condition, Result, action, default
    from burr.core.graph import GraphBuilder

    def tick(state):
        update = work.update(state["count"])
        state = state.update(count=update["count"])
        return state.extend(notes=update["notes"]) if work.note_bytes else state

    keys = ["count", "notes"] if work.note_bytes else ["count"]
    node = action(reads=keys, writes=keys)(in_style(tick, variant, work.wait_seconds))
    unfinished = Condition.lmda(lambda state: state["count"] < work.steps, ["count"])
    builder = GraphBuilder().with_actions(tick=node, end=Result("count"))
    return builder.with_transitions(("tick", "tick", unfinished), ("tick", "end", default)).build()


async def _final_state(application, variant, **halt):
    outcome = application.run(**halt) if "sync" in variant else await application.arun(**halt)
    return outcome[-1]


@contextlib.asynccontextmanager
async def loop(work, variant, database):
    from burr.core import ApplicationBuilder

    graph = _counting_graph(work, variant)

    async def run():
        # An application is one run, so it is built in the timed part.
        builder = ApplicationBuilder().with_graph(graph).with_entrypoint("tick")
        builder = builder.with_identifiers(partition_key=_PARTITION).with_state(count=0, notes=[])
        if persister:
            builder = builder.with_state_persister(persister)
        application = await builder.abuild() if "async-store" in variant else builder.build()
        state = await _final_state(application, variant, halt_before=["end"])
        return state["count"], state["notes"]

    async def stored():
        if work.on_disk:
            return committed(database, "SELECT json_extract(state, '$.count') FROM burr_state")
        runs = persister._storage[_PARTITION].values()  # `load` searches a whole run for a step.
        return [saved["state"]["count"] for run in runs for saved in run]

    async with _persister(work, variant, database) as persister:
        yield Prepared(run, stored)


@contextlib.asynccontextmanager
async def fan_out(work, variant, database):
    from burr.core import ApplicationBuilder, action
    from burr.core.parallelism import MapStates

    def echo(state):
        return state.update(echoed=state["number"])

    branch = action(reads=["number"], writes=["echoed"])(in_style(echo, variant))

    class Branches(MapStates):
        reads = property(lambda _: [])
        writes = property(lambda _: ["numbers"])

        def is_async(self):
            return "async" in variant

        def action(self, state, inputs):
            return branch

        def states(self, state, context, inputs):
            for number in range(work.branches):
                yield state.update(number=number)

        def reduce(self, state, states):
            if self.is_async():
                return self._reduce_async(state, states)
            return state.update(numbers=[each["echoed"] for each in states])

        async def _reduce_async(self, state, states):
            return state.update(numbers=[each["echoed"] async for each in states])

    builder = ApplicationBuilder().with_actions(branches=Branches()).with_transitions()
    application = builder.with_entrypoint("branches").build()

    async def run():
        return (await _final_state(application, variant, halt_after=["branches"]))["numbers"]

    yield Prepared(run)
