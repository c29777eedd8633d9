"""Sync views of async code, for a library that offers both on one shared event loop."""

from troth.core._kernel.portal import block_on, blocking, blocking_iterator
from troth.core._models.model import sync_view

__all__ = ["block_on", "blocking", "blocking_iterator", "sync_view"]
