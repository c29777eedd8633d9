"""Knows the messages that LangChain writes in the name of a model or a tool."""

import re
from collections.abc import Mapping

_GAVE_UP = re.compile(
    r"Model call limits exceeded|Model call failed after|Sorry, need more steps to"
    r"|(?:Tool|'[^']{1,200}' tool) call limit reached"
)
_STOP_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason")
_CUT_OFF = ("length", "max_tokens", "MAX_TOKENS", "content_filter", "refusal", "error", "aborted")


def gave_up(reply: str) -> bool:
    """Whether the reply is middleware's notice that it ended the run."""
    return bool(_GAVE_UP.match(reply))


def cut_off_by(metadata: object) -> str | None:
    """Why the provider stopped a reply before its end, if it did."""
    reasons = map(metadata.get, _STOP_KEYS) if isinstance(metadata, Mapping) else ()
    return next((reason for reason in reasons if reason in _CUT_OFF), None)


def is_human_reply(additional_kwargs: object) -> bool:
    """A person rejected the call, or replied in the tool's place. Either way it never ran."""
    is_marked = isinstance(additional_kwargs, Mapping) and additional_kwargs.get("lc_source")
    return is_marked == "hitl_interrupt_decision"
