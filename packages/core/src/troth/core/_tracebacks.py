"""An error as others are shown it: with the user's own frames, and without secrets."""

import re
import traceback
from types import FrameType

from troth.core._journal.secrets import masked_copy
from troth.core._stability import beta
from troth.core._values.plain import valid_unicode

_PLUMBING = {"troth", "anyio", "asyncio", "concurrent", "importlib", "_frozen_importlib"}
_LONGEST_MESSAGE = 4000
# In "invalid token: expired", the word after the secret's name is prose, which a model needs.
_BEFORE_A_WORD = r"(?<=: )(?<!(?i:authorization): )(?=[A-Za-z]{1,12}(?:[ ,]|\.?$))"


@beta
def user_frames(error: BaseException) -> list[tuple[FrameType, int]]:
    """The frames and line numbers that led to an error, without those of Troth and asyncio."""
    return [
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _PLUMBING
    ]


@beta
def located(error: BaseException, *, with_message: bool = True) -> str:
    """For a log: an error with its secrets masked, and where the user's code raised it."""
    frames: list[tuple[FrameType, int]] = []
    raised: BaseException | None = error  # A recorded failure is a copy, caused by the original.
    while raised is not None and not frames:
        frames, raised = user_frames(raised), raised.__cause__
    lines = (f"\n  at {f.f_code.co_filename}:{line}, in {f.f_code.co_name}" for f, line in frames)
    said = f": {masked_copy(str(error)[:_LONGEST_MESSAGE])!r}" if with_message else ""
    return f"{type(error).__name__}{said}{''.join(lines)}"


@beta
def told_to_a_model(error: BaseException) -> str:
    """An error's type and message, with secrets masked: an HTTP error often quotes its URL.

    >>> told_to_a_model(ValueError("invalid token: expired, at /orders?api_key=a1b2c3"))
    'ValueError: invalid token: expired, at /orders?api_key=[masked]'
    """
    pieces = re.split(_BEFORE_A_WORD, valid_unicode(str(error)))
    return f"{type(error).__name__}: {''.join(map(masked_copy, pieces))}"
