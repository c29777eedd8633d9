"""Durable runs for LLM agents: recorded calls never run twice."""

from troth.core._agent.agent import Agent
from troth.core._agent.middleware import Middleware, ToolRequest
from troth.core._agent.pipelines import cache_step, compose, retry
from troth.core._agent.tool import Tool, tool
from troth.core._graph.context_mode import ContextMode
from troth.core._graph.graph import AgentGraph
from troth.core._graph.routing import END, START
from troth.core._graph.state_type import MergePolicy
from troth.core._kernel.asks import InterruptRequest, ask
from troth.core._kernel.context import current
from troth.core._kernel.parallel import parallel
from troth.core._kernel.policy import Retry
from troth.core._kernel.step import step
from troth.core._kernel.values import now, sleep, uuid
from troth.core._models.usage import Budget
from troth.core._runner.parking import Parking
from troth.core._runner.result import Result
from troth.core._runner.runner import Runner
from troth.core._runner.workflow import workflow
from troth.core._stability import beta, deprecated, stable

__all__ = [
    "END",
    "START",
    "Agent",
    "AgentGraph",
    "Budget",
    "ContextMode",
    "InterruptRequest",
    "MergePolicy",
    "Middleware",
    "Parking",
    "Result",
    "Retry",
    "Runner",
    "Tool",
    "ToolRequest",
    "ask",
    "beta",
    "cache_step",
    "compose",
    "current",
    "deprecated",
    "now",
    "parallel",
    "retry",
    "sleep",
    "stable",
    "step",
    "tool",
    "uuid",
    "workflow",
]
