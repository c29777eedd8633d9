"""One request to a model, and its reply."""

from typing import Any, Literal

import msgspec

from troth.core._models.messages import AssistantMessage, Message, ToolCall
from troth.core._models.usage import Usage
from troth.core._stability import stable

Finish = Literal["stop", "length", "refusal"]


@stable
class ToolSchema(msgspec.Struct, frozen=True):
    """A tool as a model sees it. `parameters` is a JSON Schema of an object."""

    name: str
    description: str
    parameters: dict[str, Any]


@stable
class ModelRequest(msgspec.Struct, frozen=True, kw_only=True):
    """Everything that a model is sent.

    Attributes:
        tool_choice: `"auto"`, `"required"`, `"none"`, or the name of the one tool to call.
        output_schema: The JSON Schema that the final text must follow.
        options: Fields for the vendor's own request body, such as `temperature`.
    """

    messages: tuple[Message, ...]
    instructions: str = ""
    tools: tuple[ToolSchema, ...] = ()
    tool_choice: str = "auto"
    output_schema: dict[str, Any] | None = None
    options: dict[str, Any] = {}

    def replace(self, **changes: Any) -> "ModelRequest":
        """A copy with these fields changed."""
        return msgspec.structs.replace(self, **changes)


@stable
class Reply(msgspec.Struct, frozen=True, omit_defaults=True):
    """A model's answer.

    Attributes:
        finish: `"length"` if a token limit cut it off, `"refusal"` if the model or a filter
            declined, and otherwise `"stop"`, tool calls or not.
        refusal: The model's own words for a refusal, which are no part of `text`.
        model: The name of the model that answered, which after a fallback is not the one asked.
    """

    message: AssistantMessage
    usage: Usage = Usage()
    finish: Finish = "stop"
    refusal: str = ""
    model: str = ""

    @property
    def text(self) -> str:
        return self.message.text

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return self.message.tool_calls
