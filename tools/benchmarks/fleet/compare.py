"""The parts of `--fleet`."""

import sys
from collections.abc import Iterator, Sequence
from importlib.metadata import version

from benchmarks.report import machine

PARTS = ("steps", "workers", "sizing")


def report(parts: Sequence[str]) -> Iterator[str]:
    """Each table as soon as it is measured, so that a later failure does not lose it."""
    if sys.platform != "linux":
        sys.exit("--fleet reads CPU time and memory from /proc. Run it on Linux.")
    from benchmarks.fleet import large_store, sizing, steps, workers
    from benchmarks.fleet.servers import own_servers

    with own_servers() as servers:
        if "steps" in parts:
            yield steps.report(servers)
        if "workers" in parts:
            yield workers.report(servers)
        if "sizing" in parts:
            yield sizing.costs(servers)
            yield sizing.histories(servers)
            yield sizing.memory(servers)
            yield large_store.report(servers)
        versions = [f"Troth {version('troth-postgres')}", servers.versions()]
        versions += [f"{name} {version(name)}" for name in ("psycopg", "temporalio")]
    yield f"{', '.join(versions)}. {machine()}"
