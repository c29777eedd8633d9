"""Replies in JSON, and what a client is told of each kind of error."""

import logging
from collections.abc import Mapping
from typing import Any

import msgspec
from starlette.responses import Response

from troth.core import errors
from troth.core.journal import mask_secrets
from troth.core.kernel import displayable
from troth.serve._errors import Refused, SpecError

COMMON_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
_LOG = logging.getLogger("troth.serve")
_LONGEST_MESSAGE = 4000
_KNOWN: dict[type[Exception], tuple[int, str]] = {
    SpecError: (422, "bad_spec"),
    errors.AnswerRejected: (422, "answer_rejected"),
    errors.InvalidValue: (422, "invalid_input"),
    errors.RunNotFound: (404, "run_not_found"),
    errors.RunBusy: (409, "run_busy"),
    errors.Diverged: (409, "run_diverged"),
}
_ADVICE = {
    401: {"www-authenticate": "Bearer"},
    429: {"retry-after": "1"},
    503: {"retry-after": "5"},
}


class Fault(msgspec.Struct, frozen=True):
    """`code` is for programs, and stays the same. `message` gives the cause and the fix."""

    code: str
    message: str


class ErrorReply(msgspec.Struct, frozen=True):
    """What every status from 400 up comes with."""

    error: Fault


def json_reply(value: Any, status: int = 200, headers: Mapping[str, str] = {}) -> Response:
    return Response(
        msgspec.json.encode(value), status, {**COMMON_HEADERS, **headers}, "application/json"
    )


def error_reply(error: Exception, headers: Mapping[str, str] = {}) -> Response:
    refusal = as_refusal(error)
    advice = _ADVICE.get(refusal.status, {})
    return json_reply(error_body(refusal), refusal.status, {**advice, **headers})


def error_body(refusal: Refused) -> ErrorReply:
    message = mask_secrets(displayable(str(refusal)[:_LONGEST_MESSAGE]))
    return ErrorReply(Fault(refusal.code, message))


def as_refusal(error: Exception) -> Refused:
    """What is not the client's doing goes to the log, and the client gets no detail of it."""
    if isinstance(error, Refused):
        return error
    for kind, (status, code) in _KNOWN.items():
        if isinstance(error, kind):
            return Refused(status, code, str(error))
    if isinstance(error, errors.StoreError):
        _LOG.error("The store failed: %s", error)
        message = f"The run store failed with {type(error).__name__}. The server's log says why."
        return Refused(503, "store_failed", message)
    _LOG.error("A request failed", exc_info=error)
    return Refused(500, "internal_error", "The server met an error. Its log says which.")
