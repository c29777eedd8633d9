"""What the default local embedder costs, in a process of its own."""

import asyncio
import os
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.environment import VARIABLES
from benchmarks.rag.measure import milliseconds, peak_megabytes
from benchmarks.report import cell, table
from troth.rag import Index, LocalEmbedder

_DOCS = Path(__file__).resolve().parents[3] / "docs"
_QUESTION = "How do I resume a run that stopped after step {}?"
_QUERIES = 200


def report() -> str:
    print("model", file=sys.stderr)
    # The caller's variables say where models are kept and fetched.
    environment = {**os.environ, **VARIABLES}
    return subprocess.check_output([sys.executable, "-m", __name__], env=environment, text=True)


async def _measure() -> str:
    embedder, seconds = LocalEmbedder(), []
    await embedder.embed(["A warm-up."], purpose="query")
    for number in range(_QUERIES):
        start = time.perf_counter()
        await embedder.embed([_QUESTION.format(number)], purpose="query")
        seconds.append(time.perf_counter() - start)
    async with Index(":memory:", embedder=embedder) as index:
        start = time.perf_counter()
        added = await index.add_folder(_DOCS, include=["*.md"])
        rate = added.chunks / (time.perf_counter() - start)
    if added.failed or not added.chunks:
        sys.exit(f"{_DOCS} was not indexed whole: {added}")
    tokens = added.usage.input_tokens / added.chunks
    figures = [*milliseconds(seconds).values(), rate, tokens, peak_megabytes()]
    heads = ["Query, median ms", "Query, p95 ms", "Chunks a second", "Tokens a chunk", "Peak MB"]
    return table(["Embedder", *heads], [[f"`{embedder.name}`", *map(cell, figures)]])


if __name__ == "__main__":
    print(asyncio.run(_measure()), end="")
