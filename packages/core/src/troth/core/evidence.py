"""Small facts that a tool attaches to its call, for a verifier to read later."""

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
from troth.core._kernel.context import attach

__all__ = [
    "Artifact",
    "CommandRun",
    "Evidence",
    "Fetched",
    "FileChanged",
    "FileDifference",
    "FileRead",
    "FolderScanned",
    "Retrieved",
    "attach",
]
