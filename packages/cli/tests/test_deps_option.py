"""`--deps`, around a scripted model."""

SHOP = """
from troth.core import Agent, current
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel

def make_deps():
    return {"shelf": 3}

def count() -> int:
    return current().deps["shelf"]

def reply(request):
    last = request.messages[-1]
    return last.text if last.role == "tool" else ToolCall("count")

agent = Agent(ScriptedModel(reply), tools=[count])
"""


def test_a_function_makes_the_deps_and_a_tool_that_fails_is_shown(in_process, tmp_path):
    (tmp_path / "shop.py").write_text(SHOP)
    ran = in_process("troth run shop.py:agent Count --deps shop.py:make_deps")
    assert (ran.stdout, "failed" in ran.stderr) == ("3\n", False)
    assert "    failed: TypeError: " in in_process("troth run shop.py:agent Count").stderr
    assert "Try shop.py:agent, " in in_process("troth run shop.py", 2).stderr
