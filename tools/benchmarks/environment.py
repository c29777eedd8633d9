"""A virtual environment for each runtime, since their dependencies conflict."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks import peers

_REPOSITORY = Path(__file__).resolve().parents[2]
# Databases go here too. The temporary folder may be in memory, where a sync costs nothing.
HOME = _REPOSITORY / ".bench"
# Of the caller's variables only PATH is passed on, so no key or tracing setting gets through.
VARIABLES = {
    "AGNO_TELEMETRY": "false",
    "DO_NOT_TRACK": "1",
    "LANGCHAIN_TRACING_V2": "false",
    "LANGSMITH_TRACING": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYTHONPATH": str(_REPOSITORY / "tools"),
}


@dataclass(frozen=True)
class Installed:
    python: Path
    python_for_import: Path
    version: str


def install(runtime: str) -> Installed:
    """Create or update a runtime's environment."""
    peer = peers.load(runtime)
    python = bare = python_with(runtime, *peer.INSTALL)
    if not peer.INSTALL:
        return Installed(python, bare, "")
    if hasattr(peer, "INSTALL_FOR_IMPORT"):
        bare = python_with(f"{runtime}-bare", *peer.INSTALL_FOR_IMPORT)
    program = f"import importlib.metadata as m; print(m.version({peer.PACKAGE!r}))"
    version = subprocess.check_output([python, "-c", program], text=True).strip()
    return Installed(python, bare, version)


def clean_variables() -> dict[str, str]:
    return {"PATH": os.environ.get("PATH", os.defpath), **VARIABLES}


def python_with(name: str, *packages: str | Path) -> Path:
    """The interpreter of an environment of this name, which is made or updated as needed."""
    folder = HOME / f"{name}-{sys.implementation.cache_tag}"
    if not (python := folder / "bin" / "python").exists():
        _uv("venv", "--clear", "--python", sys.executable, folder)
    if packages:
        _uv("pip", "install", "--python", python, *packages)
    return python


def _uv(*arguments: str | Path) -> None:
    subprocess.run([_REPOSITORY / "tools/uv", "--quiet", *arguments], cwd=_REPOSITORY, check=True)
