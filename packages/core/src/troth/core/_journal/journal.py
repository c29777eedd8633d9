"""A journal folded into what it says: calls, questions, usage and evidence."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal

import msgspec

from troth.core._journal import records as r
from troth.core._models.usage import NO_USAGE, Budget, Usage
from troth.core._stability import stable
from troth.core.errors import StoreDamaged

CallState = Literal["started", "suspended", "finished", "failed", "reopened"]
_NO_LIMITS = Budget()


@stable
class Call(msgspec.Struct, eq=False, gc=False):
    """What the journal says of one call so far. Read it; only records may change it.

    `kind` is `node`, `step`, `agent`, `model` or `tool` for the work itself. A `model_request`
    or `tool_request` encloses an agent's middleware, and through it any number of attempts.
    """

    key: str
    scope: str
    kind: str
    name: str
    input: Any
    started_at: float
    once: bool = False  # Whether it is a step or tool that is not idempotent.
    state: CallState = "started"
    ended_at: float | None = None
    output: Any = None
    failure: r.Failure | None = None
    usage: Usage | None = None
    entries: int = 1  # How often the body was entered.
    retries: int = 0  # How often the call's own retry policy reopened it.
    failures: int = 0  # How often it failed for good, and so had to be reopened from outside.
    waits: tuple[str, ...] = ()
    causes: tuple[str, ...] = ()
    has_more: bool = False  # Whether it is suspended, and can go on without an answer.
    asked: bool = False  # Whether it ever waited for a person's answer.
    left_behind: bool = False  # Whether it followed a failure that a retry has since undone.
    children: Sequence["Call"] = ()

    def __repr__(self) -> str:
        shown = (name for name in self.__struct_fields__ if name != "children")
        return f"Call({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"

    @property
    def parent_key(self) -> str | None:
        """The key of the call that made this one."""
        return self.scope.partition("~")[0] or None

    def walk(self) -> Iterator["Call"]:
        """This call and everything inside it, depth first."""
        yield self
        for child in self.children:
            yield from child.walk()


@stable
class Journal:
    """One run's records, and the state that they add up to.

    Get one from `Runner.journal`, or from `current().journal` inside a run.

    Attributes:
        calls: Every call by key, in the order in which they started.
        top_calls: The calls that no other call encloses.
        stopped: How the run last stopped; None while it runs or is queued, or if its owner died.
        standing: How the run was left. None if it is under way, or its owner died.
        queued: Set while the run waits for a worker.
        had_deps: Whether any owner was given `deps`.
        seconds: Time spent running or in `sleep()`, up to the last record.
    """

    def __init__(self, run_id: str, records: Iterable[r.Record]) -> None:
        rest = iter(records)
        first = next(rest, None)
        if not isinstance(first, r.RunStarted):
            raise StoreDamaged(f"Run {run_id!r} has lost its first record. Restore a backup.")
        self.run_id = run_id
        self.started = first
        self.records: list[r.Record] = [first]
        self.workflow, self.version = first.workflow, first.version
        self.budget = first.budget or _NO_LIMITS
        self.had_deps = first.has_deps
        self.stopped: r.RunStopped | None = None
        self.queued: r.RunQueued | None = None
        self.standing: r.Standing | None = None
        self.on_divergence: Literal["reuse", "rerun"] | None = None  # Until the next stop.
        self.calls: dict[str, Call] = {}
        self.top_calls: list[Call] = []
        self.values: dict[str, Any] = {}
        self.questions: dict[str, r.Question] = {}
        self.answers: dict[str, Any] = {}
        self.evidence: list[r.EvidenceAttached] = []
        self.content: dict[str, Any] = {}
        self.accepted: dict[str, Literal["reuse", "rerun"]] = {}
        self.usage = NO_USAGE
        self._values_by_name: defaultdict[str, list[Any]] = defaultdict(list)
        self._open: list[str] = []
        self._earlier_seconds = 0.0
        self._running_since: float | None = first.at
        try:
            for record in rest:  # As `apply` does, with a call less for each of many records.
                _FOLDS[type(record)](self, record)
                self.records.append(record)
        except KeyError as error:
            raise StoreDamaged(
                f"Record {len(self.records)} of run {run_id!r} does not follow from the records "
                "before it. Nothing was changed. Restore the store from a backup."
            ) from error

    @property
    def pending(self) -> tuple[r.Question, ...]:
        """The questions that still need an answer."""
        return tuple(self.questions[id] for id in self._open if id not in self.answers)

    @property
    def wake_at(self) -> float | None:
        """When the sleep ends for which a worker left the run."""
        left = self.queued or self.stopped
        return None if left is None else left.wake_at

    @property
    def fruitless_resumes(self) -> int:
        """How many owners in a row took the run up, and were cut off before any call finished."""
        count = 0
        for record in reversed(self.records):
            if isinstance(record, r.CallFinished | r.RunStopped | r.RunQueued):
                break
            count += isinstance(record, r.RunResumed)
        return count

    @property
    def seconds(self) -> float:
        if self._running_since is None:
            return self._earlier_seconds
        # An answer can be stored long after a crash, and that wait is not running time.
        last = next(rec for rec in reversed(self.records) if not isinstance(rec, r.Answered))
        return self._earlier_seconds + max(0.0, last.at - self._running_since)

    def calls_in(self, key: str | None) -> Sequence[Call]:
        """The calls that this call made itself, or with no key those of the workflow."""
        return self.calls[key].children if key else self.top_calls

    def values_named(self, name: str) -> list[Any]:
        """What `record_value(name, …)` has recorded anywhere in the run, oldest first."""
        return self._values_by_name.get(name, [])

    def apply(self, record: r.Record) -> None:
        """Fold in the next record. This changes only this object, never a store."""
        _FOLDS[type(record)](self, record)
        self.records.append(record)

    def _run_resumed(self, record: r.RunResumed) -> None:
        self._change_hands(record)
        self._running_since = record.at
        self.had_deps |= record.has_deps

    def _run_queued(self, record: r.RunQueued) -> None:
        self._change_hands(record)
        self.queued, self.on_divergence = record, record.diverged or self.on_divergence
        self.standing = "queued" if record.wake_at is None else "sleeping"

    def _change_hands(self, record: r.RunResumed | r.RunQueued) -> None:
        self._earlier_seconds, self._running_since = self.seconds, None
        if (left := self.queued or self.stopped) is not None and left.wake_at is not None:
            self._earlier_seconds += max(0.0, min(left.wake_at, record.at) - left.at)
        self.workflow, self.version = record.workflow, record.version
        self.budget = record.budget or self.budget
        self.stopped = self.queued = self.standing = None

    def _run_stopped(self, record: r.RunStopped) -> None:
        if self._running_since is not None:
            self._earlier_seconds += max(0.0, record.at - self._running_since)
        self._running_since = self.queued = self.on_divergence = None
        self.stopped, self.standing = record, record.status
        self._open = list(record.pending)

    def _call_started(self, record: r.CallStarted) -> None:
        if (call := self.calls.get(record.key)) is not None:
            call.state, call.waits, call.has_more = "started", (), False
            call.entries += 1
            return
        key, scope = record.key, record.scope
        call = Call(key, scope, record.kind, record.name, record.input, record.at, record.once)
        if not (parent_key := scope.partition("~")[0]):
            self.top_calls.append(call)
        elif isinstance(siblings := self.calls[parent_key].children, list):
            siblings.append(call)
        else:  # Most calls make none, so they share one empty tuple.
            self.calls[parent_key].children = [call]
        self.calls[key] = call

    def _call_finished(self, record: r.CallFinished) -> None:
        call = self.calls[record.key]
        call.state, call.ended_at = "finished", record.at
        call.output = self.calls[record.same_as].output if record.same_as else record.output
        if record.usage is not None:
            call.usage = record.usage
            self.usage += record.usage

    def _call_failed(self, record: r.CallFailed) -> None:
        call = self.calls[record.key]
        call.state, call.ended_at = "failed", record.at
        call.failure, call.causes = record.failure, record.causes
        call.failures += 1

    def _call_suspended(self, record: r.CallSuspended) -> None:
        call = self.calls[record.key]
        call.state, call.waits, call.has_more = "suspended", record.waits, record.has_more
        call.asked |= any(self.questions[id].kind != "outcome_unknown" for id in record.waits)

    def _calls_reopened(self, record: r.CallsReopened) -> None:
        for key in record.keys:
            call = self.calls[key]
            for later in calls_after(self, call):
                later.left_behind = True
            call.state, call.ended_at, call.failure, call.causes = "reopened", None, None, ()
        if record.failure is not None:
            self.calls[record.keys[0]].retries += 1

    def _divergence_accepted(self, record: r.DivergenceAccepted) -> None:
        self.accepted.update(dict.fromkeys(record.keys, record.choice))

    def _value_recorded(self, record: r.ValueRecorded) -> None:
        self.values[record.key] = record.value
        self._values_by_name[record.name].append(record.value)

    def _asked(self, record: r.Asked) -> None:
        self.questions[record.question.id] = record.question
        self._open.append(record.question.id)

    def _answered(self, record: r.Answered) -> None:
        self.answers[record.id] = record.answer

    def _evidence_attached(self, record: r.EvidenceAttached) -> None:
        self.evidence.append(record)

    def _content_stored(self, record: r.ContentStored) -> None:
        self.content.update(record.items)


_FOLDS: dict[type, Callable[[Journal, Any], None]] = {
    r.RunResumed: Journal._run_resumed,
    r.RunQueued: Journal._run_queued,
    r.RunStopped: Journal._run_stopped,
    r.CallStarted: Journal._call_started,
    r.CallFinished: Journal._call_finished,
    r.CallFailed: Journal._call_failed,
    r.CallSuspended: Journal._call_suspended,
    r.CallsReopened: Journal._calls_reopened,
    r.DivergenceAccepted: Journal._divergence_accepted,
    r.ValueRecorded: Journal._value_recorded,
    r.Asked: Journal._asked,
    r.Answered: Journal._answered,
    r.EvidenceAttached: Journal._evidence_attached,
    r.ContentStored: Journal._content_stored,
}


def calls_after(journal: Journal, ended: Call) -> Iterator[Call]:
    """The calls that a call's own line of work has started since it ended, latest first."""
    for call in reversed(journal.calls_in(ended.parent_key)):
        if call is ended or ended.ended_at is None or call.started_at < ended.ended_at:
            return
        inner, outer = sorted((f"{call.scope}~", f"{ended.scope}~"), key=len, reverse=True)
        if inner.startswith(outer):
            yield call


def failure_chain(journal: Journal, causes: Iterable[str]) -> tuple[str, ...]:
    """The failed calls behind an error, from the outermost to where it was first raised."""
    keys = list(causes)
    for key in keys:
        keys.extend(journal.calls[key].causes)
    return tuple(key for key in dict.fromkeys(keys) if journal.calls[key].state == "failed")
