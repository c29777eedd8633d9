"""One phase in a process of its own: `python -m benchmarks.rag.measure SIDE PHASE DATA STORE`."""

import contextlib
import json
import pkgutil
import re
import resource
import statistics
import sys
import time
from pathlib import Path
from typing import Any

from benchmarks.rag import corpus
from benchmarks.rag.corpus import K, Query

_SIDES = {
    "troth": "troth_side:Side",
    "chroma": "chroma_side:Side",
    "chroma-textless": "chroma_side:TextlessSide",
}
# The source of a query is nearly always its nearest chunk, so fewer means a broken search.
_LEAST_FOUND = 0.5


def index(side: str, data: Path, store: Path) -> dict[str, Any]:
    opener, start = _opener(side), time.perf_counter()
    with contextlib.closing(opener(store)) as opened:
        chunks = opened.add(data)
    seconds = time.perf_counter() - start
    size = sum(file.stat().st_size for file in store.rglob("*") if file.is_file())
    return {"chunks": chunks, "index": seconds, "index_peak": peak_megabytes(), "disk": size / 1e6}


def reopen(side: str, data: Path, store: Path) -> dict[str, Any]:
    query, start = corpus.queries(data)[0], time.perf_counter()
    with contextlib.closing(_opener(side)(store)) as opened:
        found = opened.search(query)
        seconds = time.perf_counter() - start
    _check_one(query, found, filtered=False)
    return {"reopen": seconds}


def search(side: str, data: Path, store: Path) -> dict[str, Any]:
    queries = corpus.queries(data)
    with contextlib.closing(_opener(side)(store)) as opened:
        figures = {
            f"{name}_{statistic}": value
            for name, filtered in (("query", False), ("filtered", True))
            for statistic, value in _timed(opened, queries, filtered).items()
        }
        nearest = [opened.nearest(query) for query in queries]
    return {**figures, "nearest": nearest, "search_peak": peak_megabytes()}


def milliseconds(seconds: list[float]) -> dict[str, float]:
    p95 = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    return {"median": 1e3 * statistics.median(seconds), "p95": 1e3 * p95}


def peak_megabytes() -> float:
    # On Linux, `ru_maxrss` starts from the parent's peak, and the parent made the corpus.
    if sys.platform == "linux":
        return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024e-6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def _opener(side: str) -> Any:
    """Imported late, so that a process holds one library."""
    return pkgutil.resolve_name(f"benchmarks.rag.{_SIDES[side]}")


def _timed(opened: Any, queries: list[Query], filtered: bool) -> dict[str, float]:
    opened.search(queries[-1], filtered=filtered)
    seconds, sources = [], 0
    for query in queries:
        start = time.perf_counter()
        found = opened.search(query, filtered=filtered)
        seconds.append(time.perf_counter() - start)
        _check_one(query, found, filtered)
        sources += query.source in found
    if sources < _LEAST_FOUND * len(queries):
        sys.exit(f"Only {sources} of {len(queries)} queries found the chunk they were made from.")
    return milliseconds(seconds)


def _check_one(query: Query, found: list[int], filtered: bool) -> None:
    if len(set(found)) != K:
        sys.exit(f"{query.text!r} should find {K} chunks, and found {found}.")
    if filtered and (teams := set(map(corpus.team_of, found))) != {query.team}:
        sys.exit(f"A filter on {query.team} gave chunks of {sorted(teams)}.")


PHASES = {"index": index, "reopen": reopen, "search": search}

if __name__ == "__main__":
    side, phase, *folders = sys.argv[1:]
    print(json.dumps(PHASES[phase](side, *map(Path, folders))))
