"""A call while its log is being read, and the calls that go on after their result."""

import math
import re
from typing import Literal

from msgspec import Struct, field

from troth.contract_verifier._tools.data import Fields, parsed, squashed, unwrapped
from troth.contract_verifier._tools.exits import Exit, exit_of

Status = Literal["ok", "error", "denied", "unfinished"]

TERMINAL = "terminal"  # The id of what runs in an agent's only terminal.
_BACKGROUND = re.compile(
    r"Command (?:running in background with ID:|was manually backgrounded by user with ID:"
    r"|did not complete .{0,80}background \(ID:|exceeded .{0,120}background with ID:) ([\w-]+)"
)
_POLLS = ("writestdin", "bashoutput", "taskoutput", "bashoutputtool", "agentoutputtool")
_STOPS = ("killshell", "killbash", "taskstop")
_POLLED_CODE = re.compile(r"<exit_code>(-?\d{1,10})</exit_code>")
_POLLED_OUTPUT = re.compile(r"<(?:output|stdout|stderr)>\n?")
_POLLED_CLOSING = re.compile(r"</(?:output|stdout|stderr)>|<timestamp>[^<]{0,40}</timestamp>")
_POLLED_END = re.compile(r"<status>(?:completed|failed|killed|stopped)</status>")
_INTERRUPTS = ("\x03", "\x1a", "C-c", "C-z")


class Step(Struct):
    """Becomes a `ToolUse`.

    Attributes:
        lane: The agent that made the call. Each runs its own calls.
        alone: Its agent runs it only once its earlier calls are over, and before its later ones.
        shown: What a command has printed so far, while it goes on.
    """

    name: str
    arguments: object
    where: str
    start: float
    cwd: str | None = None
    lane: str = ""
    alone: bool = False
    end: float = math.inf
    result: object = None
    status: Status = "unfinished"
    explained: bool = False
    shown: list[str] = field(default_factory=list)
    interrupted: bool = False


class Running:
    """Follows commands that outlive their call, through the later calls that ask about them."""

    def __init__(self) -> None:
        self._steps: dict[str, Step] = {}

    def notice(self, step: Step) -> None:
        """Look at a call that has just got its result."""
        name = squashed(step.name)
        if name in _POLLS or name in _STOPS:
            self._polled(step, stops=name in _STOPS)
            return
        said = unwrapped(step.result)
        if not isinstance(said, str):
            return
        if found := _BACKGROUND.match(said):
            self.begin(found[1], step)
        elif "Process running with" in said[:200] and (ended := exit_of(said)).session:
            self.begin(ended.session, step, ended.output or "")

    def begin(self, process: str, step: Step, output: str = "") -> None:
        self._steps[process] = step
        step.end, step.shown = math.inf, [output]
        step.result = {"status": "running"}

    def __contains__(self, process: str) -> bool:
        return process in self._steps

    def forget_output(self, process: str) -> None:
        self._steps[process].shown.clear()

    def hear(self, process: str, news: Exit, now: float, typed: str = "") -> None:
        if (step := self._steps.get(process)) is None:
            return
        step.shown.append(news.output or "")
        step.interrupted |= typed.strip() in _INTERRUPTS
        if not news.finished:
            return
        del self._steps[process]
        step.end = now
        if news.code is not None and not step.interrupted:
            step.result = {"exit_code": news.code}
            if isinstance(step.arguments, dict):
                given = step.arguments.items()
                step.arguments = {k: v for k, v in given if "background" not in str(k)}

    def _polled(self, poll: Step, *, stops: bool) -> None:
        given = Fields(parsed(poll.arguments))
        process = str(given.get("sessionid", "bashid", "shellid", "taskid", "agentid"))
        said = unwrapped(poll.result)
        if poll.status != "ok" or process not in self._steps or not isinstance(said, str):
            return
        if stops:
            news = Exit()
        elif squashed(poll.name) == "writestdin":
            news = exit_of(said)
            news = Exit(finished=False) if news.code is None and not news.session else news
        else:
            head, *body = _POLLED_OUTPUT.split(said)
            code = _POLLED_CODE.search(head)
            output = _POLLED_CLOSING.sub("", "".join(body))
            news = Exit(int(code[1]) if code else None, output, bool(_POLLED_END.search(head)))
        self.hear(process, news, poll.end, given.text("chars") or "")


def result_of(step: Step) -> object:
    """With all that a long command printed, if it printed anything."""
    if any(step.shown) and isinstance(step.result, dict):
        return {**step.result, "output": "".join(step.shown)}
    return step.result
