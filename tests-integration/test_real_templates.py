"""Each template on a real Ollama, untouched after `troth new`, through `troth serve agent.yaml`.

The model is tiny, so this proves plumbing and not quality. It may ramble for minutes, so a run
is cancelled once it has had its time and a model call is on record.
"""

import subprocess
import sys
import time

import httpx
import pytest

from troth.core import Runner
from troth.serve import list_templates, load_spec, write_template

SECONDS = 5
FIRST_TOOL = {
    "customer-support": "get_order",
    "data-analyst": "sql_schema",
    "research-assistant": "read_source",
    "code-reviewer": "run_tests",
    "rag-chatbot": "search_documents",
}
# A reply that fails a check, or that is cut off or misshapen. Any other error is the template's.
POOR_ANSWERS = ("CheckFailed", "ModelError")


def run_for_a_while(api, text):
    run = api.post(f"/runs?wait={SECONDS}", json={"input": text}).raise_for_status().json()
    path, deadline = f"/runs/{run['id']}", time.monotonic() + 90
    while run["status"] == "running" and not run["usage"]["requests"]:
        assert time.monotonic() < deadline, "The model never replied."
        run = api.get(f"{path}?wait=1").raise_for_status().json()
    if run["status"] in ("running", "paused"):
        api.post(f"{path}/cancel")  # It may have ended meanwhile.
    return api.get(f"{path}?wait=20").raise_for_status().json()


@pytest.mark.parametrize("name", list_templates())
def test_a_new_template_is_served_and_calls_the_model(name, ollama, serving, tmp_path):
    model = f"ollama:{ollama.model}"
    new = ["new", name, "--model", model, "--base-url", ollama.url]
    subprocess.run([sys.executable, "-m", "troth.cli", *new], cwd=tmp_path, check=True)
    server = serving("serve", "agent.yaml")
    with httpx.Client(base_url=server.url, timeout=60, trust_env=False) as api:
        agent = api.get("/agent").json()
        run = run_for_a_while(api, agent["examples"][0])
        verdict = api.get(f"/runs/{run['id']}/verdict").json()
    server.stop()
    with Runner(f"sqlite:///{tmp_path}/.troth/runs.db") as runner:
        journal = runner.journal_sync(run["id"])
    calls = [(call.kind, call.name, call.state) for call in journal.calls.values()]
    print(name, run["status"], run["error"], run["usage"], verdict["outcome"], calls)

    assert (agent["name"], run["workflow"]) == (name, name)
    assert ("model", model, "finished") in calls
    assert run["usage"]["input_tokens"] > 100
    assert run["usage"]["output_tokens"] > 0
    offered = next(item["tools"] for item in journal.content.values() if "tools" in item)
    assert offered[0]["name"] == FIRST_TOOL[name]
    assert run["status"] in ("done", "failed", "stalled", "limit", "cancelled")
    assert run["status"] != "failed" or run["error"]["type"] in POOR_ANSWERS
    assert "grounded" in [rule["id"] for rule in verdict["rules"]]
    assert run["status"] == "done" or verdict["outcome"] == "BLOCKED"


def test_one_line_gives_the_chatbot_search_by_meaning(downloads, tmp_path):
    write_template("rag-chatbot", tmp_path)
    file = tmp_path / "agent.yaml"

    def found():
        with load_spec(file) as spec, Runner() as runner:
            [search] = spec.runnable.tools

            async def ask():
                return await search(query="My computer went missing")

            return runner.run_sync(ask).output

    assert found().startswith("No passage was found.")
    file.write_text(file.read_text().replace("  search: keyword", "  search: hybrid"))
    assert found().startswith("[doc:handbook/equipment.md#L")
