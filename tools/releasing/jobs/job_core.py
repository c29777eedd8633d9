from pathlib import Path

from troth.core import Agent, Runner, ask
from troth.core.loading import load_object
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel

refunds = []


def refund(order: int) -> str:
    """Refund an order.

    Args:
        order: Its number.
    """
    if ask("Refund?", order, expect=bool):
        refunds.append(order)
    return "Refunded."


agent = Agent(ScriptedModel([ToolCall("refund", {"order": 7}), "Done."]), tools=[refund])
with Runner("sqlite:///runs.db") as runner:
    paused = runner.run_sync(agent, "Refund order 7.")
with Runner("sqlite:///runs.db") as runner:
    done = runner.resume_sync(agent, paused.run_id, answers={paused.pending[0].id: True})
assert (done.output, refunds) == ("Done.", [7])


def without_extras(refused):
    Path("agent.yaml").write_text("name: a")
    refused(lambda: Runner("postgresql://127.0.0.1/app").run_sync(str.upper, "a"), "postgres")
    refused(lambda: load_object("agent.yaml"), "serve")
