"""The parts of `--scale`."""

import importlib
import sys
import tempfile
import traceback
from collections.abc import Sequence
from pathlib import Path

from benchmarks.environment import HOME
from benchmarks.report import machine, table

# Each is a module with `findings(folder, rounds)`.
PARTS = ("tenfold", "resume", "paused", "memory", "threads", "startup")


def report(parts: Sequence[str], rounds: int) -> tuple[str, bool]:
    """The Markdown, and whether a part crashed or gave a wrong result."""
    rows, has_failed = [], False
    HOME.mkdir(exist_ok=True)
    for part in dict.fromkeys(parts):
        print(part, file=sys.stderr)
        try:
            with tempfile.TemporaryDirectory(dir=HOME) as folder:
                module = importlib.import_module(f"{__package__}.{part}")
                for found in module.findings(Path(folder), rounds):
                    verdict = "met" if found.is_met else "MISSED"
                    rows.append([found.label, found.measured, found.target, verdict])
        except Exception:  # noqa: BLE001 - The other parts' figures are still worth having.
            traceback.print_exc()
            rows.append([f"The part `{part}`", "failed", "right answers", "MISSED"])
            has_failed = True
    lines = table(["Check", "Measured", "Target", "Verdict"], rows)
    return f"{lines}\n\nA figure is a median, with its range in brackets. {machine()}", has_failed
