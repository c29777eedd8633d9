"""A run's records and events, and the ways to read them."""

from troth.core._journal.journal import Call, Journal
from troth.core._journal.records import (
    Answered,
    Asked,
    CallFailed,
    CallFinished,
    CallsReopened,
    CallStarted,
    CallSuspended,
    ContentStored,
    DivergenceAccepted,
    EvidenceAttached,
    Failure,
    Question,
    Record,
    RunQueued,
    RunResumed,
    RunStarted,
    RunStopped,
    Standing,
    Status,
    Stop,
    ValueRecorded,
)
from troth.core._journal.secrets import masked_copy
from troth.core._kernel.run import TextDelta
from troth.core._models.prompts import recorded_request

__all__ = [
    "Answered",
    "Asked",
    "Call",
    "CallFailed",
    "CallFinished",
    "CallStarted",
    "CallSuspended",
    "CallsReopened",
    "ContentStored",
    "DivergenceAccepted",
    "EvidenceAttached",
    "Failure",
    "Journal",
    "Question",
    "Record",
    "RunQueued",
    "RunResumed",
    "RunStarted",
    "RunStopped",
    "Standing",
    "Status",
    "Stop",
    "TextDelta",
    "ValueRecorded",
    "masked_copy",
    "recorded_request",
]
