"""The parts that graphs and agents are built from, for building others like them."""

from troth.core._agent.approval import with_approval
from troth.core._agent.middleware import tool_chain
from troth.core._agent.unusable import fail_until_retried
from troth.core._kernel.calls import call
from troth.core._kernel.context import RunContext
from troth.core._kernel.generators import run_generator
from troth.core._kernel.policy import CallSpec
from troth.core._kernel.shared import SharedValues
from troth.core._kernel.values import record_value
from troth.core._models.model import held_back
from troth.core._runner.workflow import Workflow
from troth.core._values.codec import Codec
from troth.core._values.json_shape import JsonShape

__all__ = [
    "CallSpec",
    "Codec",
    "JsonShape",
    "RunContext",
    "SharedValues",
    "Workflow",
    "call",
    "fail_until_retried",
    "held_back",
    "record_value",
    "run_generator",
    "tool_chain",
    "with_approval",
]
