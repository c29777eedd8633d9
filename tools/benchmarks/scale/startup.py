"""The wall time of `troth --help`, beside that of an interpreter that does nothing."""

import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.environment import clean_variables
from benchmarks.measure import expect
from benchmarks.report import cell
from benchmarks.scale.finding import Finding, milliseconds, under

_TRIES_A_ROUND = 4


def findings(folder: Path, rounds: int) -> Iterator[Finding]:
    def printed(*command: str | Path) -> str:
        return subprocess.check_output(command, cwd=folder, env=clean_variables(), text=True)

    troth = Path(sys.executable).with_name("troth")
    printed(troth, "--help")  # Writes the bytecode.
    helps, bares = [], []
    for _ in range(rounds * _TRIES_A_ROUND):
        with milliseconds(helps):
            text = printed(troth, "--help")
        with milliseconds(bares):
            printed(sys.executable, "-c", "pass")
        expect("the start of the help", text.lower().split()[:2], ["usage:", "troth"])
    bare = f"; `python -c pass` takes {cell(statistics.median(bares))} ms"
    yield under("`troth --help`", helps, 150, "ms", bare)
