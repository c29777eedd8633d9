"""Temporal's development server, whose history starts empty each time."""

import os
import subprocess
from pathlib import Path

from . import install, processes
from .processes import Command, ServerError

_PACKAGE = "temporalio-cli=1.7"


def start(folder: Path) -> dict[str, str]:
    if (server := processes.running(folder)) is None:
        server = launch(folder, programs(folder), processes.free_port())
    return {"TROTH_TEST_TEMPORAL_ADDRESS": f"127.0.0.1:{server.port}"}


def programs(folder: Path) -> Path:
    return install.conda_programs(folder, _PACKAGE)


def launch(folder: Path, programs: Path, port: int, *, keep: bool = False) -> processes.Server:
    """With `keep`, its history is in a file, and outlasts a restart."""
    # A home of its own keeps it from reading the user's profiles.
    environment = {"PATH": os.defpath, "HOME": str(folder)}
    program = programs / "temporal"
    options: Command = ["--db-filename", folder / "history.db"] if keep else []
    command = [program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", *options]
    server = processes.launch(folder, [*command, "--port", str(port)], environment, port)
    # It listens before its namespace can be used.
    probe: Command = [program, "workflow", "count", "--address", f"127.0.0.1:{port}"]

    def is_ready() -> bool:
        return subprocess.run(probe, env=environment, capture_output=True).returncode == 0

    if not processes.wait(is_ready, seconds=60):
        raise ServerError(f"temporal takes no requests. See {folder / 'server.log'}.")
    return server
