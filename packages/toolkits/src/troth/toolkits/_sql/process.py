"""Starts the worker for one job, and sees that it ends."""

import asyncio
import contextlib
import marshal
import sys
from pathlib import Path
from typing import Any

from troth.toolkits._errors import ToolkitError

Record = dict[str, Any]

_WORKER = Path(__file__).with_name("worker.py")
# The worker stops itself on time. It is killed only when stuck inside one step, and a write is
# given longer, since that step may be its commit.
_READ_GRACE_SECONDS, _WRITE_GRACE_SECONDS = 1, 30


async def run_job(job: Record) -> Record:
    pipe, writes = asyncio.subprocess.PIPE, job["kind"] == "write"
    try:
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-I", "-S", _WORKER, stdin=pipe, stdout=pipe, stderr=pipe
        )
    except OSError as error:
        raise ToolkitError(f"The process for SQLite could not be started: {error}.") from error
    try:
        grace = _WRITE_GRACE_SECONDS if writes else _READ_GRACE_SECONDS
        async with asyncio.timeout(job["timeout"] + grace):
            output, errors = await process.communicate(marshal.dumps(job))
    except TimeoutError:
        if not writes:
            return {"fault": "interrupt", "detail": ""}
        output, errors = b"", b"it ran past the time limit, and was killed"
    finally:
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
    if process.returncode != 0 or not output:
        lines = errors.decode(errors="replace").splitlines() or [f"status {process.returncode}"]
        advice = "Query the data to see whether the change was made." if writes else "Try again."
        raise ToolkitError(f"The process for SQLite gave no result: {lines[-1]}. {advice}")
    reply: Record = marshal.loads(output)
    return reply
