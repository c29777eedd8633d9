import asyncio
import sys

from mcp import Client, StdioServerParameters

SERVER = """
from troth.serve import run_mcp_server
def shout(text: str) -> str:
    return text.upper()
run_mcp_server(shout, store="memory:")
"""


async def main():
    async with Client(StdioServerParameters(command=sys.executable, args=["-c", SERVER])) as client:
        tool = (await client.list_tools()).tools[0]
        reply = await client.call_tool(tool.name, {"input": "hello"})
        assert "HELLO" in reply.content[0].text, reply


asyncio.run(main())
