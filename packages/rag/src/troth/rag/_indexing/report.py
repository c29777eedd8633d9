"""What indexing did."""

import msgspec

from troth.core import stable
from troth.core.models import Usage
from troth.rag._indexing.tasks import Task

_PAGES_SHOWN = 10


@stable
class IndexReport(msgspec.Struct, frozen=True, kw_only=True):
    """Documents by what became of them, as ids.

    Attributes:
        failed: The cause and the fix for each that could not be indexed. An older version stays.
        warnings: What is missing from those that were indexed in part.
        skipped: Files of kinds that are not read.
        chunks: How many were written.
        usage: What the embedder and the chunker's model consumed.
    """

    added: tuple[str, ...] = ()
    updated: tuple[str, ...] = ()
    unchanged: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    failed: dict[str, str] = {}
    warnings: dict[str, str] = {}
    skipped: tuple[str, ...] = ()
    chunks: int = 0
    usage: Usage = Usage(cost=0.0)

    def __str__(self) -> str:
        """
        >>> print(IndexReport(added=("a", "b"), removed=("c",)))
        2 added, 1 removed
        """
        kinds = ("added", "updated", "unchanged", "removed", "failed", "skipped")
        counts = [f"{len(ids):,} {kind}" for kind in kinds if (ids := getattr(self, kind))]
        return ", ".join(counts) or "no documents"


class Tally:
    """A report in the making."""

    def __init__(self) -> None:
        self.added: list[str] = []
        self.updated: list[str] = []
        self.unchanged: list[str] = []
        self.failed: dict[str, str] = {}
        self.warnings: dict[str, str] = {}
        self.chunks = 0
        self.usage = Usage(cost=0.0)

    def settled(self) -> int:
        return len(self.added) + len(self.updated) + len(self.unchanged) + len(self.failed)

    def written(self, task: Task, chunks: int) -> None:
        id, old = task.document.id, task.old
        is_same = old is not None and old.digest == task.digest
        (self.unchanged if is_same else self.updated if old else self.added).append(id)
        self.chunks += chunks
        pages = task.document.metadata.get("pages_without_text")
        if pages and isinstance(pages, list):
            listed = ", ".join(map(str, pages[:_PAGES_SHOWN])) + ", …" * (len(pages) > _PAGES_SHOWN)
            self.warnings[id] = f"These pages have no text: {listed}. If they are scans, run OCR."

    def spend(self, usage: Usage) -> None:
        self.usage += usage

    def report(self) -> IndexReport:
        return IndexReport(
            added=tuple(self.added),
            updated=tuple(self.updated),
            unchanged=tuple(self.unchanged),
            failed=dict(sorted(self.failed.items())),
            warnings=self.warnings,
            chunks=self.chunks,
            usage=self.usage,
        )
