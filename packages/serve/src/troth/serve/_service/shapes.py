"""What clients are told. The names and fields are the API's: they are added to, never changed."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from troth.core.journal import Status

UNDER_WAY = ("running", "queued", "sleeping")  # Such a run goes on with no help.
UNSTOPPED = (*UNDER_WAY, "interrupted")


class Question(Struct, frozen=True, kw_only=True):
    """Something that a paused run needs answered. An answer must fit `schema`, if there is one."""

    id: str
    run_id: str
    prompt: str
    payload: Any
    kind: Literal["question", "approval", "outcome_unknown"]
    schema: dict[str, Any] | None
    note: str | None
    agent: str | None
    conversation: str | None
    asked_at: datetime


class Usage(Struct, frozen=True):
    """All model calls of a run. `cost` is in US dollars, and null if a price is unknown."""

    requests: int
    input_tokens: int
    output_tokens: int
    cost: float | None


class RunError(Struct, frozen=True):
    """The exception that stopped a run."""

    type: str
    message: str


class Run(Struct, frozen=True, kw_only=True):
    """A run as it stands. Once it is done, `text` is its output as a person should see it."""

    id: str
    workflow: str
    status: Status
    created_at: datetime
    updated_at: datetime
    conversation: str | None
    input: Any
    output: Any
    text: str | None
    error: RunError | None
    pending: list[Question]
    usage: Usage
    seconds: float
    wake_at: datetime | None


class RunPage(Struct, frozen=True):
    """Runs, newest first. Unless `next` is null, pass it as `before` for more."""

    runs: list[Run]
    next: str | None


class QuestionPage(Struct, frozen=True):
    """Open questions, the newest run's first. Unless `next` is null, pass it as `before`."""

    questions: list[Question]
    next: str | None


class ConversationInfo(Struct, frozen=True):
    """A conversation in a list. Its title is the start of its first input."""

    id: str
    title: str
    updated_at: datetime


class ConversationPage(Struct, frozen=True):
    """Conversations, latest first. Unless `next` is null, pass it as `before` for more."""

    conversations: list[ConversationInfo]
    next: str | None


class Said(Struct, frozen=True):
    """One message of a conversation."""

    role: Literal["user", "assistant"]
    text: str


class Conversation(Struct, frozen=True):
    """A conversation's runs, oldest first, and the messages of those that are done."""

    id: str
    runs: list[Run]
    messages: list[Said]


class RuleResult(Struct, frozen=True):
    """What one rule of the contract found."""

    id: str
    status: Literal["pass", "fail", "unknown"]
    reason: str
    evidence: list[str]
    fix: str | None
    advisory: bool = False


class Verdict(Struct, frozen=True):
    """A run judged by its contract. If `outcome` is null, `note` says why."""

    outcome: Literal["VERIFIED", "PARTIAL", "BLOCKED"] | None
    rules: list[RuleResult] = []
    note: str | None = None


class Fault(Struct, frozen=True):
    """`code` is for programs, and stays the same. `message` gives the cause and the fix."""

    code: str
    message: str


class ErrorReply(Struct, frozen=True):
    """What every status from 400 up comes with."""

    error: Fault
