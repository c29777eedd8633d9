"""The parts that graphs and agents are built from, for building others like them."""

from troth.core._agent.approval import with_approval
from troth.core._agent.middleware import tool_chain
from troth.core._agent.unusable import fail_until_retried
from troth.core._kernel.calls import call
from troth.core._kernel.context import RunContext
from troth.core._kernel.generators import run_generator
from troth.core._kernel.policy import CallSpec, check_count, check_seconds
from troth.core._kernel.portal import block_on, blocking, blocking_iterator
from troth.core._kernel.shared import SharedValues
from troth.core._kernel.values import record_value
from troth.core._loading import is_document, load_module, load_object
from troth.core._log import log
from troth.core._models.model import held_back, sync_view
from troth.core._runner.workflow import Workflow
from troth.core._stores.wal import enter_wal
from troth.core._tracebacks import located, user_frames
from troth.core._values.codec import Codec
from troth.core._values.json_shape import JsonShape
from troth.core._values.plain import displayable
from troth.core._wording import choices_hint

__all__ = [
    "CallSpec",
    "Codec",
    "JsonShape",
    "RunContext",
    "SharedValues",
    "Workflow",
    "block_on",
    "blocking",
    "blocking_iterator",
    "call",
    "check_count",
    "check_seconds",
    "choices_hint",
    "displayable",
    "enter_wal",
    "fail_until_retried",
    "held_back",
    "is_document",
    "load_module",
    "load_object",
    "located",
    "log",
    "record_value",
    "run_generator",
    "sync_view",
    "tool_chain",
    "user_frames",
    "with_approval",
]
