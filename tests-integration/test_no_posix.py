"""Nothing needs POSIX at import time."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def faults_of(modules, **env):
    command = [sys.executable, HERE / "import_without_posix.py", *modules]
    ran = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.splitlines()


@pytest.mark.slow
def test_every_module_imports_without_posix():
    modules = [
        ".".join(file.relative_to(source).with_suffix("").parts).removesuffix(".__init__")
        for source in HERE.parent.glob("packages/*/src")
        for file in source.rglob("*.py")
        # The one runs the command, and the others are a template's sample project.
        if file.name != "__main__.py" and "_templates" not in file.parent.parent.parts
    ]
    assert {"troth.cli", "troth.core._stores.sqlite"} <= set(modules)
    assert faults_of(sorted(modules)) == []


def test_a_module_that_needs_posix_is_found(tmp_path):
    needy = {
        "locks": "import fcntl",
        "forks": "import os.path\nos.register_at_fork(after_in_child=print)",
        "kills": "from signal import SIGKILL",
        "default": "import os\ndef open(flags=os.O_NOFOLLOW): ...",
    }
    careful = {
        "late": "def lock():\n    import fcntl",
        "asks": "import os\nFLAGS = getattr(os, 'O_NOFOLLOW', 0)",
        "chooses": "import sys\nif sys.platform != 'win32':\n    import fcntl",
        "library": "import subprocess, multiprocessing.resource_tracker",
    }
    for name, code in (needy | careful).items():
        (tmp_path / f"sample_{name}.py").write_text(code)
    faults = faults_of([f"sample_{name}" for name in needy | careful], PYTHONPATH=str(tmp_path))
    assert [line.partition(":")[0] for line in faults] == [f"sample_{name}" for name in needy]
