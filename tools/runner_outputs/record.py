"""Records what real test runners print, as data for the verifier's tests.

    python tools/runner_outputs/record.py NAME...

Each runner must be on PATH. `NODE_MODULES` names a folder with the JavaScript ones.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from projects import PROJECTS, Project

OUTPUTS = Path(__file__).parents[2] / "packages/contract-verifier/tests/runner_outputs"
CASES = ("passing", "failing", "skipped", "empty")
QUIET = {
    "DO_NOT_TRACK": "1",
    "DENO_NO_UPDATE_CHECK": "1",
    "npm_config_update_notifier": "false",
    "GOTELEMETRY": "off",
    "GOTOOLCHAIN": "local",
    "COMPOSER_ALLOW_SUPERUSER": "1",
    "COMPOSER_DISABLE_NETWORK": "1",
}


def run(command: str, folder: Path) -> tuple[int, str]:
    done = subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env=os.environ | QUIET,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=300,
    )
    output = done.stdout.decode(errors="replace").replace(str(folder), "/app")
    tools = (Path(entry).parent for entry in os.environ["PATH"].split(os.pathsep))
    for place in sorted({str(tool) for tool in tools if len(tool.parts) > 2}, reverse=True):
        output = output.replace(place, "/opt/tool")
    return done.returncode, output.replace(str(Path.home()), "/home/user")


def record(project: Project, folder: Path) -> dict[str, object]:
    runs = []
    for case in CASES:
        shutil.rmtree(folder, ignore_errors=True)
        for name, text in project.files(case).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        if (folder / "package.json").exists() and "NODE_MODULES" in os.environ:
            (folder / "node_modules").symlink_to(os.environ["NODE_MODULES"])
        for command in project.commands:
            exit_code, output = run(command, folder)
            runs.append(
                {"case": case, "command": command, "exit_code": exit_code, "output": output}
            )
    return {"version": run(project.version, folder)[1].splitlines()[0], "runs": runs}


if __name__ == "__main__":
    OUTPUTS.mkdir(exist_ok=True)
    for runner in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            recording = record(PROJECTS[runner], Path(scratch).resolve() / "app")
        text = json.dumps(recording, indent=1, ensure_ascii=False)
        (OUTPUTS / f"{runner}.json").write_text(text + "\n", encoding="utf-8")
