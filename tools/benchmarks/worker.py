"""A process in a runtime's own environment, which takes a sample whenever it is asked.

Usage: python -m benchmarks.worker RUNTIME
"""

import contextlib
import json
import os
import select
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from typing import get_args

from benchmarks import measure, peers
from benchmarks.environment import HOME, clean_variables
from benchmarks.work import Variant, Work

_PATIENCE_SECONDS = 600
_WORKS = {kind.__name__: kind for kind in get_args(Work)}


class Worker:
    """Starts its process when it is first asked, and again after a failure."""

    def __init__(self, runtime: str, python: Path) -> None:
        self._command = [python, "-m", __name__, runtime]
        self._process: subprocess.Popen[bytes] | None = None

    def sample(self, work: Work, variant: Variant) -> measure.Sample | None:
        """None if the process crashed, hung or gave a wrong result. It prints why."""
        process = self._process = self._process or self._start()
        request = json.dumps([type(work).__name__, asdict(work), variant])
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(f"{request}\n".encode())
        if not select.select([process.stdout], [], [], _PATIENCE_SECONDS)[0]:
            print(f"No answer came in {_PATIENCE_SECONDS} seconds.", file=sys.stderr)
        elif line := process.stdout.readline():
            return json.loads(line)
        self.close()
        return None

    def close(self) -> None:
        if process := self._process:
            self._process = None
            with process:
                process.kill()

    def _start(self) -> subprocess.Popen[bytes]:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        return subprocess.Popen(self._command, cwd=HOME, env=clean_variables(), **pipes)


def _serve(runtime: str) -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a library prints must not pass for an answer.
    peer, warm = peers.load(runtime), set()
    for line in sys.stdin:
        kind, fields, words = json.loads(line)
        work, variant = _WORKS[kind](**fields), tuple(words)
        if (work, variant) not in warm:
            warm.add((work, variant))
            measure.warm_up(peer, work, variant, Path())
        figures = measure.typical_sample(peer, work, variant, Path())
        print(json.dumps(figures), file=answers, flush=True)


if __name__ == "__main__":
    try:
        _serve(sys.argv[1])
    except Exception:  # noqa: BLE001
        sys.excepthook(*sys.exc_info())
        os._exit(1)  # A library's threads could keep the process alive.
