"""Checks of options, hints and logs, so that a library on Troth reports faults as Troth does."""

from troth.core._extras import missing_extra
from troth.core._kernel.policy import check_count, check_seconds
from troth.core._log import log
from troth.core._tracebacks import located, told_to_a_model, user_frames
from troth.core._values.plain import displayable
from troth.core._wording import choices_hint

__all__ = [
    "check_count",
    "check_seconds",
    "choices_hint",
    "displayable",
    "located",
    "log",
    "missing_extra",
    "told_to_a_model",
    "user_frames",
]
