"""Forked children, each in a process group that ends with it."""

import contextlib
import os
import resource
import signal
import traceback
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

_MOST_BYTES = 4 * 2**30  # A mutant may fill a list for ever.


class ToolError(Exception):
    """The run cannot be trusted, so it stops."""


@contextlib.contextmanager
def forked(work: Callable[[Callable[[Any], None]], object], log: Path) -> Iterator[Connection]:
    """Run `work` in a child, and give the connection on which its messages arrive."""
    reader, writer = Pipe(duplex=False)
    if not (pid := os.fork()):
        try:
            os.setsid()
            resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
            output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
            os.dup2(output, 1)
            os.dup2(output, 2)
            work(writer.send)
        except BaseException:  # noqa: BLE001 - the child must never return to the parent's code
            traceback.print_exc()
        finally:
            os._exit(0)
    writer.close()
    try:
        yield reader
    finally:
        os.kill(pid, signal.SIGKILL)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        reader.close()
