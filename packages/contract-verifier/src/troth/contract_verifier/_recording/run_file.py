"""The file of one run, as its writer sees it."""

import os
import time
from pathlib import Path
from typing import Self

import msgspec

from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._stored.chain import Fault, link, read_chain
from troth.contract_verifier._stored.records import Record, RunStarted

_BINARY = getattr(os, "O_BINARY", 0)


class RunFile:
    """`entries` are the records as a later reader will see them, so both judge alike."""

    def __init__(self, path: Path) -> None:
        self.path, self.digest = path, ""
        self.entries: list[tuple[int, Record | Fault]] = []
        self._tick = self._size = self._lines = 0

    @classmethod
    def create(cls, path: Path, started: RunStarted) -> Self:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
        except OSError as error:
            if path.is_file():
                raise VerifierError(
                    f"There is already a run at {path}. Use another id, or `resume_run`."
                ) from None
            raise VerifierError(
                f"Cannot create {path}: {error.strerror}. Give a writable `artifact_dir`."
            ) from None
        file = cls(path)
        file.append(started)
        return file

    @classmethod
    def reopen(cls, path: Path) -> Self:
        try:
            data = path.read_bytes()
        except OSError as error:
            raise VerifierError(f"Cannot read {path}: {error.strerror}. Check the id.") from None
        chain, file = read_chain(data, str(path)), cls(path)
        for line, entry in chain.entries:
            if isinstance(entry, Fault):
                raise VerifierError(f"Line {line} of {path} {entry.what}. Start a new run.")
            file._tick = entry.tick
        file.entries, file.digest = chain.entries, chain.digest
        file._size, file._lines = len(data), data.count(b"\n")
        if not data.endswith(b"\n"):
            file._write(b"\n", sync=False)
        return file

    @property
    def tick(self) -> int:
        return self._tick

    def next_tick(self) -> int:
        self._tick += 1
        return self._tick

    def append(self, record: Record, *, sync: bool = False) -> None:
        stamped = msgspec.structs.replace(record, tick=self.next_tick(), time=round(time.time(), 3))
        line, digest, stored = link(stamped, self.digest)
        self._write(line, sync=sync)
        self.digest = digest
        self.entries.append((self._lines, stored))

    def _write(self, line: bytes, *, sync: bool) -> None:
        try:
            with open(os.open(self.path, os.O_WRONLY | os.O_APPEND | _BINARY), "ab", 0) as file:
                if os.fstat(file.fileno()).st_size != self._size:
                    raise VerifierError(
                        f"Something else has written to {self.path}. A run has one writer at "
                        "a time: go on with `resume_run`, or start a new run."
                    )
                try:
                    rest = memoryview(line)
                    while rest:
                        rest = rest[file.write(rest) or 0 :]
                    if sync:
                        os.fsync(file.fileno())
                except BaseException:
                    file.truncate(self._size)  # Half a line would spoil the next one too.
                    raise
        except OSError as error:
            raise VerifierError(
                f"Cannot write to {self.path}: {error.strerror}. The record was not stored."
            ) from error
        self._size += len(line)
        self._lines += 1
