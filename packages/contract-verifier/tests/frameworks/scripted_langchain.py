"""A scripted chat model for LangChain, and a hand-built graph around it."""

import os
import uuid

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from .workbench import calls_in

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
ASK = {"messages": [{"role": "user", "content": "Fix add"}]}
_USAGE = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}


class ScriptedChat(BaseChatModel):
    """A turn is text, a message, a call or a list of calls."""

    turns: list
    model: str = "scripted"
    heard: list = []  # noqa: RUF012

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        self.heard.append(messages[-1])
        turn = self.turns[len(self.heard) - 1]
        if isinstance(turn, str):
            turn = AIMessage(turn, usage_metadata=_USAGE)
        elif not isinstance(turn, AIMessage):
            calls = [{"name": n, "args": a, "id": uuid.uuid4().hex} for n, a in calls_in(turn)]
            turn = AIMessage("", tool_calls=calls, usage_metadata=_USAGE)
        return ChatResult(generations=[ChatGeneration(message=turn)])


def loop(turns, tools, *, end=END, state=MessagesState):
    """`tools` is a list of them, or a node that runs them."""
    model = ScriptedChat(turns=turns)
    graph = StateGraph(state)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    is_list = isinstance(tools, list)
    graph.add_node("tools", ToolNode(tools, handle_tool_errors=True) if is_list else tools)
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition, {"tools": "tools", END: end})
    graph.add_edge("tools", "model")
    return graph
