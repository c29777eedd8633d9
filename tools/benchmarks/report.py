"""Measurements as Markdown."""

import contextlib
import os
import platform
import re
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks import peers
from benchmarks.cases import CASES, TARGETS, Figure
from benchmarks.work import Variant

_METHOD = """\
Lower is better. Each figure is a runtime's best variant, and a time is the best of up to 30 samples
or 3 seconds, after a warm-up. SQLite is in WAL mode, with `synchronous=FULL` where it says synced
and `NORMAL` elsewhere. Peers keep no checkpoints in the no-store, fan-out and agent cases; Troth
keeps its journal in memory. Each of the runs at once takes 10 steps that wait 10 ms."""


@dataclass(frozen=True)
class Measurement:
    """`quantities` is None if the case crashed, timed out or gave a wrong result."""

    peer: str
    case: str
    variant: Variant
    quantities: dict[str, float] | None


@dataclass(frozen=True)
class Report:
    versions: dict[str, str]
    measurements: Sequence[Measurement]

    def markdown(self) -> str:
        runtimes = ", ".join(f"{_title(name)} {number}" for name, number in self.versions.items())
        parts = (self._comparison(), self._targets(), f"{runtimes}. {machine()}", _METHOD)
        return "\n\n".join(filter(None, parts))

    def variants(self) -> str:
        rows = [
            [
                figure.label,
                _title(m.peer),
                ", ".join(m.variant),
                cell(m.quantities and m.quantities[figure.quantity], figure.scale),
                str(m.quantities["samples"]) if m.quantities else "0",
            ]
            for case, figure in self._figures()
            for m in self.measurements
            if m.case == case
        ]
        return table(["Case", "Runtime", "Variant", "Figure", "Samples"], rows)

    def _comparison(self) -> str:
        others = [name for name in self.versions if name != "troth"]
        heads = ["Case", "Troth"]
        heads += [head for name in others for head in (_title(name), f"Troth ÷ {_title(name)}")]
        rows = []
        for case, figure in self._figures():
            own = self._best("troth", case, figure.quantity)
            row = [figure.label, cell(own, figure.scale)]
            for name in others:
                theirs = self._best(name, case, figure.quantity)
                row += [cell(theirs, figure.scale), cell(own and theirs and own / theirs)]
            rows.append(row)
        return table(heads, rows)

    def _targets(self) -> str:
        rows, cases = [], {m.case for m in self.measurements}
        for target in TARGETS:
            if target.case not in cases or (target.peer or "troth") not in self.versions:
                continue
            own = self._best("troth", target.case, target.quantity)
            base = self._best(target.peer, target.case, target.quantity) if target.peer else 1.0
            found = own and base and own / base
            verdict = "unknown" if found is None else "met" if found <= target.at_most else "MISSED"
            rows.append([target.label, f"{target.at_most:g}", cell(found), verdict])
        return table(["Target", "At most", "Measured", "Verdict"], rows) if rows else ""

    def _figures(self) -> Iterator[tuple[str, Figure]]:
        for case in dict.fromkeys(m.case for m in self.measurements):
            yield from ((case, figure) for figure in CASES[case].figures)

    def _best(self, peer: str, case: str, quantity: str) -> float | None:
        """None if any variant failed, since that one might have been the best."""
        tried = [m.quantities for m in self.measurements if (m.peer, m.case) == (peer, case)]
        found = [quantities[quantity] for quantities in tried if quantities]
        return min(found) if len(found) == len(tried) else None


def _title(name: str) -> str:
    return peers.load(name).NAME


def cell(value: float | None, scale: float = 1.0) -> str:
    if value is None:
        return "failed"
    return f"{value * scale:,.0f}" if value * scale >= 99.95 else f"{value * scale:#.3g}"


def table(heads: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *rows])


def machine() -> str:
    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError):
        if named := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            processor = named[1]
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return (
        f"{processor}, {os.cpu_count()} cores, {memory / 2**30:.0f} GiB, {platform.system()}, "
        f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}. "
        f"Load average over the last 5 minutes: {os.getloadavg()[1]:.1f}."
    )
