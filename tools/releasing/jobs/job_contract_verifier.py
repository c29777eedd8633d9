import json
import subprocess
from functools import partial
from importlib import import_module
from pathlib import Path


def step(name, arguments, result):
    call = {"id": name, "function": {"name": name, "arguments": json.dumps(arguments)}}
    reply = {"role": "tool", "tool_call_id": name, "content": result}
    return [{"role": "assistant", "tool_calls": [call]}, reply]


log = [  # Scripted: the tests run before the edit.
    *step("read_file", {"path": "app.py"}, "x = 1\n"),
    *step("bash", {"command": "cd . && pytest"}, "Exit code 0\n3 passed in 0.10s"),
    *step("edit_file", {"path": "app.py", "old": "1", "new": "2"}, "Done."),
    {"role": "assistant", "content": "Fixed."},
]
Path("log.json").write_text(json.dumps(log))
ran = subprocess.run(["troth-verify", "log.json", "--json"], capture_output=True, text=True)
assert ran.returncode == 1, ran
(failed,) = [rule for rule in json.loads(ran.stdout)["rules"] if rule["status"] == "fail"]
assert "changed afterwards" in failed["reason"], failed


def without_extras(refused):
    for extra in ("adk", "langchain", "langgraph"):
        adapter = partial(import_module, f"troth.contract_verifier.{extra}")
        refused(adapter, "contract-verifier", extra)
