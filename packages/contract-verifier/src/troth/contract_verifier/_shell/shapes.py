"""The few shapes of shell syntax that matter here."""

from dataclasses import dataclass, field
from typing import Literal

MAX_LENGTH = 200_000
MAX_DEPTH = 40
MAX_STEPS = 500

BlockKind = Literal["group", "subshell", "branch", "loop", "function"]


class Unreadable(Exception):
    """The command is beyond this reader. The message completes "The command …"."""


@dataclass(slots=True)
class Redirects:
    writes: list[str] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)
    stdin: str | None = None
    stdout: str | None = None  # The file that stdout goes to.
    appends: bool = False
    substitutions: list["Script"] = field(default_factory=list)


@dataclass(slots=True)
class Simple:
    text: str
    words: list[str] = field(default_factory=list)
    redirects: Redirects = field(default_factory=Redirects)


@dataclass(slots=True)
class Block:
    kind: BlockKind
    body: "Script"
    rebinds: frozenset[str] = frozenset()  # The variables that it may set.
    redirects: Redirects = field(default_factory=Redirects)


@dataclass(slots=True)
class Pipeline:
    joined_by: str  # `&&`, `||`, or nothing at the start of a chain.
    stages: list[Simple | Block] = field(default_factory=list)
    negated: bool = False


@dataclass(slots=True)
class Chain:
    pipelines: list[Pipeline]
    background: bool = False


Script = list[Chain]
