"""Times the verifier beside merely parsing the same JSON. A wrong verdict stops the benchmark."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks import agent_logs
from benchmarks.report import machine
from troth.contract_verifier import ExecutionContract, verify

_SAMPLES = 5
_CONTRACT = ExecutionContract.code_change("Fix the totals")
_HEADER = (
    "| Input | Whole command, s | Judging, s | Judging ÷ parsing | Judging ÷ that of a tenth |",
    "| --- | --- | --- | --- | --- |",
)


def _log(shape: agent_logs.Shape, folder: Path, tenths: int) -> None:
    agent_logs.write_log(folder / "log.jsonl", shape, tenths * 1_000_000)


_CASES: dict[str, Callable[[Path, int], None]] = {
    "10 MB log, typical": partial(_log, agent_logs.typical),
    "10 MB log, one output": partial(_log, agent_logs.one_output),
    "10 MB log, all short commands": partial(_log, agent_logs.dense),
    "1,000 stored runs": lambda folder, tenths: agent_logs.write_runs(folder, tenths * 100),
}


def report() -> str:
    rows = []
    for name, generate in _CASES.items():
        print(name, file=sys.stderr)
        with tempfile.TemporaryDirectory() as tenth, tempfile.TemporaryDirectory() as whole:
            generate(Path(tenth), 1)
            generate(Path(whole), 10)
            small, judging = _best(_judge, tenth), _best(_judge, whole)
            figures = (judging, judging / _best(_parse, whole), judging / small)
            cells = (f"{figure:.3g}" for figure in (_best(_command, whole), *figures))
            rows.append(f"| {name} | {' | '.join(cells)} |")
    return "\n".join([*_HEADER, *rows, "", machine()])


def _best(work: Callable[[Path], None], folder: str) -> float:
    times = []
    for _ in range(_SAMPLES):
        start = time.perf_counter()
        work(Path(folder))
        times.append(time.perf_counter() - start)
    return min(times)


def _judge(folder: Path) -> None:
    for file in folder.rglob("*.jsonl"):
        if (verdict := verify(file, _CONTRACT)).outcome != "VERIFIED":
            sys.exit(f"{file} should be VERIFIED, and is {verdict}")


def _parse(folder: Path) -> None:
    for file in folder.rglob("*.jsonl"):
        for line in file.read_bytes().splitlines():
            json.loads(line)


def _command(folder: Path) -> None:
    script = Path(sys.executable).with_name("troth-verify")
    subprocess.run([script, folder, "--json"], check=True, stdout=subprocess.DEVNULL)
