"""What `troth serve` is given: an agent with the default guards."""

from benchmarks.serve.work import look_up, pieces_for
from troth.core import Agent, tool
from troth.core.models import AssistantMessage, Model, Reply, ToolCall, Usage
from troth.tool_guard import default_guards

_USAGE = Usage(input_tokens=10, output_tokens=5)


class _Scripted(Model):
    """Unlike `ScriptedModel`, it keeps no requests, which would count as the server's memory."""

    name, price = "scripted", None

    async def complete(self, request, on_delta):
        if len(request.messages) == 1:
            return Reply(AssistantMessage(tool_calls=(ToolCall("look_up", {"order": 7}),)), _USAGE)
        said = []
        async for piece in pieces_for(request.messages[0].text):
            said.append(piece)
            on_delta(piece)
        return Reply(AssistantMessage("".join(said)), _USAGE)


agent = Agent(_Scripted(), tools=[tool(look_up, idempotent=True)], middleware=default_guards())
