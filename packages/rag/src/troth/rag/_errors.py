"""The package's exceptions. Faults of a database are core's `StoreError`."""

import importlib
from typing import Any

from troth.core import stable
from troth.core.diagnostics import missing_extra
from troth.core.errors import FormatTooNew, StoreError, StoreFull, TrothError


@stable
class RagError(TrothError):
    """Documents could not be read, indexed or searched as asked."""


@stable
class UnreadableFile(RagError):
    """A file gave no document. `reason` names the cause and the fix."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(path, reason)
        self.path, self.reason = path, reason

    def __str__(self) -> str:
        return f"{self.path}: {self.reason}"


@stable
class WrongEmbedder(RagError):
    """The index was built with another embedder, whose vectors cannot be compared."""


def replaced(place: object) -> StoreError:
    return StoreError(
        f"{place} was deleted, moved or replaced while it was open. Close the index, and open "
        "it again."
    )


def disk_full(disk: str) -> StoreFull:
    return StoreFull(
        f"{disk} is full. Free some space and index again: the documents that were finished are "
        "kept."
    )


def too_new(place: object, version: int, newest: int) -> FormatTooNew:
    return FormatTooNew(
        f"{place} is in index format {version}, and this troth-rag reads up to format {newest}. "
        "Upgrade troth-rag to open it."
    )


def import_extra(module: str, *, extra: str, needed_by: str) -> Any:
    """Import a heavy library at its first use, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise RagError(missing_extra(needed_by, "troth-rag", extra, error)) from error
