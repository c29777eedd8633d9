"""Reads ADK's responses and events."""

from google.adk.models.llm_response import LlmResponse
from google.genai import types

# Its last word is that of a tool known to do nothing, so no reader of a session counts it as work.
GATE_CALL = "troth_gate__think"


def parts_of(content: types.Content | None) -> list[types.Part]:
    return list(content.parts or ()) if content else []


def text_of(response: LlmResponse) -> str:
    """Thoughts are no part of an answer."""
    return "".join(part.text or "" for part in parts_of(response.content) if not part.thought)
