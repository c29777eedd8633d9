"""Where journals are kept, how to copy and prune them, and the protocol for a store of your own."""

from troth.core._stores.memory import MemoryStore
from troth.core._stores.protocol import Channel, Lease, RunInfo, Store, StoredValue
from troth.core._stores.sqlite import SQLiteStore
from troth.core._stores.urls import open_store
from troth.core._stores.wal import enter_wal
from troth.core._upkeep.copying import CopyReport, copy_runs
from troth.core._upkeep.listing import run_pages
from troth.core._upkeep.pruning import prune_runs

__all__ = [
    "Channel",
    "CopyReport",
    "Lease",
    "MemoryStore",
    "RunInfo",
    "SQLiteStore",
    "Store",
    "StoredValue",
    "copy_runs",
    "enter_wal",
    "open_store",
    "prune_runs",
    "run_pages",
]
