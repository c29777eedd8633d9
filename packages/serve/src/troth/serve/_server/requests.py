"""Reads a request's body and query, within the limits."""

import asyncio
import codecs
from typing import Any, TypeVar

import msgspec
from starlette.requests import ClientDisconnect, Request

from troth.core.diagnostics import choices_hint
from troth.serve._errors import Refused
from troth.serve._service.limits import ServerLimits

T = TypeVar("T", bound=msgspec.Struct)

_BODY_SECONDS = 60
LONGEST_KEY = 255


async def read_body(request: Request, shape: type[T], limits: ServerLimits) -> T:
    data = (await _read_bytes(request, limits.body_bytes)).removeprefix(codecs.BOM_UTF8)
    if not data.strip():
        return _converted({}, shape, "The body", strict=True)
    # A page can post a form or plain text to any site, but JSON only with the site's consent.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != _JSON:
        raise Refused(415, "not_json", f"Send the body with the header `Content-Type: {_JSON}`.")
    try:
        value = msgspec.json.decode(data)
    except RecursionError:
        raise _too_deep(limits.depth) from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        message = f"The body cannot be read: {error}. Send JSON in UTF-8."
        raise Refused(400, "invalid_json", message) from None
    if _is_deeper(value, limits.depth):
        raise _too_deep(limits.depth)
    return _converted(value, shape, "The body", strict=True)


def read_query(request: Request, shape: type[T]) -> T:
    given = {name: value for name, value in request.query_params.items() if value}
    return _converted(given, shape, "The query", strict=False)


def idempotency_key(request: Request) -> str | None:
    key = request.headers.get("idempotency-key")
    if key is not None and not 0 < len(key) <= LONGEST_KEY:
        message = f"An Idempotency-Key has 1 to {LONGEST_KEY} characters. A UUID will do."
        raise Refused(422, "invalid_request", message)
    return key


_JSON = "application/json"


async def _read_bytes(request: Request, most: int) -> bytes:
    too_large = Refused(413, "body_too_large", f"The body is over the limit of {most:,} bytes.")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and (len(declared) > 18 or int(declared) > most):
        raise too_large
    data = bytearray()
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                data += chunk
                if len(data) > most:
                    raise too_large
    except (TimeoutError, ClientDisconnect):
        message = f"The whole body did not arrive in {_BODY_SECONDS} seconds. Send it again."
        raise Refused(408, "body_incomplete", message) from None
    return bytes(data)


def _is_deeper(value: Any, most: int) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(most):
        inside = (outer.values() if isinstance(outer, dict) else outer for outer in level)
        if not (level := [v for items in inside for v in items if isinstance(v, dict | list)]):
            return False
    return True


def _too_deep(most: int) -> Refused:
    return Refused(413, "body_too_deep", f"The body's JSON nests over the limit of {most} levels.")


def _converted(value: Any, shape: type[T], what: str, *, strict: bool) -> T:
    known = shape.__struct_fields__
    is_closed = isinstance(value, dict) and shape.__struct_config__.forbid_unknown_fields
    if is_closed and (odd := [name[:80] for name in value if name not in known]):
        hint = choices_hint(odd[0], known) if known else "It takes none."
        raise Refused(422, "invalid_request", f"{what} has no field {odd[0]!r}. {hint}")
    try:
        return msgspec.convert(value, shape, strict=strict)
    except msgspec.ValidationError as error:
        message = f"{what} does not fit: {error}. GET /openapi.json describes it."
        raise Refused(422, "invalid_request", message) from None
