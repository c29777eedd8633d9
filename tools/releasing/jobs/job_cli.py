import subprocess
from pathlib import Path


def troth(*words):
    ran = subprocess.run(["troth", *words], capture_output=True, text=True, input="")
    if ran.returncode:
        raise RuntimeError(ran.stderr.strip())
    return ran.stdout


Path("app.py").write_text("def shout(text: str) -> str:\n    return text.upper()\n")
assert "HELLO" in troth("run", "app.py:shout", "hello")


def without_extras(refused):
    refused(lambda: troth("runs", "--store", "postgresql://127.0.0.1/app"), "postgres")
    refused(lambda: troth("mcp", "app.py:shout"), "serve", "mcp")
