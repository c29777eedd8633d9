"""Images, in the forms that several APIs share."""

import base64

from troth.core.models import Image, ToolResult


def base64_of(image: Image) -> str:
    return base64.b64encode(image.data).decode()


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{base64_of(image)}"


def caption(result: ToolResult) -> str:
    """For an API in which only a user's message can hold images."""
    return f"Images from {result.name} (call {result.call_id}):"
