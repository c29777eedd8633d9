"""Real Temporal and real Postgres. A store's own id keeps each test's queues apart."""

import asyncio
import contextlib

import pytest


@pytest.fixture
async def stack():
    async with contextlib.AsyncExitStack() as opened:
        yield opened


@pytest.fixture
def fleet_of(stack, temporal_address, pg_store_url):
    from troth.temporal import Fleet

    def make(flow, **options):
        options = {"temporal": temporal_address, "store": pg_store_url} | options
        stack.push_async_exit(fleet := Fleet(flow, **options))
        return fleet

    return make


@pytest.fixture
def working(stack, fleet_of):
    """`await working(flow)` starts a worker, and gives a client with a store handle of its own."""
    from troth.temporal import Worker

    async def start(flow, **options):
        await stack.enter_async_context(Worker(fleet_of(flow), **{"drain_seconds": 0} | options))
        return fleet_of(flow)

    return start


@pytest.fixture
def handle_of():
    """The Temporal workflow of a run."""

    async def find(fleet, run_id):
        link = await fleet._linked()
        return link.client.get_workflow_handle(link._id_of(run_id))

    return find


@pytest.fixture
def until():
    async def until(fleet, run_id, status):
        while (await fleet.store.info(run_id)).status != status:
            await asyncio.sleep(0.02)

    return until
