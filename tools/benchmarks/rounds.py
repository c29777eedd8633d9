"""Measures one case in rounds, and spends the later rounds on those who might be the fastest."""

import contextlib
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
_CLOSE_PEER = 2.5  # Times the fastest peer. Noise alone has made a difference of 1.8.
_SLOW_SECONDS = 3.0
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
    entries = _after_trials(_entries(rows, runtimes), sampler)
    results: Results = {entry: [] for entry in entries}
    for number in range(rounds):
        for entry in entries[:: -1 if number % 2 else 1]:
            results[entry].append(sampler(entry))
        entries = [entry for entry in entries if results[entry][-1]]
        if number == 0:
            first = {entry: results[entry][0]["seconds"] for entry in entries}
            entries = [entry for entry in entries if _stays(entry, first, rows)]
    return results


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


def _after_trials(entries: list[Entry], sampler: Sampler) -> list[Entry]:
    """Where work is heavy, a slow peer's variant is chosen on a part of it."""
    losers = set()
    for runtime, work in dict.fromkeys((entry.runtime, entry.work) for entry in entries):
        rivals = [e for e in entries if (e.runtime, e.work) == (runtime, work)]
        rivals = [entry for entry in rivals if not entry.is_as_shipped]
        if runtime == TROTH or len(rivals) < 2 or (part := _part_of(work)) is None:
            continue
        samples = {entry: sampler(replace(entry, work=part)) for entry in rivals}
        if all(samples.values()):
            best = min(rivals, key=lambda entry: samples[entry]["seconds"])
            if samples[best]["seconds"] > _SLOW_TRIAL_SECONDS:
                losers |= set(rivals) - {best}
    return [entry for entry in entries if entry not in losers]


def _part_of(work: Work) -> Work | None:
    if isinstance(work, Loop) and work.runs > 1:
        return replace(work, runs=work.runs // 10)
    if isinstance(work, Loop) and work.note_bytes:
        return replace(work, steps=work.steps * 2 // 5)
    return None


def _stays(entry: Entry, first: Mapping[Entry, float], rows: Sequence[Row]) -> bool:
    """Whether an entry is measured again, given everyone's seconds in the first round."""
    if entry.runtime == TROTH:
        return True
    if entry.is_as_shipped:
        return False
    seconds, is_slow = first[entry], first[entry] > _SLOW_SECONDS
    if entry.runtime == FLOOR:
        return seconds < _SLOW_SECONDS / 3
    field = {e: s for e, s in first.items() if e.work == entry.work}
    field = {e: s for e, s in field.items() if e.runtime not in (TROTH, FLOOR)}
    own_best = min(s for e, s in field.items() if e.runtime == entry.runtime)
    if seconds > own_best * (1 if is_slow else _CLOSE_VARIANT):
        return False
    if seconds <= min(field.values()) * _CLOSE_PEER:
        return True
    about = [row for row in rows if row.their_work == entry.work]
    if entry.runtime == LANGGRAPH:
        return seconds == own_best and (not is_slow or any(row.has_target for row in about))
    return any(row.rival == entry.runtime for row in about)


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
