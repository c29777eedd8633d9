"""The part of OpenAI's Chat Completions API that the server speaks."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from troth.core.journal import Status
from troth.serve._service.shapes import Question


class ImageUrl(Struct, frozen=True):
    """A picture as a `data:` URL. The server fetches nothing."""

    url: str


class ChatPart(Struct, frozen=True):
    """A part of a message."""

    type: str
    text: str = ""
    image_url: ImageUrl | None = None


class ChatMessage(Struct, frozen=True):
    """A message of the chat so far."""

    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[ChatPart] | None = None


class StreamOptions(Struct, frozen=True):
    """With `include_usage`, one more chunk gives the tokens."""

    include_usage: bool | None = None


class ChatRequest(Struct, frozen=True):
    """The agent has its own model, options and tools, so other fields are accepted and unused."""

    messages: Annotated[list[ChatMessage], Meta(min_length=1)]
    model: str = ""
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: int | None = None
    tool_choice: Any = None
    response_format: dict[str, Any] | None = None


class ChatAnswer(Struct, frozen=True):
    """The agent's answer, or a notice that it waits for a person."""

    role: Literal["assistant"]
    content: str


class ChatChoice(Struct, frozen=True):
    """The one choice."""

    index: int
    message: ChatAnswer
    finish_reason: Literal["stop"]


class ChatUsage(Struct, frozen=True):
    """The tokens of all the run's model calls."""

    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class ChatRun(Struct, frozen=True):
    """The run behind a completion. It is paused if it has open questions."""

    run_id: str
    status: Status
    pending: list[Question]


class ChatCompletion(Struct, frozen=True, kw_only=True):
    """A completion, with the run behind it under `troth`."""

    id: str
    object: Literal["chat.completion"]
    created: int
    model: str
    choices: list[ChatChoice]
    usage: ChatUsage
    troth: ChatRun


class ChatModel(Struct, frozen=True):
    """The served agent, as a model."""

    id: str
    object: Literal["model"]
    created: int
    owned_by: str


class ChatModels(Struct, frozen=True):
    """A list of one."""

    object: Literal["list"]
    data: list[ChatModel]
