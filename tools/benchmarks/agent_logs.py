"""Generates Claude Code logs and stored runs of a given size, each of which is VERIFIED."""

import json
import random
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from troth.contract_verifier import ExecutionContract, Harness

_Call = tuple[str, dict[str, str], str]  # A tool, its arguments and its result.
_PASSED = "============ 12 passed in 0.31s ============"
_ALL_TESTS: _Call = ("Bash", {"command": "python -m pytest -q"}, _PASSED)


def _code(chance: random.Random, lines: int) -> str:
    return "".join(f"    total_{n} = scale(rows[{chance.randrange(999)}])\n" for n in range(lines))


def _fix(path: str, text: str) -> list[_Call]:
    edit = {"file_path": path, "old_string": "total_0 = scale", "new_string": "total_0 = shift"}
    return [("Read", {"file_path": path}, text), ("Edit", edit, "The file has been updated.")]


def typical(chance: random.Random, size: int) -> Iterator[list[_Call]]:
    """About 5 KB of log for each call."""
    for n in count():
        tests = {"command": f"cd /repo && python -m pytest tests/test_m{n}.py -v 2>&1 | tail -80"}
        listing = "".join(f"tests/test_m{n}.py::test_{i} PASSED [ 50%]\n" for i in range(70))
        yield [
            ("Bash", {"command": f"grep -rn scale_{n} src | head -40"}, _code(chance, 40)),
            *_fix(f"/repo/src/m{n}.py", _code(chance, 400)),
            ("Bash", tests, listing + _PASSED),
        ]


def dense(chance: random.Random, size: int) -> Iterator[list[_Call]]:
    """Short commands, no two alike, and almost no output."""
    for n in count():
        yield [
            ("Bash", {"command": f"cat src/m{n}.py"}, _code(chance, 2)),
            ("Bash", {"command": f"pytest tests/test_m{n}.py"}, "Exit code 1\n1 failed in 0.3s"),
            ("Bash", {"command": f"sed -i 's/scale/shift/' src/m{n}.py && git diff --stat"}, ""),
            ("Bash", {"command": f"pytest tests/test_m{n}.py 2>&1 | tail -1"}, _PASSED),
        ]


def one_output(chance: random.Random, size: int) -> Iterator[list[_Call]]:
    """A single test run that prints the whole size."""
    listing = "".join(f"tests/test_m.py::test_{n:07} PASSED [ 50%]\n" for n in range(size // 44))
    tests: _Call = ("Bash", {"command": "make test"}, listing + _PASSED)
    yield [*_fix("/repo/src/m.py", _code(chance, 9)), tests]


Shape = Callable[[random.Random, int], Iterator[list[_Call]]]


def write_log(path: Path, shape: Shape, size: int) -> None:
    ids = count()

    def line(role: str, *blocks: object) -> str:
        number = next(ids)
        links = {"uuid": f"{number:036}", "parentUuid": f"{number - 1:036}", "sessionId": "0" * 36}
        message = {"role": role, "content": list(blocks)}
        return json.dumps({"type": role, **links, "cwd": "/repo", "message": message}) + "\n"

    def lines(call: _Call) -> str:
        use = {"type": "tool_use", "id": f"toolu_{next(ids):024}", "name": call[0]}
        result = {"type": "tool_result", "tool_use_id": use["id"], "content": call[2]}
        result["is_error"] = call[2].startswith("Exit code")
        return line("assistant", use | {"input": call[1]}) + line("user", result)

    with path.open("w") as file:
        written = file.write(line("user", {"type": "text", "text": "Fix the totals."}))
        for calls in shape(random.Random(1), size):
            written += file.write("".join(map(lines, calls)))
            if written >= size:
                break
        file.write(lines(_ALL_TESTS) + line("assistant", {"type": "text", "text": "Fixed."}))


def write_runs(folder: Path, runs: int) -> None:
    """Runs of 20 pieces of evidence, with about 5 KB of output."""
    harness, chance = Harness("benchmark", folder), random.Random(1)
    for n in range(runs):
        with harness.start_run(ExecutionContract.code_change(f"Fix bug {n}")) as run:
            for part in range(4):
                path, tests = f"src/m{n}_{part}.py", f"pytest tests/test_m{n}_{part}.py"
                run.record_model_call("scripted", input_tokens=900, output_tokens=90)
                run.record_file_read(path, byte_count=1842)
                run.record_command(tests, exit_code=1, output=_code(chance, 30) + "1 failed in 1s")
                run.record_file_changed(path)
                run.record_command(tests, exit_code=0, output=_PASSED)
            run.record_final_output("Fixed.")
