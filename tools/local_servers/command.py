"""Installs, starts and stops real servers on 127.0.0.1, all under .servers/.

eval "$(tools/servers start)"    # exports the variables that the tests read
tools/servers stop
"""

import argparse
import fcntl
import shlex
import sys
from collections.abc import Callable
from pathlib import Path

from . import chroma, chromium, ollama, postgres, processes, temporal
from .processes import ServerError

HOME = Path(__file__).resolve().parents[2] / ".servers"

# Each takes a folder of its own, and gives the variables that tell tests where it listens.
SERVERS: dict[str, Callable[[Path], dict[str, str]]] = {
    "chroma": chroma.start,
    "chromium": chromium.start,
    "ollama": ollama.start,
    "postgres": postgres.start,
    "temporal": temporal.start,
}


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="tools/servers", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("action", choices=["start", "stop"])
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(SERVERS)}; all by default")
    arguments = parser.parse_args()
    try:
        _act(arguments.action, arguments.names or list(SERVERS))
    except (ServerError, OSError) as error:
        print(f"tools/servers: {error}", file=sys.stderr)
        if arguments.action == "start":
            print("false")  # `eval` drops our exit status, and gives that of what it ran.
        return 1
    return 0


def _act(action: str, names: list[str]) -> None:
    if unknown := [name for name in names if name not in SERVERS]:
        raise ServerError(f"There is no server {unknown[0]!r}. Choose from: {', '.join(SERVERS)}.")
    HOME.mkdir(exist_ok=True)
    with (HOME / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for name in names:
            (_start if action == "start" else processes.stop)(HOME / name)


def _start(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    was_running = processes.running(folder) is not None
    try:
        variables = SERVERS[folder.name](folder)
    except BaseException:
        if not was_running:
            processes.stop(folder)
        raise
    for name, value in variables.items():
        print(f"export {name}={shlex.quote(value)}")
