"""The pieces of Markdown that every report shares."""

import contextlib
import os
import platform
import re
import sqlite3
from collections.abc import Sequence
from pathlib import Path


def cell(value: float | None, scale: float = 1.0) -> str:
    if value is None:
        return "failed"
    return f"{value * scale:,.0f}" if value * scale >= 99.95 else f"{value * scale:#.3g}"


def in_brackets(values: Sequence[float]) -> str:
    """The least and the greatest, to follow a median. One value has none."""
    return f" ({cell(min(values))}\N{EN DASH}{cell(max(values))})" if len(values) > 1 else ""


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
