"""The `troth worker` processes."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Self

from local_servers.processes import ServerError

from . import outside
from .waiting import until

_WORKLOAD = f"{Path(__file__).with_name('workload.py')}:graph"
_OPTIONS = ("--max-runs", "25", "--longest-sleep", "0.5")
_LEASE_SECONDS = 5
_READY, _START_SECONDS = "Working on ", 120


def store_url(server_url: str, user: str) -> str:
    """The name tells the witness who wrote a record."""
    return f"{server_url}?lease_seconds={_LEASE_SECONDS}&application_name={user}"


class Worker:
    def __init__(self, name: str, folder: Path, temporal: str, postgres: str) -> None:
        self.name = name
        self.hold = outside.hold_file(folder, name)
        self._log = folder / f"{name}.log"
        command = [sys.executable, "-m", "troth.cli", "worker", _WORKLOAD, *_OPTIONS]
        whereabouts = {outside.FOLDER_VARIABLE: str(folder), outside.WORKER_VARIABLE: name}
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*command, "--temporal", temporal, "--store", store_url(postgres, name)],
                cwd=folder,
                env=os.environ | whereabouts,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def is_alive(self) -> bool:
        return self.process.poll() is None

    @property
    def said(self) -> str:
        return self._log.read_text(errors="replace")

    async def ready(self) -> None:
        await until(lambda: _READY in self.said or not self.is_alive, at_most=_START_SECONDS)
        if _READY not in self.said:
            raise ServerError(f"{self.name} did not start. It said:\n{self.said[-3000:]}")


class Workers:
    """Use it in `with`, which ends them all, the frozen ones too."""

    def __init__(self, folder: Path, temporal: str, postgres: str) -> None:
        self._settings = folder, temporal, postgres
        self._started: list[Worker] = []
        self.slots: dict[int, Worker] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end_all()

    def end_all(self) -> None:
        for worker in self._started:
            worker.process.kill()
        for worker in self._started:
            worker.process.wait()

    async def fill(self, slot: int) -> None:
        self._started.append(worker := Worker(f"worker-{len(self._started) + 1}", *self._settings))
        self.slots[slot] = worker
        await worker.ready()

    def living(self) -> set[str]:
        return {worker.name for worker in self._started if worker.is_alive}
