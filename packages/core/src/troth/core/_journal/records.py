"""The records of a journal. Their names and fields are a stored format: change with care."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from troth.core._journal.evidence import Evidence
from troth.core._models.usage import Budget, Usage
from troth.core._stability import stable
from troth.core.errors import FormatTooNew, StoreDamaged

FORMAT = 1

Stop = Literal["done", "paused", "failed", "stalled", "limit", "cancelled"]
"""How a run can stop."""
Standing = Stop | Literal["queued", "sleeping"]
"""How a run stands while nobody advances it."""
Status = Standing | Literal["running", "interrupted"]
"""What a list of runs shows of one."""


@stable
class Failure(msgspec.Struct, frozen=True, omit_defaults=True):
    """An exception as data. `types` is its class and that class's bases, as `module:name`."""

    types: tuple[str, ...]
    message: str
    args: tuple[Any, ...] | None = None
    attributes: dict[str, Any] = {}
    members: tuple["Failure", ...] = ()  # Those of an exception group.
    binary: dict[str, bytes] = {}  # Attributes that are bytes, such as a process's output.
    lost: tuple[str, ...] = ()  # The names of attributes that could not be stored.

    @property
    def type_name(self) -> str:
        """The name of the exception's class."""
        return self.types[0].rpartition(":")[2].rpartition(".")[2]


@stable
class Question(msgspec.Struct, frozen=True, omit_defaults=True):
    """Something a paused run needs answered.

    Attributes:
        id: What to give the answer under.
        kind: `"approval"` when a tool call waits for one, and `"outcome_unknown"` when a crash
            cut off a call that may have had its effect.
        schema: The JSON Schema that an answer must fit, if there is one.
        note: Why the question is asked again, if it is.
        agent: For an approval, the name of the agent that wants to make the call.
    """

    id: str
    prompt: str
    payload: Any = None
    kind: Literal["question", "approval", "outcome_unknown"] = "question"
    schema: dict[str, Any] | None = None
    note: str | None = None
    agent: str | None = None


# JSON holds no cycle, so the collector need not walk a long journal again and again.
class _Record(msgspec.Struct, frozen=True, omit_defaults=True, tag_field="type", gc=False):
    at: float  # Seconds since the Unix epoch.


@stable
class RunStarted(_Record, frozen=True, tag="run_started"):
    """The first record of every journal. `has_deps` says only whether there were any."""

    format: int
    workflow: str
    input: Any = None
    version: str | None = None
    budget: Budget | None = None
    conversation: str | None = None
    forked_from: str | None = None
    has_deps: bool = False


@stable
class RunResumed(_Record, frozen=True, tag="run_resumed"):
    """An owner took the run up again, with this workflow and budget from here on."""

    workflow: str
    version: str | None = None
    budget: Budget | None = None
    has_deps: bool = False


@stable
class RunQueued(_Record, frozen=True, tag="run_queued"):
    """The run waits for a worker that has this workflow, and with `wake_at` for that time.

    `budget` and `diverged` are as `Runner.resume` takes them.
    """

    workflow: str
    version: str | None = None
    budget: Budget | None = None
    diverged: Literal["reuse", "rerun"] | None = None
    wake_at: float | None = None


@stable
class RunStopped(_Record, frozen=True, tag="run_stopped"):
    """The owner let go. `causes` are the failed calls whose error ended the run.

    `wake_at` is when a sleep ends in a run that a worker has paused for its questions.
    """

    status: Stop
    output: Any = None
    output_omitted: bool = False
    failure: Failure | None = None
    causes: tuple[str, ...] = ()
    pending: tuple[str, ...] = ()
    wake_at: float | None = None


@stable
class CallStarted(_Record, frozen=True, tag="call_started"):
    """A call's body was entered. `scope` is the enclosing call's key, then `~n` per branch.

    `once` marks a step or tool that is not idempotent.
    """

    key: str
    scope: str
    kind: str
    name: str
    input: Any = None
    once: bool = False


@stable
class CallFinished(_Record, frozen=True, tag="call_finished"):
    """A call returned. With `same_as`, its output is that of the call named there."""

    key: str
    output: Any = None
    same_as: str | None = None
    usage: Usage | None = None


@stable
class CallFailed(_Record, frozen=True, tag="call_failed"):
    """A call raised. `causes` are the inner calls whose failure it passed on."""

    key: str
    failure: Failure
    causes: tuple[str, ...] = ()


@stable
class CallSuspended(_Record, frozen=True, tag="call_suspended"):
    """A call's body was left in good order, to wait for these questions.

    With `has_more`, a worker left it, and it has work to do that needs no answer.
    """

    key: str
    waits: tuple[str, ...] = ()
    has_more: bool = False


@stable
class CallsReopened(_Record, frozen=True, tag="calls_reopened"):
    """These calls will be tried again. `failure` is set when the first one's retry policy asked."""

    keys: tuple[str, ...]
    failure: Failure | None = None


@stable
class DivergenceAccepted(_Record, frozen=True, tag="divergence_accepted"):
    """An operator ruled on recorded calls that the code no longer makes."""

    keys: tuple[str, ...]
    choice: Literal["reuse", "rerun"]


@stable
class ValueRecorded(_Record, frozen=True, tag="value_recorded"):
    """A decision with no effect of its own: a route, a merge, the time, an id."""

    key: str
    scope: str
    name: str
    value: Any = None


@stable
class Asked(_Record, frozen=True, tag="asked"):
    """The run came to a question that has no answer yet."""

    scope: str
    question: Question


@stable
class Answered(_Record, frozen=True, tag="answered"):
    """The answer to the question with this id."""

    id: str
    answer: Any = None


@stable
class EvidenceAttached(_Record, frozen=True, tag="evidence_attached"):
    """The call with this key attached a fact."""

    key: str
    evidence: Evidence


@stable
class ContentStored(_Record, frozen=True, tag="content_stored"):
    """Messages, instructions and tool schemas by digest, so that each is stored once."""

    items: dict[str, Any]


Record = (
    RunStarted
    | RunResumed
    | RunQueued
    | RunStopped
    | CallStarted
    | CallFinished
    | CallFailed
    | CallSuspended
    | CallsReopened
    | DivergenceAccepted
    | ValueRecorded
    | Asked
    | Answered
    | EvidenceAttached
    | ContentStored
)
"""Any one record of a journal."""

encode_record = msgspec.json.Encoder().encode
_decode_record = msgspec.json.Decoder(Record).decode


class _Header(msgspec.Struct):
    format: int


def decode_journal(run_id: str, entries: Sequence[bytes], start: int = 0) -> list[Record]:
    """Decode a journal from `start` on. The version is read alone, as nothing else may fit."""
    records: list[Record] = []
    try:
        if entries and not start:
            found = msgspec.json.decode(entries[0], type=_Header).format
            if found > FORMAT:
                raise FormatTooNew(
                    f"Run {run_id!r} is in journal format {found}, and this troth-core reads up "
                    f"to format {FORMAT}. Upgrade troth-core to open it."
                )
        records.extend(map(_decode_record, entries))  # On an error, it keeps those before.
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise StoreDamaged(
            f"Record {start + len(records)} of run {run_id!r} is unreadable: {error}. "
            "Nothing was changed. Restore the store from a backup."
        ) from error
    return records
