"""Lints GitHub's workflows with actionlint, and their scripts with ShellCheck."""

import fcntl
from pathlib import Path

from local_servers import install
from local_servers.processes import ServerError

from .programs import ROOT, ReleaseError, run


def lint(root: Path) -> str:
    files = sorted(root.glob(".github/workflows/*.y*ml"))
    if not files:
        raise ReleaseError(f"There are no workflows in {root / '.github/workflows'}.")
    home = ROOT / ".servers" / "actionlint"
    home.mkdir(parents=True, exist_ok=True)
    try:
        with (home / "lock").open("w") as lock:  # Tests may be installing it too.
            fcntl.flock(lock, fcntl.LOCK_EX)
            programs = install.conda_programs(home, "actionlint=1.7", "shellcheck=0.11")
    except ServerError as error:
        raise ReleaseError(str(error)) from error
    run(programs / "actionlint", "-shellcheck", programs / "shellcheck", *files, cwd=root)
    return ", ".join(file.name for file in files)
