"""Runs other programs, and names a check's failure."""

import os
import shlex
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
UV = ROOT / "tools" / "uv"
IN_CI = os.environ.get("CI", "").lower() in ("true", "1")


class ReleaseError(Exception):
    """A check failed. The message says why, and what to do."""


def refuse(faults: Iterable[str]) -> None:
    if found := list(faults):
        raise ReleaseError("\n".join(found))


def run(
    *command: str | Path, cwd: Path = ROOT, env: Mapping[str, str] | None = None, stdin: str = ""
) -> str:
    words = list(map(str, command))
    try:
        ran = subprocess.run(
            words, cwd=cwd, env=env, input=stdin, capture_output=True, encoding="utf-8", timeout=600
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ReleaseError(f"`{shlex.join(words)}` did not run to its end: {error}") from error
    if ran.returncode:
        raise ReleaseError(f"`{shlex.join(words)}` failed:\n{(ran.stdout + ran.stderr)[-4000:]}")
    return ran.stdout
