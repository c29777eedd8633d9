"""Steps a second on one Postgres, beside LangGraph's checkpointer and DBOS."""

import contextlib
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

from benchmarks.environment import python_with
from benchmarks.fleet.process import child
from benchmarks.fleet.servers import Servers, commit_seconds, sql
from benchmarks.report import cell, table

_INSTALL = ("langgraph==1.3.6", "langgraph-checkpoint-postgres==3.3.0", "dbos==3.9.0")
_TARGET = 2
_POOL_SIZE, _THREADS = 8, 4


@dataclass(frozen=True)
class Shape:
    label: str
    runs: int
    steps: int
    rounds: int


@dataclass(frozen=True, eq=False)
class Setup:
    library: str
    label: str
    options: dict[str, object]
    synced: bool = True  # The database's `synchronous_commit`.


Rates = dict[Setup, float]

_SHAPES = (Shape("One run", 1, 200, rounds=5), Shape("200 at once", 200, 10, rounds=3))
_UNITS = {"node": "Graph node", "idempotent": "`@step(idempotent=True)`", "once": "`@step`"}
TROTH = [
    Setup("Troth", label, {"unit": unit, "durability": durability})
    for durability in ("full", "default")
    for unit, label in _UNITS.items()
]
_PEERS = [
    Setup(library, label, options, synced)
    for synced in (True, False)
    for library, label, options in (
        ("LangGraph", '`durability="sync"`', {"durability": "sync", "pool_size": _POOL_SIZE}),
        ("LangGraph", "its default durability", {"durability": None, "pool_size": _POOL_SIZE}),
        ("DBOS", "async", {"api": "async", "threads": _THREADS}),
        ("DBOS", f"sync, {_THREADS} runs at a time", {"api": "sync", "threads": _THREADS}),
    )
]
# Troth's durability, and whether the peers wait for the disk.
_MATCHES = {
    '`durability="full"`, and peers sync': ("full", True),
    "Default, and peers sync": ("default", True),
    "Default, and peers do not": ("default", False),
}


def report(servers: Servers) -> str:
    python = str(python_with("postgres-peers", *_INSTALL, f"psycopg[binary]=={version('psycopg')}"))
    rates = measure(servers, [*TROTH, *_PEERS], _SHAPES, python)
    on, off = (commit_seconds(servers.database(synced=synced)) * 1000 for synced in (True, False))
    shapes = "; ".join(f"{s.label.lower()}: {s.steps} steps, {s.rounds} rounds" for s in _SHAPES)
    return (
        f"{_peers_table(rates)}\n\n{_troth_table(rates)}\n\nFigures are medians ({shapes}). A "
        f"ratio is to that peer's fastest row, and is bold if under {_TARGET}. A commit of one "
        f"small row takes {on:.2f} ms here, and {off:.2f} ms with `synchronous_commit=off`. "
        f"{', '.join(_INSTALL)}."
    )


def measure(
    servers: Servers, setups: Sequence[Setup], shapes: Sequence[Shape], python: str = sys.executable
) -> dict[Shape, Rates]:
    """Each setup has its own process and database, and they take turns in alternating order."""
    with contextlib.ExitStack() as stack:
        sides, rates = {}, {}
        for setup in setups:
            url, module = servers.database(synced=setup.synced), f"{setup.library.lower()}_side"
            interpreter = sys.executable if setup.library == "Troth" else python
            side = stack.enter_context(child(module, {"url": url, **setup.options}, interpreter))
            side.ask([max(shape.runs for shape in shapes), 1])
            sql(url, "ANALYZE")  # A plan that was made for an empty table may scan a full one.
            side.ask([1, 20])
            sides[setup] = side
        for shape in shapes:
            times: dict[Setup, list[float]] = {setup: [] for setup in setups}
            for turn in range(shape.rounds):
                for setup in reversed(setups) if turn % 2 else setups:
                    times[setup].append(sides[setup].ask([shape.runs, shape.steps]))
            steps = shape.runs * shape.steps
            rates[shape] = {setup: steps / statistics.median(times[setup]) for setup in setups}
        return rates


def _peers_table(rates: dict[Shape, Rates]) -> str:
    rows: dict[str, list[str]] = {}
    for setup in _PEERS:
        row = rows.setdefault(name := f"{setup.library}, {setup.label}", [name])
        row += [cell(found[setup]) for found in rates.values()]
    heads = [f"{shape.label}{how}" for how in ("", ", not synced") for shape in rates]
    return table(["Steps a second", *heads], list(rows.values()))


def _troth_table(rates: dict[Shape, Rates]) -> str:
    peers, rows = list(dict.fromkeys(setup.library for setup in _PEERS)), []
    for match, (durability, synced) in _MATCHES.items():
        own = [setup for setup in TROTH if setup.options["durability"] == durability]
        for setup in own:
            row = [match if setup is own[0] else "", setup.label]
            for found in rates.values():
                row.append(cell(found[setup]))
                row += [_ratio(found[setup] / _best(found, peer, synced)) for peer in peers]
            rows.append(row)
    heads = [head for shape in rates for head in (shape.label, *(f"÷ {peer}" for peer in peers))]
    return table(["Durability", "Troth, steps a second", *heads], rows)


def _best(rates: Rates, library: str, synced: bool) -> float:
    return max(rate for s, rate in rates.items() if (s.library, s.synced) == (library, synced))


def _ratio(ratio: float) -> str:
    return cell(ratio) if ratio >= _TARGET else f"**{cell(ratio)}**"
