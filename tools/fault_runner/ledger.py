"""The effects table: what the workers really did, in files that no crash of a server touches.

Each worker appends to its own file, and nothing is merged or deduplicated. One SQLite file would
not do, as a worker that is frozen with the write lock would stop the others.
"""

import json
import time
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Literal, NamedTuple

# "effect" must happen once, and "call" may be repeated. The others say where a worker is.
Event = Literal["effect", "call", "entered", "left", "held"]


class Entry(NamedTuple):
    run: str
    event: Event
    name: str
    value: object = None
    receipt: str = ""  # An effect's random result, or a call's idempotency key.
    worker: str = ""
    at: float = 0.0


def append(folder: Path, entry: Entry) -> None:
    line = json.dumps(entry._replace(at=time.time())) + "\n"
    with (folder / f"{entry.worker}.ledger").open("ab", buffering=0) as file:
        file.write(line.encode())


class Ledger:
    """Reads every worker's file, as far as it has been written."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._offsets = Counter[Path]()
        self._by_run = defaultdict[str, list[Entry]](list)
        self.held: list[Entry] = []

    def refresh(self) -> None:
        for path in self._folder.glob("*.ledger"):
            with path.open("rb") as file:
                file.seek(self._offsets[path])
                whole_lines = file.read().split(b"\n")[:-1]
            for line in whole_lines:
                self._offsets[path] += len(line) + 1
                entry = Entry(*json.loads(line))
                self._by_run[entry.run].append(entry)
                if entry.event == "held":
                    self.held.append(entry)

    def of(self, run: str) -> list[Entry]:
        return self._by_run.get(run, [])

    def effects(self, run: str, name: str) -> list[Entry]:
        return [e for e in self.of(run) if (e.event, e.name) == ("effect", name)]

    def has_repeated_effect(self) -> bool:
        everything = (entry for entries in self._by_run.values() for entry in entries)
        counts = Counter((e.run, e.name) for e in everything if e.event == "effect")
        return any(count > 1 for count in counts.values())

    def is_inside(self, run: str, workers: Collection[str]) -> bool:
        """Whether one of these workers has entered a node of the run, and not yet left it."""
        events = Counter(entry.event for entry in self.of(run) if entry.worker in workers)
        return events["entered"] > events["left"]
