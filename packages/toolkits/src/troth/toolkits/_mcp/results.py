"""A server's result as a model reads it: text, and images, of bounded size."""

import base64
import json
import re
from typing import TYPE_CHECKING, Any

from troth.core.models import Image
from troth.toolkits._errors import ToolkitError
from troth.toolkits._mcp.masking import Mask
from troth.toolkits._shell.output import Output

if TYPE_CHECKING:
    from mcp import types

_MAX_IMAGES = 8
_MAX_IMAGE_BYTES = 3_750_000  # As Base64 that is 5 MB, the lowest limit among model APIs.
# A wrong media type would be refused in every later request of the conversation.
_IMAGE_START = re.compile(
    rb"(?P<png>\x89PNG)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8)|(?P<webp>RIFF....WEBP)", re.DOTALL
)


def shown(result: "types.CallToolResult", mask: Mask, max_chars: int) -> str | list[str | Image]:
    texts: list[str] = []
    images: list[Image] = []
    for part in map(_part, result.content):
        if isinstance(part, str):
            texts.append(part)
        elif len(images) < _MAX_IMAGES:
            images.append(part)
        else:
            texts.append(f"[An image is left out, as only {_MAX_IMAGES} are shown.]")
    data = result.structured_content
    if data is not None and not _repeats(data, result):
        texts.append(json.dumps(mask.json(data), ensure_ascii=False))
    output = Output(max_chars)
    output.add(mask.text("\n".join(texts)).encode(errors="replace"))  # A cut could split a secret.
    text = output.finish()
    if result.is_error:
        raise ToolkitError(text or "The tool failed, and gave no reason.")
    return [*([text] if text else []), *images] if images else text


def _part(block: "types.ContentBlock") -> str | Image:
    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        return " ".join(filter(None, [f"[Link to {block.name}: {block.uri}]", block.description]))
    if block.type != "resource":
        return _binary(block.data, block.mime_type)
    resource = block.resource
    if hasattr(resource, "text"):
        return f"[Resource {resource.uri}]\n{resource.text}"
    return _binary(resource.blob, resource.mime_type or "", f" at {resource.uri}")


def _binary(encoded: str, media_type: str, place: str = "") -> str | Image:
    left_out = f"[The {media_type or 'binary'} data{place} is left out"
    try:
        data = base64.b64decode(encoded)
    except ValueError:
        return f"{left_out}, as it is not Base64.]"
    if media_type.startswith(("text/", "application/json")):
        return f"[Resource{place}]\n{data.decode('utf-8-sig', 'replace')}"
    if not (start := _IMAGE_START.match(data)):
        return f"{left_out}: {len(data):,} bytes that are no PNG, JPEG, GIF or WebP image.]"
    if len(data) > _MAX_IMAGE_BYTES:
        return f"{left_out}, as it is over {_MAX_IMAGE_BYTES:,} bytes.]"
    return Image(data, f"image/{start.lastgroup}")


def _repeats(data: Any, result: "types.CallToolResult") -> bool:
    """Servers should send structured content as text too. SDKs wrap what is no object in one."""
    texts = [block.text for block in result.content if block.type == "text"]
    values = [data, *data.values()] if isinstance(data, dict) and len(data) == 1 else [data]
    lists = [[value] for value in values] + [v for v in values if isinstance(v, list) and v]
    return any(len(items) == len(texts) and all(map(_spells, texts, items)) for items in lists)


def _spells(text: str, value: Any) -> bool:
    try:
        return bool(text == value or json.loads(text) == value)
    except (ValueError, RecursionError):
        return False
