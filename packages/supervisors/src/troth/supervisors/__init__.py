"""A model that leads a team of agents, by one of four strategies or by your own."""

from troth.core.teams import PlanAndExecute
from troth.supervisors._magentic import Magentic
from troth.supervisors._split import ModelSplit
from troth.supervisors._supervisor import SupervisorAgent

__all__ = ["Magentic", "ModelSplit", "PlanAndExecute", "SupervisorAgent"]
