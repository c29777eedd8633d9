import sys
from pathlib import Path

from troth.core import Agent
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.toolkits import MCP, Files, Web

model = ScriptedModel([ToolCall("write_file", {"path": "note.txt", "content": "Hello"}), "Done."])
assert Agent(model, tools=[Files(".")]).run_sync("Write a note.").output == "Done."
assert Path("note.txt").read_text() == "Hello"


def without_extras(refused):
    refused(Web, "toolkits", "web")
    refused(MCP.stdio(sys.executable, "-c", "").__enter__, "toolkits", "mcp")
