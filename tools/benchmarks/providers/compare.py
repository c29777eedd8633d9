"""Runs each case on Troth and on the SDK in turn, each time in a new process."""

import os
import subprocess
import sys
from collections.abc import Sequence
from importlib.metadata import version

from benchmarks.environment import VARIABLES
from benchmarks.providers import work
from benchmarks.report import cell, machine, table

_ROUNDS = 7
_TIMEOUT_SECONDS = 300
_ENVIRONMENT = {"PATH": os.environ.get("PATH", os.defpath), **VARIABLES}


def report(apis: Sequence[str]) -> tuple[str, bool]:
    """The Markdown, and whether any case failed."""
    command = [sys.executable, "-m", "benchmarks.providers.server"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=_ENVIRONMENT, **pipes) as server:
        url = f"http://127.0.0.1:{int(server.stdout.readline())}"
        rows = [_row(api, case, url) for api in apis for case in work.CASES]
    packages = dict.fromkeys(["troth-providers", *(work.SDKS[api][0] for api in apis)])
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    figures = table(["API", "CPU for", "Troth", "SDK", "Troth ÷ SDK", "All rounds"], rows)
    return f"{figures}\n\n{versions}. {machine()}", any(cell(None) in row for row in rows)


def _row(api: str, case: str, url: str) -> list[str]:
    print(api, case, file=sys.stderr)
    label, scale = work.CASES[case]
    try:
        rounds = [[_measure(c, api, case, url) for c in ("troth", "sdk")] for _ in range(_ROUNDS)]
    except subprocess.SubprocessError as error:
        print(error, file=sys.stderr)
        return [f"`{api}`", label, *[cell(None)] * 4]
    # A shared machine's speed drifts, so only figures from one round are compared.
    rounds.sort(key=lambda pair: pair[0] / pair[1])
    ratios = [f"{ours / theirs:.2f}" for ours, theirs in rounds]
    figures = [cell(seconds, scale) for seconds in rounds[_ROUNDS // 2]]
    return [f"`{api}`", label, *figures, ratios[_ROUNDS // 2], f"{ratios[0]} to {ratios[-1]}"]


def _measure(*arguments: str) -> float:
    command = [sys.executable, "-m", "benchmarks.providers.measure", *arguments]
    return float(subprocess.check_output(command, env=_ENVIRONMENT, timeout=_TIMEOUT_SECONDS))
