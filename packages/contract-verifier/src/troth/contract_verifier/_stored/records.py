"""The records of a stored run. Their tags and fields are a stored format."""

from typing import Any, Literal

import msgspec

from troth.core.evidence import Passage

FORMAT = 1
ChangeKind = Literal["create", "modify", "delete"]
CallStatus = Literal["ok", "error", "denied", "unfinished", "paused"]


class _Record(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="type"):
    """`tick` orders records and marks, whatever the clock does. `since` is the call's mark."""

    tick: int = 0
    since: int | None = None
    time: float = 0
    origin: Literal["reported", "observed"] | None = None


class RunStarted(_Record, frozen=True, kw_only=True, tag="run_started"):
    format: int
    run_id: str
    app_name: str
    contract: dict[str, Any]
    workspace: str | None = None
    workspace_alias: str | None = None
    unwatched: tuple[str, ...] = ()
    tree: str | None = None


class FileRead(_Record, frozen=True, tag="file_read"):
    path: str
    byte_count: int | None = None
    text: str | None = None


class FileChanged(_Record, frozen=True, tag="file_changed"):
    path: str
    change: ChangeKind
    old: str | None = None
    new: str | None = None


class CommandRun(_Record, frozen=True, tag="command_run"):
    command: str
    exit_code: int | None
    output: str | None = None
    cwd: str | None = None
    kind: str | None = None
    cut: bool = False


class Fetched(_Record, frozen=True, tag="fetched"):
    url: str
    status_code: int | None
    final_url: str | None = None


class Retrieved(_Record, frozen=True, tag="retrieved"):
    query: str
    sources: tuple[str, ...]
    passages: tuple[Passage, ...] = ()


class ModelCalled(_Record, frozen=True, tag="model_called"):
    model: str
    input_tokens: int | None = None
    output_tokens: int | None = None


class ToolStarted(_Record, frozen=True, tag="tool_started"):
    """Written ahead. The `ToolCalled` whose `since` is this record's tick takes its place."""

    name: str
    arguments: Any


class ToolCalled(_Record, frozen=True, tag="tool_called"):
    name: str
    arguments: Any
    result: Any
    status: CallStatus
    explained: bool = False


class Decided(_Record, frozen=True, tag="approval"):
    action: str
    approved: bool
    by: str | None = None


class Artifact(_Record, frozen=True, tag="artifact"):
    path: str
    exists: bool | None = None


class Probed(_Record, frozen=True, tag="probed"):
    subject: str
    question: str
    fault: str = ""


class Difference(msgspec.Struct, frozen=True, omit_defaults=True):
    """One file in a scan. Texts are kept only for tests and their settings."""

    path: str
    change: ChangeKind
    old_sha256: str | None = None
    new_sha256: str | None = None
    old: str | None = None
    new: str | None = None


class Scanned(_Record, frozen=True, tag="scanned"):
    """`tree` is a digest of the whole workspace. `differences` is None if they were lost."""

    tree: str
    differences: tuple[Difference, ...] | None


class RunResumed(_Record, frozen=True, tag="run_resumed"):
    """A new writer took over, so calls that were open are over."""


class Answered(_Record, frozen=True, tag="answered"):
    final_output: Any


class RunFinished(_Record, frozen=True, tag="run_finished"):
    error: str | None = None


class Judged(_Record, frozen=True, tag="judged"):
    outcome: Literal["VERIFIED", "PARTIAL", "BLOCKED"]
    rules: dict[str, Literal["pass", "fail", "unknown"]]


Evidence = (
    FileRead
    | FileChanged
    | CommandRun
    | Fetched
    | Retrieved
    | ModelCalled
    | ToolStarted
    | ToolCalled
    | Decided
    | Artifact
    | Probed
    | Scanned
)
Record = RunStarted | RunResumed | Evidence | Answered | RunFinished | Judged
