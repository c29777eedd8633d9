"""Runs a command in a process group of its own, and leaves nothing of that group behind.

asyncio's subprocesses do not serve: their `wait` lasts while any background child holds the
pipe, and a cancel during their start leaves the group alive.
"""

import asyncio
import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

_GRACE_SECONDS = 1.0
_CHUNK_BYTES = 65_536
_MAX_PIPE_CHUNKS = 16  # A process that left the group could write for ever.
# The second `read` returns only when the pipe closes, which is when this process has died.
_WARDEN = 'read group || exit; read never; kill -s KILL -- "-$group"'


async def run_in_group(
    arguments: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    on_output: Callable[[bytes], None],
) -> int | None:
    """The exit status as a shell reports it, or None on a timeout."""
    with _warden() as guard:
        process = subprocess.Popen(
            arguments,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # With no terminal, a password prompt fails instead of waiting.
        )
        guard(process.pid)
        return await _see_out(process, timeout, on_output)


@contextlib.contextmanager
def _warden() -> Iterator[Callable[[int], None]]:
    """Gives a function that names a group, to be killed if this process is killed outright.

    The warden has a session of its own, so no signal to the command or to the agent reaches it.
    """
    with subprocess.Popen(
        ["/bin/sh", "-c", _WARDEN],
        bufsize=0,
        cwd="/",
        env={},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as warden:

        def guard(group: int) -> None:
            assert warden.stdin is not None
            with contextlib.suppress(BrokenPipeError):
                warden.stdin.write(b"%d\n" % group)

        try:
            yield guard
        finally:
            warden.kill()


async def _see_out(
    process: "subprocess.Popen[bytes]", timeout: float, on_output: Callable[[bytes], None]
) -> int | None:
    loop = asyncio.get_running_loop()
    assert process.stdout is not None
    pipe = process.stdout.fileno()

    def read_chunk() -> bool:
        try:
            chunk = os.read(pipe, _CHUNK_BYTES)
        except BlockingIOError:
            return False
        if chunk:
            on_output(chunk)
        else:
            loop.remove_reader(pipe)
        return bool(chunk)

    try:
        os.set_blocking(pipe, False)
        loop.add_reader(pipe, read_chunk)
        status = await _status_within(process, timeout)
        if status is None:
            _signal_group(process, signal.SIGTERM)  # A chance to remove lock files.
            await _status_within(process, _GRACE_SECONDS)
        return status
    finally:
        # Nothing here awaits, so a second cancel cannot cut the cleanup short.
        _signal_group(process, signal.SIGKILL)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)
        for _ in range(_MAX_PIPE_CHUNKS):
            if not read_chunk():
                break
        loop.remove_reader(pipe)
        process.stdout.close()


async def _status_within(process: "subprocess.Popen[bytes]", seconds: float) -> int | None:
    deadline, pause = time.monotonic() + seconds, 0.001
    while (status := process.poll()) is None:
        if (left := deadline - time.monotonic()) <= 0:
            return None
        await asyncio.sleep(min(pause, left))
        pause = min(pause * 1.5, 0.05)
    return 128 - status if status < 0 else status


def _signal_group(process: "subprocess.Popen[bytes]", number: int) -> None:
    # macOS reports a group of only zombies as a permission error.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)
