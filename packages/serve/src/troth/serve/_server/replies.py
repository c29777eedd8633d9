"""Replies in JSON."""

from collections.abc import Mapping
from typing import Any

import msgspec
from starlette.responses import Response

from troth.serve._service.faults import as_refusal, fault_of
from troth.serve._service.shapes import ErrorReply

COMMON_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
_ADVICE = {
    401: {"www-authenticate": "Bearer"},
    429: {"retry-after": "1"},
    503: {"retry-after": "5"},
}


def json_reply(value: Any, status: int = 200, headers: Mapping[str, str] = {}) -> Response:
    return Response(
        msgspec.json.encode(value), status, {**COMMON_HEADERS, **headers}, "application/json"
    )


def error_reply(error: Exception, headers: Mapping[str, str] = {}) -> Response:
    refusal = as_refusal(error)
    advice = _ADVICE.get(refusal.status, {})
    return json_reply(ErrorReply(fault_of(refusal)), refusal.status, {**advice, **headers})
