"""What happened in a run, in terms that no framework owns. Every source is told as a `Story`."""

from typing import Literal

from msgspec import Struct

from troth.core.evidence import Passage


class Moment(Struct, frozen=True):
    """When something happened. Calls can overlap, so neither of two moments may come first.

    Attributes:
        step: The event's number in its story, from 1, in the order of reporting. The events
            that one tool call stands for share its step.
        start: Where its call began, on any scale that only grows.
        end: Where its call ended. Infinite while it runs.
        within: The starts of the calls around its call.
        part: Its place inside a shell command, or among the events of one tool call.
        where: How a person finds it in the source, such as `line 57`.
        observed: The verifier saw it for itself, and was not merely told.
    """

    step: int
    start: float
    end: float
    within: tuple[float, ...] = ()
    part: float = 0
    where: str = ""
    observed: bool = False

    def before(self, other: "Moment") -> bool:
        """Whether this was certainly over when `other` began."""
        if self.step == other.step:
            return self.part < other.part
        # One call's own code is sequential, and so is reported in order.
        if self.start == other.start or self.start in other.within or other.start in self.within:
            return self.step < other.step
        return self.end < other.start


class Read(Struct, frozen=True):
    """A file's contents were shown. `text` is all of them, where the source has that."""

    when: Moment
    path: str
    sha256: str | None = None
    text: str | None = None
    certain: bool = True


class Change(Struct, frozen=True):
    """A file changed, or may have.

    Attributes:
        path: None when any file may be meant.
        kind: `write` either created the file or overwrote it.
        cause: An `edit` is the agent's own doing. A `tool` such as a formatter keeps the meaning,
            a `restore` puts another version in place, and an `unseen` program may do anything.
        exact: False when `path` is a pattern.
        if_present: The file need not have been there, as with `rm -f`.
        text: The new contents, or with `replaced` the new passage, where the source has them.
        original: The whole contents before the change, where the source has them.
        by: The command or call that did it, where the path alone would not say.
        by_product: A scan saw a check or a build write it.
        incidental: A scan saw a program do it, whose command did not name the file.
        undone: A scan shows that it was taken back before its command ended.
        unlikely: It is not certain, and nothing suggests that it touched the project's source.
    """

    when: Moment
    path: str | None
    kind: Literal["create", "modify", "delete", "write"] = "modify"
    cause: Literal["edit", "tool", "restore", "unseen"] = "edit"
    certain: bool = True
    exact: bool = True
    if_present: bool = False
    sha256: str | None = None
    text: str | None = None
    replaced: str | None = None
    original: str | None = None
    original_sha256: str | None = None
    moved_to: str | None = None
    by: str = ""
    by_product: bool = False
    incidental: bool = False
    undone: bool = False
    unlikely: bool = False

    @property
    def may_create(self) -> bool:
        return self.kind in ("create", "write")


class Command(Struct, frozen=True):
    """A shell command.

    Attributes:
        exit_code: None if the source does not have it, or the command never finished.
        output: None if the source did not keep it.
        cwd: The folder that it started in.
        cut: The source kept only part of the output.
        is_check: The caller, never the agent, says that this is the project's own check.
    """

    when: Moment
    text: str
    exit_code: int | None
    output: str | None = None
    cwd: str | None = None
    finished: bool = True
    cut: bool = False
    is_check: bool = False


class Fetch(Struct, frozen=True):
    """A URL was requested. `ok` is None if the source does not show whether a page came."""

    when: Moment
    url: str
    ok: bool | None
    status_code: int | None = None


class Retrieval(Struct, frozen=True):
    """A search or a lookup gave results. `sources` are documents whose text it gave.

    `passages` are the parts of them that it gave, where that is known.
    """

    when: Moment
    query: str
    sources: tuple[str, ...] = ()
    passages: tuple[Passage, ...] = ()


class Product(Struct, frozen=True):
    """A file was put forward as a result. `exists` is None if nobody looked."""

    when: Moment
    path: str
    exists: bool | None = None


class ToolUse(Struct, frozen=True):
    """A call of a tool.

    Attributes:
        arguments: JSON data: an object, or the text of a tool that takes free text.
        result: JSON data, or the error's text. None if the source has neither.
        status: A `denied` call never ran, and an `unfinished` one has no result on record.
        explained: The events after it say what it did. If not, its name and arguments must.
        cwd: The folder that relative paths start from.
    """

    when: Moment
    name: str
    arguments: object = None
    result: object = None
    status: Literal["ok", "error", "denied", "unfinished"] = "ok"
    explained: bool = False
    cwd: str | None = None


class ModelUse(Struct, frozen=True):
    when: Moment
    model: str
    input_tokens: int | None = None
    output_tokens: int | None = None


class Approval(Struct, frozen=True):
    """Someone allowed or refused an action: a tool's name, a command or a path."""

    when: Moment
    action: str
    approved: bool


class Probe(Struct, frozen=True):
    """The verifier checked something. `fault` completes a sentence about `subject`, if it failed.

    A later probe with the same `question` takes its place.
    """

    when: Moment
    subject: str
    question: str
    fault: str = ""


class Scope(Struct, frozen=True):
    """The reach of a scan that was made around some commands, and speaks of nothing else.

    Attributes:
        steps: Those of the commands. There are several if they ran side by side.
        unwatched: The patterns of files that it left out, as in `.gitignore`.
        whole: False if it may have missed changes.
    """

    steps: frozenset[int]
    folder: str
    unwatched: tuple[str, ...]
    whole: bool = True


class Scan(Struct, frozen=True):
    """Every difference in the workspace since the scan before, or else within its `scope`.

    Attributes:
        changes: None if something changed while nobody watched.
        tight: The scan before was made just as the latest call began.
    """

    when: Moment
    changes: tuple[Change, ...] | None
    tight: bool = False
    scope: Scope | None = None


class Gap(Struct, frozen=True):
    """Part of the record is missing or unreadable. `what` is a sentence that says which.

    Attributes:
        edited: The record was altered after it was written, so none of it can be trusted.
    """

    when: Moment
    what: str
    edited: bool = False


class Answer(Struct, frozen=True):
    value: object


class Aborted(Struct, frozen=True):
    """The run ended without an answer. `how` completes "The run …"."""

    how: str


class Unfinished(Struct, frozen=True):
    """The run may yet go on. `how` completes "The run …"."""

    how: str


Effect = Read | Change | Command | Fetch | Retrieval | Product
Event = Effect | ToolUse | ModelUse | Approval | Probe | Scan | Gap
Ending = Answer | Aborted | Unfinished


class Story(Struct, frozen=True):
    """One run.

    Attributes:
        folder: The project's folder, if the source names it.
        alias: Another path to `folder`, through a link.
        task: What the agent was told by its user, as far as the source has it.
        unwatched: The patterns of files that scans leave out, as in `.gitignore`.
    """

    source: str
    events: tuple[Event, ...]
    ending: Ending
    folder: str | None = None
    unwatched: tuple[str, ...] = ()
    task: str = ""
    alias: str | None = None
