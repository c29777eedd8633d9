"""Limits on an agent's tools that hold across parallel calls, pauses and crashes."""

from troth.tool_guard._breaker import CircuitBreaker
from troth.tool_guard._checks import Checks
from troth.tool_guard._defaults import default_guards
from troth.tool_guard._errors import CheckFailed, ToolRefused, TriesExhausted
from troth.tool_guard._loops import NoLoops
from troth.tool_guard._masks import mask_personal_data, mask_secrets
from troth.tool_guard._max_result import MaxResult
from troth.tool_guard._max_tries import MaxTries
from troth.tool_guard._plain.limits import Limits
from troth.tool_guard._policy import Policy
from troth.tool_guard._rate_limit import RateLimit
from troth.tool_guard._rules import Rule
from troth.tool_guard._stats import Spread, ToolStats, tool_stats
from troth.tool_guard._timeout import Timeout

__all__ = [
    "CheckFailed",
    "Checks",
    "CircuitBreaker",
    "Limits",
    "MaxResult",
    "MaxTries",
    "NoLoops",
    "Policy",
    "RateLimit",
    "Rule",
    "Spread",
    "Timeout",
    "ToolRefused",
    "ToolStats",
    "TriesExhausted",
    "default_guards",
    "mask_personal_data",
    "mask_secrets",
    "tool_stats",
]
