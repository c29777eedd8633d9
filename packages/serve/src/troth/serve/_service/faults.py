"""What a client is told of each kind of error."""

import logging

from troth.core import errors
from troth.core.diagnostics import displayable
from troth.core.journal import masked_copy
from troth.serve._errors import Refused, SpecError
from troth.serve._service.shapes import Fault

_LOG = logging.getLogger("troth.serve")
_LONGEST_MESSAGE = 4000
_KNOWN: dict[type[Exception], tuple[int, str]] = {
    SpecError: (422, "bad_spec"),
    errors.AnswerRejected: (422, "answer_rejected"),
    errors.InvalidValue: (422, "invalid_input"),
    errors.RunNotFound: (404, "run_not_found"),
    errors.RunBusy: (409, "run_busy"),
}


def fault_of(refusal: Refused) -> Fault:
    return Fault(refusal.code, masked_copy(displayable(str(refusal)[:_LONGEST_MESSAGE])))


def as_refusal(error: Exception) -> Refused:
    """What is not the client's doing goes to the log, and the client gets no detail of it."""
    if isinstance(error, Refused):
        return error
    if isinstance(error, errors.Diverged):
        advice = "Serve the code that it began with, or use `troth resume --diverged`."
        return Refused(409, "run_diverged", f"{str(error).partition(' Resume it')[0]} {advice}")
    for kind, (status, code) in _KNOWN.items():
        if isinstance(error, kind):
            return Refused(status, code, str(error))
    if isinstance(error, errors.StoreError):
        _LOG.error("The store failed: %s", error)
        message = f"The run store failed with {type(error).__name__}. The server's log says why."
        return Refused(503, "store_failed", message)
    _LOG.error("A request failed", exc_info=error)
    return Refused(500, "internal_error", "The server met an error. Its log says which.")
