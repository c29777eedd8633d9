"""Reads a journal's records in order, for what happened when. It changes no value."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from troth.core import journal as j
from troth.trace._span import Interval, SpanError, SpanStatus

_SECONDS_DIGITS = 6
_REDONE = ("model", "embedding", "tool", "step")  # Any other call goes on where it was cut off.
_RESTARTS = {"failed": "after a failure", "stalled": "after a stall", "limit": "after a limit"}


@dataclass(slots=True, eq=False)
class Draft:
    """A span in the making. `call` is set if it stands for one."""

    id: str
    kind: str
    name: str
    start: float
    end: float
    status: SpanStatus = "done"
    call: j.Call | None = None
    input: Any = None
    output: Any = None
    error: SpanError | None = None
    agent: str | None = None
    seconds: float = 0.0
    attempts: int = 1
    gaps: list[Interval] = field(default_factory=list)
    evidence: list[Any] = field(default_factory=list)
    children: list["Draft"] = field(default_factory=list)
    running: dict[str, "Draft"] = field(default_factory=dict)  # Those of its children that are.
    entered: float | None = None  # Set while its body runs.
    try_began: tuple[float, float] = (0.0, 0.0)  # When, and the `seconds` before then.
    passed_on: bool = False  # Whether it ended only because of something inside or around it.


class _Clock:
    """Never goes back. What follows a step back is moved later, so that it keeps its length."""

    def __init__(self, start: float) -> None:
        self.now = self.latest = start
        self._shift = 0.0

    def advance(self, at: float) -> None:
        self._shift = max(self._shift, self.now - at)
        self.now = max(self.now, at + self._shift)
        self.latest = max(self.latest, self.now)

    def restart(self, at: float) -> None:
        """A new owner has a clock of its own."""
        self._shift, self.now = 0.0, self.latest
        self.advance(at)

    def aside(self, at: float) -> float:
        """The time of an answer, which is no sign that the run was running."""
        self.latest = max(self.latest, at)
        return max(self.now, at)


class Timeline:
    """`root` stands for the run: its `gaps` are the times when no process was advancing it."""

    def __init__(self, journal: j.Journal) -> None:
        self._journal, start = journal, journal.started.at
        self.root = Draft("", "run", "", start, start, "unfinished", entered=start)
        self._clock = _Clock(start)
        self._calls: dict[str, Draft] = {"": self.root}
        self._pauses: dict[str, Draft] = {}
        self._stop: j.RunStopped | None = None
        self._is_queued = False
        self._wake_at: float | None = None
        self._left_by_a_worker: list[Draft] = []
        self._between_calls: list[Draft] = []  # Restarts that a fork would explain.
        self._fan_outs: dict[tuple[str, str], Any] = {}
        for position, record in enumerate(journal.records[1:], 1):
            self._read(record, position)
        self._name_the_fork()
        self._conclude()

    def _read(self, record: j.Record, position: int) -> None:
        if isinstance(record, j.Answered):
            if (pause := self._pauses.get(record.id)) is not None:
                pause.status, pause.output = "done", record.answer
                pause.end = self._clock.aside(record.at)
            return
        if isinstance(record, j.RunResumed):
            self._resumed(record, position)
            return
        if isinstance(record, j.RunQueued):
            self._queued(record)
            return
        self._clock.advance(record.at)
        match record:
            case j.CallStarted():
                self._started(record)
            case j.CallFinished():
                self._leave(self._calls[record.key], "done")
            case j.CallFailed():
                self._failed(record)
            case j.CallSuspended():
                self._leave(self._calls[record.key], "waiting")
                self._left_by_a_worker += [self._calls[record.key]] * record.has_more
            case j.CallsReopened(failure=j.Failure() as failure):
                self._leave(retried := self._calls[record.keys[0]], "failed")
                retried.error = error_of(failure)
            case j.EvidenceAttached():
                self._calls[record.key].evidence.append(msgspec.to_builtins(record.evidence))
            case j.Asked():
                self._asked(record)
            case j.ValueRecorded():
                self._value(record)
            case j.DivergenceAccepted():
                ruling = self._add("", f"divergence-{position}", "divergence", record.choice)
                ruling.input = {"calls": record.keys}
            case j.RunStopped():
                self._stop, self._is_queued, self._wake_at = record, False, record.wake_at
                self._leave(self.root, "done")

    def _add(self, scope: str, id: str, kind: str, name: str) -> Draft:
        draft = Draft(id, kind, name, self._clock.now, self._clock.now)
        self._calls.get(scope.partition("~")[0], self.root).children.append(draft)
        return draft

    def _parent(self, draft: Draft) -> Draft:
        return self._calls[(draft.call and draft.call.parent_key) or ""]

    def _started(self, record: j.CallStarted) -> None:
        now = self._clock.now
        if (draft := self._calls.get(record.key)) is None:
            draft = self._add(record.scope, record.key, record.kind, record.name)
            self._calls[record.key] = draft
            draft.call, draft.try_began = self._journal.calls[record.key], (now, 0.0)
            draft.input = self._input(record)
        else:
            if draft.entered is not None:
                self._leave(draft, "interrupted")
            self._close_attempt(draft)
            draft.gaps.append((draft.end, now))
        draft.status, draft.error, draft.entered = "unfinished", None, now
        self._parent(draft).running[draft.id] = draft

    def _input(self, record: j.CallStarted) -> Any:
        """A node of a fan-out records only the place of its item."""
        items = self._fan_outs.get((record.scope.partition("~")[0], record.name))
        match record.kind, record.input, items:
            case "node", {"item": int(place)}, list() if place < len(items):
                return items[place]
        return record.input

    def _close_attempt(self, draft: Draft) -> None:
        """A try is shown where it went wrong, and not again in each call around that."""
        failed_itself = draft.status == "failed" and not draft.passed_on
        was_cut = draft.status in ("interrupted", "cancelled") and not draft.passed_on
        if failed_itself or was_cut:
            (began, before), number = draft.try_began, draft.attempts
            attempt = Draft(
                f"{draft.id}/{number}", "attempt", f"attempt {number}", began, draft.end
            )
            attempt.status, attempt.error = draft.status, draft.error
            attempt.seconds = draft.seconds - before
            attempt.gaps = [gap for gap in draft.gaps if gap[0] >= began]
            draft.children.append(attempt)
            draft.attempts += 1
            draft.try_began = (self._clock.now, draft.seconds)
        draft.passed_on = False

    def _failed(self, record: j.CallFailed) -> None:
        self._leave(draft := self._calls[record.key], "failed")
        draft.error = error_of(record.failure)
        inner = (self._calls[key].error for key in record.causes if key in self._calls)
        draft.passed_on = draft.error in inner

    def _leave(self, draft: Draft, status: SpanStatus) -> None:
        """End an entry into a body, and with it every entry that is still open inside."""
        now, left = self._clock.now, [draft]
        cut = status if status in ("interrupted", "unfinished") else "cancelled"
        if draft.entered is None and draft.end < now:  # As when a person supplies its outcome.
            draft.gaps.append((draft.end, now))
        self._parent(draft).running.pop(draft.id, None)
        for one in left:
            one.seconds += 0.0 if one.entered is None else now - one.entered
            one.status = status if one is draft else cut
            one.end, one.entered = now, None
            one.passed_on = one is not draft and (bool(one.running) or one.kind not in _REDONE)
            left.extend(one.running.values())
            one.running.clear()

    def _queued(self, record: j.RunQueued) -> None:
        """The wait for a worker is a gap. With calls cut off before it, it follows a crash."""
        if self.root.entered is not None and not self.root.running:
            self._leave(self.root, "unfinished")
            self._is_queued = True
        self._wake_at = record.wake_at or self._wake_at
        self._clock.aside(record.at)

    def _sleep_until(self, taken_up_at: float) -> None:
        """A sleep is running time, as it is where no worker is freed for it."""
        woke_at = min(self._wake_at or 0.0, taken_up_at)
        for draft in (self.root, *self._left_by_a_worker):
            draft.seconds += max(0.0, woke_at - draft.end)
            draft.end = max(draft.end, woke_at)
        self._wake_at, self._left_by_a_worker = None, []

    def _resumed(self, record: j.RunResumed, position: int) -> None:
        root, stop = self.root, self._stop
        has_crashed = stop is None and not self._is_queued
        name = "after a crash" if has_crashed else _RESTARTS.get(stop.status if stop else "")
        is_between_calls = has_crashed and not root.running
        if has_crashed:
            self._leave(root, "interrupted")
        self._clock.restart(record.at)
        self._sleep_until(self._clock.now)
        root.gaps.append((root.end, self._clock.now))
        root.entered, self._stop, self._is_queued = self._clock.now, None, False
        if name is not None:
            restart = self._add("", f"restart-{position}", "restart", name)
            restart.start, restart.error = root.end, error_of(stop.failure if stop else None)
            if is_between_calls:
                self._between_calls.append(restart)

    def _name_the_fork(self) -> None:
        """A journal does not say where it was forked, so of several places none is picked."""
        if (source := self._journal.started.forked_from) is not None:
            is_sure = len(self._between_calls) == 1
            for restart in self._between_calls:
                restart.name = f"forked from {source}" if is_sure else "after a fork or a crash"

    def _asked(self, record: j.Asked) -> None:
        question = record.question
        pause = self._add(record.scope, question.id, "pause", question.prompt)
        pause.status, pause.agent = "waiting", question.agent
        asked = {"kind": question.kind, "payload": question.payload, "note": question.note}
        pause.input = {name: value for name, value in asked.items() if value is not None}
        self._pauses[question.id] = pause

    def _value(self, record: j.ValueRecorded) -> None:
        name, value = record.name, record.value
        if name.startswith("route "):
            self._add(
                record.scope, record.key, "router", name.removeprefix("route ")
            ).output = value
        elif name.startswith("fan out to "):
            self._fan_outs[record.scope.partition("~")[0], name.removeprefix("fan out to ")] = value
        elif name == "sleep" and isinstance(value, float):
            sleep = self._add(record.scope, record.key, "sleep", "sleep")
            sleep.end += max(0.0, value - record.at)

    def _conclude(self) -> None:
        root, stop = self.root, self._stop
        if stop is None and not self._is_queued:
            self._leave(root, "unfinished")
        if root.end < self._clock.latest:  # An answer is stored, and the run has yet to go on.
            root.gaps.append((root.end, self._clock.latest))
            root.end = self._clock.latest
        still_asked = {question.id for question in self._journal.pending}
        ahead = [(root, stop is not None and stop.status in ("done", "cancelled"))]
        for parent, is_over in ahead:
            parent.seconds = round(parent.seconds, _SECONDS_DIGITS)
            parent.children.sort(key=lambda child: (child.start, child.kind != "attempt"))
            for child in parent.children:
                if child.status == "waiting":
                    was_dropped = child.kind == "pause" and child.id not in still_asked
                    child.status = "cancelled" if is_over or was_dropped else "waiting"
                    if child.call is not None and child.end < parent.end:
                        child.gaps.append((child.end, parent.end))
                    child.end = parent.end
                elif child.kind == "sleep":
                    if child.end > parent.end and not is_over and self._journal.wake_at:
                        child.status = "waiting"
                    child.end = min(child.end, parent.end)
                ahead.append((child, is_over or child.status == "done"))


def error_of(failure: j.Failure | None) -> SpanError | None:
    """An exception group's own message does not say what went wrong, so its members follow."""
    if failure is None:
        return None
    members = list(failure.members)
    for member in members:
        members.extend(member.members)
    lines = [failure.message, *(f"{member.type_name}: {member.message}" for member in members)]
    return SpanError(failure.type_name, "\n".join(lines))
