"""Servers for one user alone, who may crash and restart them. Their data is on a real disk."""

import contextlib
import fcntl
import os
import secrets
import shutil
import signal
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from . import postgres, processes, temporal
from .command import HOME


class _Private:
    """Use it in `with`. It keeps its port and its data over a restart."""

    def __enter__(self) -> Self:
        # TMPDIR may be closed to the user that Postgres runs as.
        self.folder = Path(tempfile.mkdtemp(prefix="troth-server-", dir="/tmp"))
        self.folder.chmod(0o755)
        self.port = processes.free_port()
        try:
            self._prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.crash()
        shutil.rmtree(self.folder, ignore_errors=True)

    def restart(self) -> None:
        self.crash()
        self.start()

    def _prepare(self) -> None:
        raise NotImplementedError

    def start(self) -> None:
        raise NotImplementedError

    def crash(self) -> None:
        raise NotImplementedError


class PrivatePostgres(_Private):
    """With Postgres's own defaults, so commits are synced, but for `settings`."""

    def __init__(self, **settings: object) -> None:
        self._settings, self._password = settings, secrets.token_hex(16)

    @property
    def url(self) -> str:
        return postgres.url_of(self.port, self._password)

    def _prepare(self) -> None:
        with _installing("postgres") as folder:
            self._programs = postgres.programs(folder)
        self._data = postgres.new_cluster(self._programs, self.folder / "cluster", self._password)

    def start(self) -> None:
        postgres.launch(self.folder, self._programs, self._data, self.port, self._settings)

    def crash(self) -> None:
        """With no checkpoint, and no flush of the commits that did not wait for the disk."""
        self._end(signal.SIGQUIT)

    def shut_down(self) -> None:
        """In good order, though its clients are thrown out."""
        self._end(signal.SIGINT)

    def _end(self, how: signal.Signals) -> None:
        if processes.running(self.folder) is not None:
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                os.kill(int((self._data / "postmaster.pid").read_text().split()[0]), how)
            processes.wait(lambda: processes.running(self.folder) is None, seconds=30)
        processes.stop(self.folder)


class PrivateTemporal(_Private):
    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    def _prepare(self) -> None:
        with _installing("temporal") as folder:
            self._programs = temporal.programs(folder)

    def start(self) -> None:
        temporal.launch(self.folder, self._programs, self.port, keep=True)

    def crash(self) -> None:
        if (server := processes.running(self.folder)) is not None:
            os.killpg(server.pid, signal.SIGKILL)
            processes.wait(lambda: processes.running(self.folder) is None, seconds=30)


@contextlib.contextmanager
def _installing(name: str) -> Iterator[Path]:
    (folder := HOME / name).mkdir(parents=True, exist_ok=True)
    with (HOME / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder
