"""Schemathesis makes valid and invalid requests from the server's own OpenAPI document."""

import json
import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

SCRIPTED = """
from troth.contract_verifier import ExecutionContract, Gate
from troth.core import Agent
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.tool_guard import Policy


def refund(order: int) -> str:
    return "Paid."


def script(request):
    said = request.messages[-1].text
    turns = {"refund": ToolCall("refund", {"order": 7}), "break": RuntimeError("Down.")}
    return turns.get(said, f"You said {said}.")


guards = [Policy(ask="refund"), Gate(ExecutionContract.text_answer("Help."), max_blocks=1)]
agent = Agent(ScriptedModel(script), tools=[refund], middleware=guards)
"""
CHECKS = "not_a_server_error content_type_conformance response_schema_conformance"


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_no_request_gets_a_500_or_a_reply_that_the_document_does_not_describe(serving, tmp_path):
    (tmp_path / "scripted.py").write_text(SCRIPTED)
    server = serving("serve", "scripted.py:agent")
    hooks = str(Path(__file__).with_name("api_fuzz_hooks.py"))
    options = {
        "--checks": ",".join(CHECKS.split()),
        "--phases": "coverage,fuzzing",
        "--max-examples": os.environ.get("TROTH_FUZZ_EXAMPLES", "16"),
        "--seed": os.environ.get("TROTH_FUZZ_SEED", "1"),
        "--generation-database": "none",
        "--suppress-health-check": "all",
        "--max-redirects": "0",
    }
    fuzz = subprocess.run(
        [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
        + [word for pair in options.items() for word in pair],
        cwd=tmp_path,
        env=os.environ | {"SCHEMATHESIS_HOOKS": hooks, "FUZZED_URL": server.url, "NO_PROXY": "*"},
        capture_output=True,
        text=True,
    )
    assert fuzz.returncode == 0, fuzz.stdout + fuzz.stderr
    calls = [json.loads(line) for line in (tmp_path / "calls.jsonl").read_text().splitlines()]
    print(f"{len(calls)} requests, with the statuses {sorted({call[2] for call in calls})}")
    assert max(status for _, _, status in calls) < 500
    paths = httpx.get(f"{server.url}/openapi.json", trust_env=False).json()["paths"]
    described = {(method, path) for path, methods in paths.items() for method in methods}
    worked = {(method, path) for method, path, status in calls if status < 300}
    assert described - worked <= {("get", "/openapi.json")}  # It skips its own source.
