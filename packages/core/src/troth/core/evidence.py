"""Small facts that a tool attaches to its call, for a verifier to read later."""

from troth.core._journal.citations import Citation, find_citations
from troth.core._journal.evidence import (
    Artifact,
    CommandRun,
    Evidence,
    Fetched,
    FileChanged,
    FileDifference,
    FileRead,
    FolderScanned,
    Retrieved,
)
from troth.core._journal.passages import Passage
from troth.core._kernel.context import attach

__all__ = [
    "Artifact",
    "Citation",
    "CommandRun",
    "Evidence",
    "Fetched",
    "FileChanged",
    "FileDifference",
    "FileRead",
    "FolderScanned",
    "Passage",
    "Retrieved",
    "attach",
    "find_citations",
]
