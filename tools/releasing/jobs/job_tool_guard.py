from troth.core import Agent
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.tool_guard import MaxTries

calls = []


def get_order(number: int) -> str:
    """Look up an order."""
    calls.append(number)
    raise ConnectionError("HTTP 500")


model = ScriptedModel([ToolCall("get_order", {"number": 7})] * 3 + ["Orders are down."])
result = Agent(model, tools=[get_order], middleware=[MaxTries(2)]).run_sync("Where is order 7?")
assert (result.output, calls) == ("Orders are down.", [7, 7])
