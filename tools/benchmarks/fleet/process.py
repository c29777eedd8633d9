"""A module in a process of its own, and what Linux says that a process has used."""

import contextlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from benchmarks.environment import VARIABLES


class Child:
    """It reads and writes lines of JSON, and ends when its input does."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.pid, self._process = process.pid, process

    def ask(self, request: object) -> Any:
        print(json.dumps(request), file=self._process.stdin, flush=True)
        if not (line := self._process.stdout.readline()):
            sys.exit(f"{self._process.args[-1]} has failed. Its error is above.")
        return json.loads(line)

    def megabytes(self, figure: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(rf"{figure}:\s+(\d+)", status)[0]) * 1024 / 1e6


@contextlib.contextmanager
def child(module: str, setup: object, python: str = sys.executable) -> Iterator[Child]:
    """It is ready once it has answered `setup`."""
    with subprocess.Popen(
        [python, "-m", f"benchmarks.fleet.{module}"],
        env={"PATH": os.environ.get("PATH", os.defpath), **VARIABLES},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            (started := Child(process)).ask(setup)
            yield started
        finally:
            process.kill()


def idle_seconds() -> float:
    """Summed over the machine's cores. It shows whether other programs took what was left."""
    idle, waiting_for_disk = Path("/proc/stat").read_text().split()[4:6]
    return (int(idle) + int(waiting_for_disk)) / os.sysconf("SC_CLK_TCK")


def cpu_seconds(roots: Mapping[str, int]) -> dict[str, float]:
    """That of each process with all its descendants, whether they have ended or not."""
    parents, ticks = {}, {}
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            fields = (path / "stat").read_text().rpartition(")")[2].split()
            parents[int(path.name)] = int(fields[1])
            ticks[int(path.name)] = sum(map(int, fields[11:15]))

    def of_tree(root: int) -> int:
        return ticks[root] + sum(of_tree(pid) for pid, parent in parents.items() if parent == root)

    return {name: of_tree(pid) / os.sysconf("SC_CLK_TCK") for name, pid in roots.items()}
