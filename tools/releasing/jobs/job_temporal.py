import asyncio
import os

from troth.core import workflow
from troth.temporal import Fleet, Worker


async def shout(text: str) -> str:
    return text.upper()


async def main():
    address = os.environ["TROTH_TEST_TEMPORAL_ADDRESS"]
    unique = workflow(name=f"install-{os.urandom(8).hex()}")(shout)  # It has a queue of its own.
    fleet = Fleet(unique, temporal=address, store="sqlite:///runs.db")
    async with asyncio.timeout(120), fleet, Worker(fleet):
        assert (await fleet.result(await fleet.start("hello"))).output == "HELLO"


asyncio.run(main())
