"""One worker's process."""

import asyncio
import json
import sys

from benchmarks.fleet import work
from troth.temporal import Fleet, Worker


async def main(target: str, temporal: str, store: str, slots: int) -> None:
    fleet = Fleet(getattr(work, target), temporal=temporal, store=store)
    async with fleet, Worker(fleet, runs=slots):
        print("null", flush=True)
        await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(main(**json.loads(sys.stdin.readline())))
