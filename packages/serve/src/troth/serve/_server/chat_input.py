"""Turns an OpenAI chat into a run's input."""

import base64
import binascii
import contextlib
import re
from typing import Any

import msgspec

from troth.core.errors import RunNotFound
from troth.core.models import AssistantMessage, Image, Message, UserMessage
from troth.serve._errors import Refused
from troth.serve._server.chat_shapes import ChatMessage, ChatPart, ChatRequest
from troth.serve._service import reading
from troth.serve._service.inputs import takes_text
from troth.serve._service.notices import run_named_in
from troth.serve._service.service import Service
from troth.serve._service.shapes import UNSTOPPED

_DATA_URL = re.compile(r"data:(image/[\w.+-]+);base64,(.*)", re.DOTALL)
_NOTICES_LOOKED_UP = 20


async def chat_input(service: Service, request: ChatRequest) -> Any:
    _check_possible(request)
    messages = [found for given in request.messages if (found := _message(given)) is not None]
    if not (messages and isinstance(last := messages[-1], UserMessage)):
        raise _bad("The last message must be the user's, and not empty.")
    if service.workflow.converses:
        return msgspec.to_builtins(await _with_outcomes(service, messages))
    if last.images:
        raise _bad(f"{service.workflow.name!r} is no agent, and takes no pictures. Send text.")
    if takes_text(service.workflow):
        return last.text
    try:
        return msgspec.json.decode(last.text)
    except (msgspec.DecodeError, RecursionError):
        raise _bad(f"{service.workflow.name!r} takes JSON. Send that as the message.") from None


def users_part(input: Any) -> Any:
    """The rest may differ on a retry, if a pause that the chat mentions has ended meanwhile."""
    if not isinstance(input, list):
        return input
    return [item for item in input if not isinstance(item, dict) or item.get("role") != "assistant"]


def _check_possible(request: ChatRequest) -> None:
    """Leaving these out silently would give the client something other than it asked for."""
    if request.n not in (None, 1):
        raise _bad("An agent gives one answer, so `n` must be 1.")
    if request.tool_choice not in (None, "auto", "none"):
        raise _bad("The agent runs its own tools, and cannot call yours. Leave `tool_choice` out.")
    if (request.response_format or {}).get("type", "text") != "text":
        raise _bad("The agent's `output` sets the answer's form. Leave `response_format` out.")


def _message(given: ChatMessage) -> Message | None:
    content = given.content or []
    parts = [ChatPart("text", content)] if isinstance(content, str) else content
    if odd := next((p for p in parts if p.type not in ("text", "image_url", "refusal")), None):
        raise _bad(f"A part of the type {odd.type[:40]!r} cannot be read. Send text or image_url.")
    text = "\n".join(part.text for part in parts if part.text)
    images = tuple(_image(part) for part in parts if part.type == "image_url")
    match given.role:
        case "user" if text.strip() or images:
            return UserMessage(text, images)
        case "assistant" if text.strip():
            return AssistantMessage(text)
        case "system" | "developer" if text.strip():
            # The agent's own instructions are not a client's to replace.
            return UserMessage(f"A note from the application that I use:\n{text}")
        case "tool" | "function" if text.strip():  # From before the chat came to this agent.
            return UserMessage(f"The result of a tool that my application ran:\n{text}")
    return None


def _image(part: ChatPart) -> Image:
    if found := _DATA_URL.fullmatch(part.image_url.url if part.image_url else ""):
        with contextlib.suppress(binascii.Error, ValueError):
            return Image(base64.b64decode(found[2], validate=True), found[1])
    raise _bad("The server fetches no pictures. Send one as data:image/png;base64,… instead.")


async def _with_outcomes(service: Service, messages: list[Message]) -> list[Message]:
    """An agent that saw only "this waits for approval" would do the approved work again."""
    notices = [
        (index, run_id)
        for index, message in enumerate(messages)
        if isinstance(message, AssistantMessage) and (run_id := run_named_in(message.text))
    ]
    for index, run_id in notices[-_NOTICES_LOOKED_UP:]:
        with contextlib.suppress(RunNotFound):
            run = await reading.run(service, run_id)
            if run.status not in ("paused", *UNSTOPPED):
                outcome = run.text or f"(That request ended with the status {run.status}.)"
                messages[index] = AssistantMessage(outcome)
    return messages


def _bad(message: str) -> Refused:
    return Refused(400, "invalid_request", message)
