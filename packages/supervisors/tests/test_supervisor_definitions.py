"""The package's names, and mistakes that are caught before any model is called."""

import re

import pytest

from troth import supervisors
from troth.core import Agent, AgentGraph
from troth.core.errors import DefinitionError
from troth.core.testing import ScriptedModel
from troth.supervisors import Magentic, ModelSplit, PlanAndExecute, SupervisorAgent

MODEL = ScriptedModel([])
WRITER = Agent(MODEL, name="writer")


async def takes_nothing(): ...


def test_exports_are_pinned_and_marked():
    names = "Magentic ModelSplit PlanAndExecute SupervisorAgent"
    assert supervisors.__all__ == names.split()
    assert all("__stability__" in vars(getattr(supervisors, name)) for name in names.split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "gpt"}, "needs a Model"),
        ({"model": ModelSplit(planner=MODEL, executor=MODEL, keep=["writr"])}, "mean 'writer'?"),
        ({"agents": []}, "has no agents"),
        ({"agents": WRITER}, "come in a list"),
        ({"agents": {"writer": WRITER}}, "come in a list"),
        ({"agents": {WRITER}}, "come in a list"),
        ({"agents": ["writer"]}, "Give the object itself"),
        ({"agents": [MODEL]}, "Write `Agent(model"),
        ({"agents": [AgentGraph()]}, "Call it from a function"),
        ({"agents": [lambda text: text]}, "a named function"),
        ({"agents": [takes_nothing]}, "takes one text"),
        ({"agents": [WRITER, Agent(MODEL, name="Writer")]}, "Two members"),
        ({"agents": [WRITER, WRITER]}, "Two members"),
        ({"strategy": "magnetic"}, "Did you mean 'magentic'?"),
        ({"strategy": Magentic}, "`Magentic()`"),
        ({"strategy": print}, "async def strategy(team)"),
        ({"strategy": takes_nothing}, "async def strategy(team)"),
        ({"max_rounds": 0}, "max_rounds"),
        ({"name": ""}, "name"),
        ({"prompts": {"plann": "Go."}}, "Did you mean 'plan'?"),
        ({"prompts": {"plan": " "}}, "not blank"),
        ({"prompts": "Go."}, "a dict of texts"),
    ],
)
def test_a_bad_supervisor_is_refused(options, message):
    with pytest.raises(DefinitionError, match=re.escape(message)):
        SupervisorAgent(**{"model": MODEL, "agents": [WRITER]} | options)


@pytest.mark.parametrize(
    ("kind", "bad"),
    [
        (PlanAndExecute, {"concurrency": 0}),
        (PlanAndExecute, {"max_subtasks": "5"}),
        (PlanAndExecute, {"approve": "no"}),
        (Magentic, {"max_stalls": -1}),
        (Magentic, {"max_replans": 1.5}),
        (ModelSplit, {"planner": "big"}),
        (ModelSplit, {"executor": WRITER}),
        (ModelSplit, {"keep": WRITER}),
        (ModelSplit, {"keep": [WRITER]}),
    ],
)
def test_a_bad_option_is_named(kind, bad):
    needed = {"planner": MODEL, "executor": MODEL} if kind is ModelSplit else {}
    with pytest.raises(DefinitionError, match=next(iter(bad))):
        kind(**needed | bad)


@pytest.mark.parametrize("name", ["round_robin", "Round-Robin", " round robin "])
def test_a_strategy_is_found_however_it_is_spelt(name):
    assert "review" in SupervisorAgent(MODEL, [WRITER], strategy=name).prompts
