"""What an API supplies: requests as JSON, and a reader of replies. None of it does I/O."""

import abc
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from troth.core.models import AssistantMessage, ModelRequest, Native, Usage
from troth.providers._faults import Fault
from troth.providers._http.framing import Event, Framing, ServerSentEvents
from troth.providers._options import Json, overlaid

Finish = Literal["stop", "length", "refusal"]


class Target(NamedTuple):
    """The model that requests are for.

    Attributes:
        vendor: Who runs its host, or else whom its prefix names.
        official: Whether the host is the vendor's own.
    """

    model: str
    vendor: str
    official: bool

    @property
    def is_openai(self) -> bool:
        """Whether OpenAI's own rules apply, as they do behind a gateway too."""
        if self.vendor == "openai" and not self.official:
            return re.match(r"(ft:)?(gpt-\d|o\d)", self.model) is not None
        return self.vendor in ("openai", "azure")


class Outgoing(NamedTuple):
    path: str
    body: Json
    streamed: bool


@dataclass
class Reading:
    """One response.

    Attributes:
        native: What the same model must be sent in place of the message. A stored format.
        units: Billed things other than tokens, by the price library's names.
        terms: What selects a rate other than the standard one, by that library's names.
        paused: The turn is unfinished, and goes on if it is sent back.
    """

    message: AssistantMessage
    usage: Usage
    finish: Finish = "stop"
    refusal: str = ""
    native: Json | None = None
    units: dict[str, int] = field(default_factory=dict)
    terms: dict[str, str] = field(default_factory=dict)
    paused: bool = False

    def so_far(self) -> AssistantMessage:
        native = None if self.native is None else Native("", self.native)
        return AssistantMessage(self.message.text, native=native)

    def followed_by(self, rest: "Reading", *, answer_only: bool) -> "Reading":
        first, second = self.message, rest.message
        text = second.text if answer_only and second.text else first.text + second.text
        message = AssistantMessage(text, second.tool_calls, first.reasoning + second.reasoning)
        parts = [part for half in (self, rest) for part in (half.native or {}).get("parts", ())]
        usage = self.usage + rest.usage
        native = {"parts": parts} if parts else None
        return Reading(message, usage, rest.finish, rest.refusal, native, paused=rest.paused)


class Reader(Protocol):
    """Folds the events of one response into a reading. Its methods raise `Fault`."""

    ended: bool

    def read(self, event: Event) -> str:
        """Take in an event, and give the visible text that it adds."""

    def reading(self) -> Reading:
        """The whole response, once the events have run out."""


class Api(abc.ABC):
    """A message that it is given has a `native` part only if this same model wrote it.

    Attributes:
        call_ids: A pattern that the ids of tool calls must fit, if they must also be distinct.
        stale_reasoning: A pattern for errors that go away when no reasoning is sent back.
        models_path: Lists the server's models, free of charge.
    """

    call_ids: str | None = None
    stale_reasoning: str | None = None
    models_path = "/models"

    def __init__(self, target: Target) -> None:
        self.target = target

    @abc.abstractmethod
    def translate(self, request: ModelRequest, *, streamed: bool) -> Outgoing:
        """The request, without any options."""

    @abc.abstractmethod
    def place_options(self, options: Json) -> Json:
        """A user's options, each where the body needs it."""

    @abc.abstractmethod
    def reader(self, request: ModelRequest, body: Json) -> Reader: ...

    def prepare(self, request: ModelRequest, layers: Sequence[Json], *, streamed: bool) -> Outgoing:
        """The request, with each layer of placed options on top of the one before."""
        outgoing = self.translate(request, streamed=streamed)
        body = outgoing.body
        own = {name: body[name] for name in ("tools", "include") if name in body}
        for options in filter(None, layers):
            body = overlaid(body, options)
        # These lists add to the request's own, as a vendor's hosted tools do.
        for name, items in own.items():
            if isinstance(more := body.get(name), list) and more is not items:
                body[name] = items + [item for item in more if item not in items]
        if "tools" in own:
            body.setdefault("tools", own["tools"])
        return Outgoing(outgoing.path, body, streamed)

    def stream_framing(self) -> Framing:
        return ServerSentEvents()

    def advise(self, fault: Fault) -> str:
        """A fix that is particular to this API, if there is one."""
        return ""
