"""A clean virtual environment, and the small real jobs that run in it."""

import os
import re
import shutil
import venv
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from packaging.utils import canonicalize_name

from .programs import IN_CI, ReleaseError, run
from .workspace import Package

JOBS = Path(__file__).parent / "jobs"
_SERVERS = {
    "postgres": "TROTH_TEST_POSTGRES_URL",
    "temporal": "TROTH_TEST_TEMPORAL_ADDRESS",
    "rag_pgvector": "TROTH_TEST_POSTGRES_URL",
}
_NO_TELEMETRY = {
    "ANONYMIZED_TELEMETRY": "False",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LANGSMITH_TRACING": "false",
    "ORT_DISABLE_TELEMETRY": "1",
}


def job_of(package: Package, extra: str | None = None) -> str:
    return package.source.name + (f"_{extra}" if extra else "")


def variables_without(pattern: str) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not re.match(pattern, name)}


@dataclass(frozen=True)
class Environment:
    folder: Path

    @classmethod
    def create(cls, folder: Path) -> "Environment":
        venv.create(folder, clear=True, symlinks=True)
        return cls(folder)

    @property
    def python(self) -> Path:
        return self.folder / "bin" / "python"

    @property
    def libraries(self) -> Path:
        return next(self.folder.glob("lib/python*/site-packages"))

    def installed(self) -> dict[str, metadata.Distribution]:
        found = metadata.distributions(path=[str(self.libraries)])
        return {canonicalize_name(one.name): one for one in found}

    def megabytes(self) -> float:
        files = [file for file in self.libraries.rglob("*") if file.is_file()]
        return sum(file.stat().st_size for file in files if file.suffix != ".pyc") / 1e6

    def do(self, jobs: Iterable[str], *arguments: str) -> str:
        """Run jobs in one process, each in an empty folder. Gives a note on any that it skips."""
        names, note = [], ""
        for job in jobs:
            if job not in _SERVERS or os.environ.get(_SERVERS[job]):
                names.append(job)
            elif IN_CI:
                raise ReleaseError(f"{_SERVERS[job]} is not set. Run `tools/servers start` first.")
            else:
                note += f"; skipped the job {job}, as {_SERVERS[job]} is not set"
        work = self.folder / "work"
        shutil.rmtree(work, ignore_errors=True)
        shutil.copytree(JOBS, work)
        settings = variables_without(r"PYTHON|VIRTUAL_ENV|TEMPORAL_|TROTH_(?!TEST_)")
        (bytecode := self.folder.parent / "bytecode").mkdir(exist_ok=True)
        settings |= _NO_TELEMETRY | {
            "PATH": f"{self.python.parent}:{os.defpath}",
            "PYTHONPATH": str(work / "startup"),
            "PYTHONDONTWRITEBYTECODE": "1",
            "TROTH_TEST_BYTECODE": str(bytecode),
        }
        run(self.python, "-P", work / "__main__.py", *arguments, *names, cwd=work, env=settings)
        return note
