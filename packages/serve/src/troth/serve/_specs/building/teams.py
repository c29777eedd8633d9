"""`team`: members under the agent that the spec's own keys describe."""

from typing import Any

from troth.core import Agent
from troth.core.teams import TeamAgent
from troth.patterns import DebateAgent, ReflectiveAgent, TeamLeadAgent
from troth.serve._specs.building.agents import Setting, agent_of
from troth.serve._specs.building.models import model_of
from troth.serve._specs.format.source import Part
from troth.supervisors import Magentic, ModelSplit, PlanAndExecute, SupervisorAgent


def team_of(root: Part, setting: Setting) -> TeamAgent:
    team, name = root["team"], root.get("name")
    members = [agent_of(m, key, setting, inherits=True) for key, m in team["members"].items()]
    lead = agent_of(root, name, setting, sees=[one for member in members for one in member.tools])
    options = {"name": name, "version": setting.version}
    options |= root.options("description") | team.options("prompts", "max_rounds")
    plan = team.options("concurrency", "max_subtasks", "approve")
    with team.blamed():
        strategy: Any = team.get("strategy", "plan_and_execute")
        match strategy:
            case "debate":
                rounds = {"rounds": options.pop("max_rounds")} if "max_rounds" in team else {}
                return DebateAgent(lead, members, **rounds, **options)
            case "reflect":
                options |= team.options("threshold")
                return ReflectiveAgent(lead, critic=members[0], **options)
            case "team_lead":
                plan.setdefault("concurrency", 8)
                options["plan"] = PlanAndExecute(**plan)
                return TeamLeadAgent(lead, _by_skill(team["members"], members), **options)
            case "plan_and_execute":
                strategy = PlanAndExecute(**plan)
            case "magentic":
                strategy = Magentic(**team.options("max_stalls", "max_replans"))
        return SupervisorAgent(_split(team, lead, setting), members, strategy=strategy, **options)


def _by_skill(parts: Part, members: list[Agent]) -> dict[str, list[Agent]]:
    skills: dict[str, list[Agent]] = {}
    for member in members:
        for skill in parts[member.name]["skills"].listed() or [member.name]:
            skills.setdefault(skill, []).append(member)
    return skills


def _split(team: Part, lead: Agent, setting: Setting) -> Agent | ModelSplit:
    if "executor" not in team:
        return lead
    keep = [name for name, member in team["members"].items() if "model" in member]
    executor = model_of(team["executor"], setting.resources)
    return ModelSplit(planner=lead, executor=executor, keep=keep)
