"""How a run stopped."""

from dataclasses import dataclass
from typing import Any, Generic

from troth.core._journal.records import Question, Stop
from troth.core._models.usage import Usage
from troth.core._stability import stable
from troth.core._typing import Output


@stable
@dataclass(frozen=True, kw_only=True)
class Result(Generic[Output]):
    """How a run stands after `run` or `resume`.

    Attributes:
        status: `done`, `paused`, `failed`, `stalled`, `limit` or `cancelled`.
        output: A function's return value, an agent's answer, or a graph's state so far.
        error: The exception, when the status is `failed`, `stalled` or `limit`.
        pending: The open questions, when the status is `paused`.
        usage: All model calls of the run so far, across every resume.
    """

    run_id: str
    status: Stop
    usage: Usage
    output: Output | Any = None
    error: Exception | None = None
    pending: tuple[Question, ...] = ()
