"""Measures one case in rounds, and spends the later rounds on those who might be the fastest."""

import contextlib
import math
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from benchmarks import peers
from benchmarks.cases import Row
from benchmarks.environment import Installed
from benchmarks.measure import Sample
from benchmarks.peers import FLOOR, LANGGRAPH, TROTH
from benchmarks.work import Import, Loop, Variant, Work
from benchmarks.worker import Worker

_CLOSE_VARIANT = 1.4  # Times its runtime's best variant.
# Times the fastest peer. Noise alone has made a difference of 1.8.
_CLOSE_PEER, _CLOSE_SLOW_PEER, _HOPELESS = 3, 2, 4
_SLOW_SECONDS = 3.0
_VERY_SLOW_SECONDS = 15.0
_SLOW_TRIAL_SECONDS = 0.35


@dataclass(frozen=True)
class Entry:
    runtime: str
    work: Work
    variant: Variant

    @property
    def is_as_shipped(self) -> bool:
        return self.runtime == LANGGRAPH and self.variant == peers.load(LANGGRAPH).AS_SHIPPED


Results = dict[Entry, list[Sample | None]]  # One for each round, from the first. None is a failure.
Sampler = Callable[[Entry], Sample | None]


def measure_case(
    rows: Sequence[Row], runtimes: Sequence[str], rounds: int, sampler: Sampler
) -> Results:
    entries, withdrawn = _trials(_entries(rows, runtimes), sampler)
    results: Results = {entry: [] for entry in entries}
    for number in range(rounds):
        for entry in entries[:: -1 if number % 2 else 1]:
            results[entry].append(sampler(entry))
        entries = [entry for entry in entries if results[entry][-1]]
        if number == 0:
            first = {entry: results[entry][0]["seconds"] for entry in entries}
        entries = [entry for entry in entries if number + 1 < _rounds_for(entry, first, rows)]
    return results | withdrawn


def _entries(rows: Sequence[Row], runtimes: Sequence[str]) -> list[Entry]:
    """In an order that has Troth between LangGraph and the others, and so near in time to both."""
    entries = []
    for runtime in sorted(runtimes, key=lambda name: (name != LANGGRAPH, name != TROTH)):
        peer = peers.load(runtime)
        for row in rows:
            if runtime == TROTH:
                entries.append(Entry(TROTH, row.work, row.style))
                continue
            work = row.their_work
            variants = [()] if isinstance(work, Import) else peer.variants(work)
            if row.as_shipped and runtime == LANGGRAPH:
                variants = [peer.AS_SHIPPED]
            entries += (Entry(runtime, work, variant) for variant in variants)
    return list(dict.fromkeys(entries))


def _trials(entries: list[Entry], sampler: Sampler) -> tuple[list[Entry], Results]:
    """Tries heavy work at a part of its size, to choose a slow peer's variant.

    Gives who goes on, and the trial of each peer that is too slow to go on at all.
    """
    tried = {
        entry: sampler(replace(entry, work=part))
        for entry in entries
        if entry.runtime not in (TROTH, FLOOR) and not entry.is_as_shipped
        if (part := part_of(entry.work))
    }
    seconds = {entry: sample["seconds"] for entry, sample in tried.items() if sample}
    losers, withdrawn = set(), {}
    for entry in seconds:
        own_best, fastest = _bests(entry, seconds)
        if own_best > _SLOW_TRIAL_SECONDS and seconds[entry] > own_best:
            losers.add(entry)
        elif entry.runtime != LANGGRAPH and own_best > max(fastest * _HOPELESS, _SLOW_SECONDS / 2):
            losers.add(entry)
            withdrawn[replace(entry, work=part_of(entry.work))] = [tried[entry]]
    return [entry for entry in entries if entry not in losers], withdrawn


def part_of(work: Work) -> Loop | None:
    """The size of a trial. Light work has none."""
    if isinstance(work, Loop) and work.runs > 1:
        return replace(work, runs=work.runs // 10)
    if isinstance(work, Loop) and work.note_bytes:
        return replace(work, steps=work.steps * 2 // 5)
    return None


def _bests(entry: Entry, seconds: Mapping[Entry, float]) -> tuple[float, float]:
    """The least seconds at an entry's work: of its own runtime, and of any peer."""
    field = [
        (other.runtime, taken)
        for other, taken in seconds.items()
        if other.work == entry.work
        if other.runtime not in (TROTH, FLOOR) and not other.is_as_shipped
    ]
    return min(s for name, s in field if name == entry.runtime), min(s for _, s in field)


def _rounds_for(entry: Entry, first: Mapping[Entry, float], rows: Sequence[Row]) -> float:
    """The most rounds that an entry is worth, given everyone's seconds in the first."""
    seconds, is_slow = first[entry], first[entry] > _SLOW_SECONDS
    if entry.runtime == TROTH:
        return math.inf
    if entry.runtime == FLOOR:
        return math.inf if seconds < _SLOW_SECONDS / 3 else 1
    if entry.is_as_shipped:
        return 1
    own_best, fastest = _bests(entry, first)
    if seconds > own_best * (1 if is_slow else _CLOSE_VARIANT):
        return 1
    about = [row for row in rows if row.their_work == entry.work]
    is_close = seconds <= fastest * (_CLOSE_SLOW_PEER if is_slow else _CLOSE_PEER)
    if is_close or any(row.rival == entry.runtime for row in about):
        return math.inf
    if entry.runtime == LANGGRAPH and (not is_slow or any(row.has_target for row in about)):
        return 3 if seconds > _VERY_SLOW_SECONDS else math.inf
    return 1


@contextlib.contextmanager
def sampling(installed: Mapping[str, Installed]) -> Iterator[Sampler]:
    """Keeps a process for each runtime. Runs at once have one to each entry, for their peak."""
    workers: dict[object, Worker] = {}

    def sampler(entry: Entry) -> Sample | None:
        is_crowd = isinstance(entry.work, Loop) and entry.work.runs > 1
        key = (entry.runtime, entry.work.store, entry.variant) if is_crowd else entry.runtime
        home = installed[entry.runtime]
        python = home.python_for_import if isinstance(entry.work, Import) else home.python
        worker = workers.setdefault(key, Worker(entry.runtime, python))
        sample = worker.sample(entry.work, entry.variant)
        outcome = f"{sample['seconds']:.4f} s" if sample else "FAILED"
        store = getattr(entry.work, "store", "")
        words = filter(None, [entry.runtime, store, *entry.variant])
        print(f"  {' '.join(words)}: {outcome}", file=sys.stderr)
        return sample

    try:
        yield sampler
    finally:
        for worker in workers.values():
            worker.close()
