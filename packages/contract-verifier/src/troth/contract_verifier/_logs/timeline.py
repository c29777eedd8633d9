"""Collects a log's calls, results and words in order, and tells them as a story."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from troth.contract_verifier._logs.decoding import Broken, is_too_deep, too_deep
from troth.contract_verifier._logs.shapes import Entry, Malformed, Row, entry
from troth.contract_verifier._logs.steps import Running, Status, Step, result_of
from troth.contract_verifier._story import (
    Aborted,
    Answer,
    Change,
    Ending,
    Event,
    Gap,
    Moment,
    Read,
    Story,
    ToolUse,
    Unfinished,
)
from troth.contract_verifier._tools.data import Fields, parsed, posix, squashed, unwrapped
from troth.contract_verifier._tools.outcome import says_refused

WORKING = Unfinished("stops in the middle of its work")
_WAITING = Unfinished("stops on a call that has no result")
_ASKED = Unfinished("stops before the agent answered")
_INTERRUPTED = Aborted("was interrupted")
_FINISHERS = (
    "finish", "finalanswer", "attemptcompletion", "marktaskcomplete", "taskdone", "submit",
    "setmodelresponse", "finalresult",
)  # fmt: skip
_CALL_AS_TEXT = re.compile(r"</(?:tool_call|function|function_calls|invoke)>\s*\Z")
_NUDGE = 1e-7  # Keeps apart the starts of calls that waited for the same call.


def ends_run(tool: str) -> bool:
    """Whether a call of this tool is how an agent gives its final answer."""
    return squashed(tool) in _FINISHERS


class Timeline:
    """Importers set `where` and `cwd` as they go, and may set `ending` outright."""

    def __init__(self, source: str, *, in_turn: bool = False) -> None:
        """`in_turn` says that the agent runs the calls of one message one after another."""
        self.source, self.where = source, ""
        self.folder: str | None = None
        self.cwd: str | None = None
        self.ending: Ending = _ASKED
        self._before_request: Ending = _ASKED
        self.requests: list[str] = []
        self.running = Running()
        self._in_turn, self._clock, self.last_words = in_turn, 0, ""
        self._told: list[Step | Gap | Read | Change] = []
        self._open: dict[str, deque[Step]] = defaultdict(deque)
        self._answered: dict[str, Step] = {}
        self._recent: list[Step] = []
        self._last_end: dict[tuple[str, bool], float] = defaultdict(float)

    def read(self, rows: Iterable[Row], take: Callable[[Entry], None]) -> None:
        for self.where, row in rows:
            try:
                if isinstance(row, Broken):
                    raise Malformed(row.what)
                if row is None:
                    raise Malformed("is empty")
                take(entry(row))
            except Malformed as fault:
                self.gap(f"{self.where.capitalize()} {fault}.")

    def now(self) -> Moment:
        self._clock += 1
        return Moment(0, self._clock, self._clock, where=self.where)

    def work_in(self, folder: str) -> None:
        """The first folder is taken for the project's."""
        if folder:
            self.cwd = posix(folder)
            self.folder = self.folder or self.cwd

    def add(self, event: Gap | Read | Change) -> None:
        self._told.append(event)

    def gap(self, what: str) -> None:
        self.add(Gap(self.now(), what))

    def call(self, key: str, name: str, arguments: object, *, lane: str = "") -> Step:
        if not name:
            raise Malformed("has a call that names no tool")
        if isinstance(data := parsed(arguments), dict):
            arguments = data
        step = Step(name, arguments, self.where, self.now().start, self.cwd, lane, self._in_turn)
        self._told.append(step)
        self._open[key].append(step)
        if not lane:
            self._recent.append(step)
            self.ending = _WAITING
            if ends_run(name):
                self._finish(step)
        return step

    def waiting(self, key: str) -> Step | None:
        """The call that a result with this key answers. Without ids, calls share a key."""
        steps = self._open.get(key)
        # A call that was left without a result must not take a later call's.
        while steps and len(steps) > 1 and steps[0].end < steps[1].start:
            steps.popleft()
        return steps[0] if steps else None

    def result(self, key: str, result: object, status: Status = "ok") -> Step | None:
        if (step := self.waiting(key)) is not None:
            self._open[key].popleft()
        elif (step := self._answered.get(key)) is None:
            raise Malformed("has a result whose call is not in the log")
        elif step.status == "denied":  # It was allowed after all, and ran only now.
            step.start = self.now().start
        elif (step.result, step.status) == (result, status):
            return None
        elif Fields(step.result).text("status") not in ("pending", "running", "in_progress"):
            raise Malformed("has a second result for one call")
        self._answered[key] = step
        self.close(step, result, status)
        return step

    def close(self, step: Step, result: object, status: Status = "ok") -> None:
        step.result, step.end = result, self.now().end
        step.status = "denied" if says_refused(unwrapped(result)) else status
        waited = self._last_end[step.lane, not step.alone]
        if waited > step.start:
            step.start = waited + (step.start % 1e6 + 1) * _NUDGE
        self._last_end[step.lane, False] = step.end
        if step.alone:
            self._last_end[step.lane, True] = step.end
        self.running.notice(step)
        is_finisher = ends_run(step.name)
        if not step.lane and (self.ending is _WAITING or (is_finisher and step.status != "ok")):
            self.ending = WORKING

    def done(self, name: str, arguments: object, result: object, status: Status = "ok") -> Step:
        """A call that the log gives together with its result."""
        step = self.call("\0", name, arguments)
        self._open.pop("\0")
        if status != "unfinished":
            self.close(step, result, status)
        return step

    def new_turn(self) -> None:
        """The model speaks again, so its earlier calls are over, even those with no result."""
        for step in self._recent:
            if step.status == "unfinished":
                step.end = self.now().end
        self._recent.clear()

    def say(self, words: str, *, final: bool = True) -> None:
        if not words.strip():
            return
        self.last_words = words
        if _CALL_AS_TEXT.search(words[-100:]):
            self.ending = Aborted("ended on a tool call that was written as text, and never ran")
        else:
            self.ending = Answer(words) if final else WORKING

    def fall_silent(self) -> None:
        """A whole reply had nothing in it, which is an empty answer unless one came before."""
        if not isinstance(self.ending, Answer):
            self.ending = Answer("")

    def asked(self, words: str) -> None:
        """The user has spoken, so an earlier answer is no longer the last word."""
        self.new_turn()
        self.requests.append(words)
        if self.ending is not _ASKED:
            self._before_request = self.ending
        self.ending = _ASKED

    def interrupt(self) -> None:
        """A request that is withdrawn before any work on it leaves the earlier answer standing."""
        self.new_turn()
        is_withdrawn = self.ending is _ASKED and isinstance(self._before_request, Answer)
        self.ending = self._before_request if is_withdrawn else _INTERRUPTED

    def _finish(self, step: Step) -> None:
        given = Fields(step.arguments)
        words = given.text("message", "finalthought", "answer", "result", "summary", "response")
        completed = str(given.get("taskcompleted", "success", "completed")).lower()
        step.status, step.end = "ok", self.now().end
        if completed in ("false", "partial"):
            share = "only partly" if completed == "partial" else "not"
            self.ending = Aborted(f"ended with the agent saying that the task was {share} done")
        else:
            is_data = words is None and given.values and given.get("taskcompleted") is None
            self.ending = Answer(words or (step.arguments if is_data else self.last_words))

    def story(self) -> Story:
        def start(told: Step | Gap | Read | Change) -> float:
            return told.start if isinstance(told, Step) else told.when.start

        steps = [told for told in self._told if isinstance(told, Step)]
        values = [value for step in steps for value in (step.arguments, step.result)]
        if isinstance(self.ending, Answer):
            values.append(self.ending.value)
        if is_too_deep(values):
            raise too_deep(self.source)
        events = [_event(told, n) for n, told in enumerate(sorted(self._told, key=start), 1)]
        task = "\n".join(self.requests)
        return Story(self.source, tuple(events), self.ending, self.folder, task=task)


def _event(told: Step | Gap | Read | Change, number: int) -> Event:
    if not isinstance(told, Step):
        return replace(told, when=replace(told.when, step=number))
    when = Moment(number, told.start, told.end, where=told.where)
    result = result_of(told)
    return ToolUse(when, told.name, told.arguments, result, told.status, told.explained, told.cwd)
