"""The kinds of evidence. Their tags and fields are a stored format."""

from typing import Literal

import msgspec

from troth.core._journal.passages import Passage
from troth.core._stability import stable


class _Fact(msgspec.Struct, frozen=True, omit_defaults=True, tag_field="type"):
    pass


@stable
class FileRead(_Fact, frozen=True, tag="file_read"):
    """A file's contents were read."""

    path: str
    sha256: str | None = None
    byte_count: int | None = None


@stable
class FileChanged(_Fact, frozen=True, tag="file_changed"):
    """A file was written or removed. `sha256` is of the new contents."""

    path: str
    change: Literal["create", "modify", "delete"] = "modify"
    sha256: str | None = None


@stable
class CommandRun(_Fact, frozen=True, tag="command_run"):
    """A shell command ran. `exit_code` is None if it never finished, and `output` if not kept."""

    command: str
    exit_code: int | None
    output: str | None = None
    cwd: str | None = None


@stable
class FileDifference(msgspec.Struct, frozen=True, omit_defaults=True):
    """One file in a `FolderScanned`. A hash or a whole text is None where it was not kept."""

    change: Literal["create", "modify", "delete"]
    old_sha256: str | None = None
    new_sha256: str | None = None
    old_text: str | None = None
    new_text: str | None = None


@stable
class FolderScanned(_Fact, frozen=True, tag="folder_scanned"):
    """What changed in a folder while the call's latest `CommandRun` ran, whoever changed it.

    Attributes:
        changes: By path, relative to `folder`.
        ignored: What was left out, as in `.gitignore`. If empty, what the run's first scan of
            this folder gave.
        gave_up: Why `changes` may be incomplete, if it may be.
    """

    folder: str
    changes: dict[str, FileDifference] = {}
    ignored: tuple[str, ...] = ()
    gave_up: str = ""


@stable
class Fetched(_Fact, frozen=True, tag="fetched"):
    """A URL was requested. `status_code` is None if no response or no readable page came."""

    url: str
    status_code: int | None


@stable
class Retrieved(_Fact, frozen=True, tag="retrieved"):
    """A search or a query gave results. `sources` are documents whose own text it gave.

    A link with a snippet is no source: an answer may cite only what the model was able to read.
    `passages` say which parts of those documents it gave, where that is known.
    """

    query: str
    sources: tuple[str, ...] = ()
    passages: tuple[Passage, ...] = ()


@stable
class Artifact(_Fact, frozen=True, tag="artifact"):
    """A file was produced as a result of the run."""

    path: str
    sha256: str | None = None


Evidence = FileRead | FileChanged | CommandRun | FolderScanned | Fetched | Retrieved | Artifact
"""Any fact that `attach` takes."""
