"""Looks for itself: runs a command, or opens a file. Only the caller's own code leads here."""

import contextlib
import hashlib
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from troth.contract_verifier._recording.masking import MAX_TEXT

_CHUNK = 1 << 20


def run_command(command: str, folder: Path, timeout: float) -> tuple[int | None, str]:
    """The exit status, or None after `timeout` seconds, and the output."""
    # A file, because a pipe would stay open for as long as any stray child lived.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            shell=True,
            executable=shutil.which("bash") if os.name == "posix" else None,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            status: int | None = process.wait(timeout)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            with contextlib.suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
            process.wait()
        size = output.seek(0, os.SEEK_END)
        output.seek(max(0, size - 8 * MAX_TEXT))
        return status, output.read().decode(errors="replace")


def file_fault(file: Path, *, exists: bool, contains: str | None, sha256: str | None) -> str:
    """What is wrong with a file, to follow its name. Empty if nothing is."""
    if not exists:
        return "exists, and should not" if os.path.lexists(file) else ""
    try:
        if not file.exists():
            return "does not exist"
        if (contains is not None or sha256 is not None) and not file.is_file():
            return "is not a file"
        if contains is not None and not _holds(file, contains):
            return "does not hold the expected text"
        if sha256 is not None:
            with file.open("rb") as opened:
                if hashlib.file_digest(opened, "sha256").hexdigest() != sha256.lower():
                    return "has another hash"
    except OSError as error:
        return f"cannot be read ({error.strerror})"
    return ""


def _holds(file: Path, wanted: str) -> bool:
    wanted, tail = wanted.replace("\r\n", "\n"), ""
    with file.open(encoding="utf-8-sig", errors="replace") as opened:
        while chunk := opened.read(_CHUNK):
            if wanted in (text := tail + chunk):
                return True
            tail = text[-len(wanted) :]
    return False
