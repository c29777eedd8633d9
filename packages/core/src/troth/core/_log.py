"""Log events: fixed names with small fields, never prompts or arguments."""

import logging
import sys

from troth.core._stability import beta

_STANDARD = logging.getLogger("troth")


@beta
def log(event: str, **fields: object) -> None:
    """Emit through structlog if it is configured, else through `logging` if that is."""
    # Importing structlog is slow, and an application that configured it has paid already.
    loaded = sys.modules.get("structlog")
    if loaded is not None and getattr(loaded, "is_configured", bool)():
        loaded.get_logger("troth").info(event, **fields)
    elif _STANDARD.isEnabledFor(logging.INFO):
        import structlog

        render = structlog.processors.KeyValueRenderer(key_order=["event"])
        structlog.wrap_logger(_STANDARD, processors=[render]).info(event, **fields)
