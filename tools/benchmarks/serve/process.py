"""A server in a process and a folder of its own, and what Linux says that it has used."""

import contextlib
import os
import re
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.environment import VARIABLES


@dataclass(frozen=True)
class Server:
    port: int
    pid: int
    folder: Path

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self, figure: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(rf"{figure}:\s+(\d+)", status)[0]) * 1024 / 1e6

    def runs_done(self) -> int:
        with contextlib.closing(sqlite3.connect(self.folder / ".troth/runs.db")) as db:
            return db.execute("SELECT count(*) FROM runs WHERE status = 'done'").fetchone()[0]


@contextlib.contextmanager
def serving(command: list[str]) -> Iterator[Server]:
    environment = {"PATH": os.environ.get("PATH", os.defpath), **VARIABLES}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True
        ) as process,
    ):
        try:
            if not (found := re.search(r"127\.0\.0\.1:(\d+)", line := process.stderr.readline())):
                raise SystemExit(f"The server did not start: {line}{process.stderr.read()}")
            yield Server(int(found[1]), process.pid, Path(folder))
        finally:
            process.kill()
