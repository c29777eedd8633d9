"""Indexing, queries, memory and size beside embedded Chroma, on the same vectors."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.environment import VARIABLES
from benchmarks.rag import corpus
from benchmarks.report import cell, table

Figures = dict[str, float]
Runner = Callable[[str, str, Path, Path], dict[str, Any]]

_QUERIES = 200
_REOPENINGS = 3
_ENVIRONMENT = {"PATH": os.environ.get("PATH", os.defpath), **VARIABLES}
_ROWS = {
    "index": "Indexing, s",
    "textless": "Indexing, with Chroma given no texts, s",
    "query_median": "Query, median ms",
    "query_p95": "Query, p95 ms",
    "filtered_median": "Filtered query, median ms",
    "filtered_p95": "Filtered query, p95 ms",
    "recall": "Vector recall@10",
    "reopen": "First answer in a new process, s",
    "index_peak": "Peak memory when indexing, MB",
    "search_peak": "Peak memory when searching, MB",
    "disk": "On disk, MB",
}


def report(sizes: Sequence[int]) -> str:
    return markdown({size: measured(size, _QUERIES, _in_new_process) for size in sizes})


def measured(size: int, queries: int, run: Runner) -> list[Figures]:
    """Troth's figures and Chroma's."""
    with tempfile.TemporaryDirectory() as folder:
        exact = corpus.write(data := Path(folder), size, min(queries, size))
        own, peer = (_figures(side, data, size, exact, run) for side in ("troth", "chroma"))
        textless = _indexed("chroma-textless", data, size, run)
    return [own | {"textless": own["index"]}, peer | {"textless": textless["index"]}]


def markdown(by_size: dict[int, list[Figures]]) -> str:
    rows = [
        [f"{size:,}", label, cell(own[key]), cell(peer[key]), cell(own[key] / peer[key])]
        for size, (own, peer) in by_size.items()
        for key, label in _ROWS.items()
    ]
    return table(["Chunks", "Figure", "Troth", "Chroma", "Troth ÷ Chroma"], rows)


def recall(found: list[list[int]], exact: list[list[int]]) -> float:
    return statistics.mean(len({*a} & {*b}) / len(b) for a, b in zip(found, exact, strict=True))


def _indexed(side: str, data: Path, size: int, run: Runner) -> Figures:
    figures = run(side, "index", data, data / side)
    if figures["chunks"] != size:
        sys.exit(f"{side} should hold {size:,} chunks, and holds {figures['chunks']:,}.")
    return figures


def _figures(side: str, data: Path, size: int, exact: list[list[int]], run: Runner) -> Figures:
    figures, store = _indexed(side, data, size, run), data / side
    reopenings = [run(side, "reopen", data, store)["reopen"] for _ in range(_REOPENINGS)]
    figures |= run(side, "search", data, store)
    figures["recall"] = recall(figures.pop("nearest"), exact)
    return figures | {"reopen": statistics.median(reopenings)}


def _in_new_process(side: str, phase: str, data: Path, store: Path) -> dict[str, Any]:
    print(side, phase, file=sys.stderr)
    command = [sys.executable, "-m", "benchmarks.rag.measure", side, phase, data, store]
    return json.loads(subprocess.check_output(command, cwd=data, env=_ENVIRONMENT, timeout=1800))
