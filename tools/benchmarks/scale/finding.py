"""A line of the report, and what the parts share to make one."""

import contextlib
import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

from benchmarks.report import cell, in_brackets


@dataclass(frozen=True)
class Finding:
    label: str
    measured: str
    target: str
    is_met: bool


def under(label: str, values: Sequence[float], limit: float, unit: str, note: str = "") -> Finding:
    """The median is judged, and the range is shown."""
    median = statistics.median(values)
    ends = in_brackets(values)
    return Finding(
        label, f"{cell(median)} {unit}{ends}{note}", f"under {limit:g} {unit}", median < limit
    )


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


@contextlib.contextmanager
def milliseconds(times: list[float]) -> Iterator[None]:
    started = time.perf_counter()
    yield
    times.append((time.perf_counter() - started) * 1e3)
