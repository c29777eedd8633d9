"""LangChain against a real Ollama. The model is tiny, so this proves plumbing and not quality."""

import json

from langchain.agents import create_agent
from langchain_ollama import ChatOllama

from troth.contract_verifier import ExecutionContract, Harness, verify
from troth.contract_verifier.langchain import Gate, Recorder


def test_a_real_model_is_recorded_and_sent_back(ollama, tmp_path, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    shipped = []

    def ship(city: str) -> str:
        """Ship the parcel."""
        shipped.append(city)
        return "Shipped."

    options = {"temperature": 0, "seed": 7, "num_predict": 80, "reasoning": False}
    # Nothing closes this client, so it must keep no socket open.
    closing = {"headers": {"Connection": "close"}}
    model = ChatOllama(model=ollama.model, base_url=ollama.url, client_kwargs=closing, **options)
    # Shipping changes no file, so whatever the model says is BLOCKED.
    contract = ExecutionContract.code_change(goal="Ship the parcel")
    with Harness("shipper", tmp_path).start_run(contract) as run:
        agent = create_agent(model, [ship], middleware=[Gate(run, max_blocks=1)])
        config = {"callbacks": [Recorder(run)], "recursion_limit": 30}
        state = agent.invoke({"messages": ["Ship the parcel to Oslo."]}, config)

    records = [json.loads(line)["record"] for line in run.path.read_text().splitlines()]
    calls = [one for one in records if one["type"] == "tool_called" and one["name"] == "ship"]
    assert calls[0]["arguments"] == {"city": shipped[0]}
    replies = [message for message in state["messages"] if message.type == "ai"]
    used = [(r["model"], r["input_tokens"]) for r in records if r["type"] == "model_called"]
    assert used == [(ollama.model, reply.usage_metadata["input_tokens"]) for reply in replies]
    _, objection = [message for message in state["messages"] if message.type == "human"]
    assert "files_changed" in objection.text
    assert state["messages"][-1] is replies[-1]
    assert state["troth_verdict"]["outcome"] == verify(state, contract).outcome == "BLOCKED"
    assert run.result.verdict == verify(run.path)
