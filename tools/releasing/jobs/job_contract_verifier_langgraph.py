from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph

from troth.contract_verifier import ExecutionContract
from troth.contract_verifier.langgraph import Gate

graph = StateGraph(MessagesState)
graph.add_node("scripted", lambda state: {"messages": AIMessage("Fixed it.")})
graph.add_edge(START, "scripted")
graph.add_edge("scripted", "gate")
Gate(ExecutionContract.code_change(goal="Fix it"), max_blocks=1).add_to(graph, back_to="scripted")
_, _, objection, _ = graph.compile().invoke({"messages": ["Fix it."]})["messages"]
assert "BLOCKED" in objection.text
