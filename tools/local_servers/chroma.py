"""The Chroma server that comes with the project's own `chromadb`, starting empty each time."""

import os
import shutil
from pathlib import Path

from . import processes

_ROOT = Path(__file__).resolve().parents[2]


def start(folder: Path) -> dict[str, str]:
    if (server := processes.running(folder)) is None:
        program = _ROOT / os.environ.get("UV_PROJECT_ENVIRONMENT", ".venv") / "bin" / "chroma"
        if not program.exists():
            processes.say("Installing the project, for its Chroma")
            processes.run([_ROOT / "tools" / "uv", "sync", "--inexact", "--project", _ROOT], {})
        shutil.rmtree(data := folder / "data", ignore_errors=True)
        port = processes.free_port()
        options = ["--path", str(data), "--host", "127.0.0.1", "--port", str(port)]
        settings = {"PATH": os.defpath, "HOME": str(folder), "ANONYMIZED_TELEMETRY": "False"}
        server = processes.launch(folder, [program, "run", *options], settings, port)
    return {"TROTH_TEST_CHROMA_URL": f"chroma+http://127.0.0.1:{server.port}"}
