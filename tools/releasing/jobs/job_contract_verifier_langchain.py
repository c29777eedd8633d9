from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage

from troth.contract_verifier import ExecutionContract
from troth.contract_verifier.langchain import Gate


class ScriptedChat(FakeMessagesListChatModel):
    def bind_tools(self, tools, **options):
        return self


def peek(path: str) -> str:
    """Read a file."""
    return "8080"


contract = ExecutionContract.text_answer(goal="Find the port", tools={"peek": "read"})
look = AIMessage("", tool_calls=[{"name": "peek", "args": {"path": "port.txt"}, "id": "1"}])
model = ScriptedChat(responses=[AIMessage("It is 80."), look, AIMessage("It is 8080.")])
state = create_agent(model, [peek], middleware=[Gate(contract)]).invoke({"messages": ["Port?"]})
assert state["messages"][-1].text == "It is 8080."
assert state["troth_verdict"]["outcome"] == "VERIFIED"
