import sys

from troth.core import Agent
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.toolkits import MCP

SERVER = """
from mcp.server import MCPServer
server = MCPServer("shop")
@server.tool()
def refund(order: int) -> str:
    return f"Refunded order {order}."
server.run()
"""
model = ScriptedModel([ToolCall("refund", {"order": 7}), "Done."])
with MCP.stdio(sys.executable, "-c", SERVER) as tools:
    Agent(model, tools=[tools]).run_sync("Refund order 7.")
assert model.requests[-1].messages[-1].text == "Refunded order 7."
