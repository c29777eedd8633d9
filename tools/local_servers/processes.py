"""Runs one server per folder in the background, and ends only what it started."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

Command = Sequence["str | Path"]
_launched: list["subprocess.Popen[bytes]"] = []  # They outlive `launch`, and are reaped later.


class ServerError(Exception):
    """A server could not be installed, started or stopped."""


class Server(NamedTuple):
    pid: int
    born: str  # Process ids are reused, so the id alone could name a stranger.
    port: int


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run(command: Command, env: Mapping[str, str]) -> None:
    """Run a set-up command to its end, showing its output only if it fails."""
    done = subprocess.run(
        command,
        env={**os.environ, **env},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    if done.returncode:
        raise ServerError(f"`{' '.join(map(str, command))}` failed:\n{done.stdout[-3000:]}")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def running(folder: Path) -> "Server | None":
    _launched[:] = [process for process in _launched if process.poll() is None]
    try:
        server = Server(**json.loads((folder / "server.json").read_text()))
    except (FileNotFoundError, ValueError, TypeError):
        return None
    return server if server.born and _birth(server.pid) == server.born else None


def launch(folder: Path, command: Command, env: Mapping[str, str], port: int) -> Server:
    """Start a server in a process group of its own, and wait until it listens."""
    log = folder / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    _launched.append(process)
    server = Server(process.pid, _birth(process.pid), port)
    (folder / "server.json").write_text(json.dumps(server._asdict()))
    wait(lambda: process.poll() is not None or _listens(port), seconds=60)
    if process.poll() is not None or not _listens(port):
        ending = log.read_text(errors="replace")[-3000:]
        raise ServerError(f"{folder.name} did not start. The end of {log}:\n{ending}")
    return server


def stop(folder: Path) -> None:
    if (server := running(folder)) is not None:
        for request in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(server.pid, request)
            if wait(lambda: running(folder) is None, seconds=10):
                break
        else:
            raise ServerError(f"{folder.name} (process {server.pid}) would not end.")
        say(f"Stopped {folder.name}.")
    (folder / "server.json").unlink(missing_ok=True)


def _birth(pid: int) -> str:
    """When a process started, or nothing if it has ended."""
    if Path("/proc/self/stat").exists():  # Small containers have no `ps`.
        try:
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        except OSError:
            return ""
        state, born = fields[0], fields[19]
    else:
        command = ["ps", "-o", "state=,lstart=", "-p", str(pid)]
        shown = subprocess.run(command, capture_output=True, text=True).stdout
        state, _, born = shown.strip().partition(" ")
    return "" if state.startswith("Z") else born.strip()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return met
