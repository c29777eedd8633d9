"""Keeps keys out of httpcore2's debug log, which quotes whatever head a server sends."""

import logging
from contextvars import ContextVar

from troth.providers._endpoint import Endpoint

SENDING_TO: ContextVar[Endpoint | None] = ContextVar("troth_sending_to", default=None)


def mask_library_logs() -> None:
    """Records of other code's requests stay as they are."""
    for name in ("connection", "http11", "proxy", "socks"):
        logging.getLogger(f"httpcore2.{name}").addFilter(_masked)


def _masked(record: logging.LogRecord) -> bool:
    if (endpoint := SENDING_TO.get()) is not None:
        record.msg, record.args = endpoint.without_key(record.getMessage()), ()
    return True
