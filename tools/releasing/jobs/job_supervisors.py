from troth.core import Agent
from troth.core.testing import ScriptedModel
from troth.supervisors import SupervisorAgent

team = [Agent(ScriptedModel([f"The {name}'s draft."]), name=name) for name in ("writer", "editor")]
lead = ScriptedModel(['{"reason": "It is edited.", "status": "done"}', "The final text."])
result = SupervisorAgent(lead, team, strategy="round_robin").run_sync("Write.")
assert (result.output.answer, result.usage.requests) == ("The final text.", 4)
