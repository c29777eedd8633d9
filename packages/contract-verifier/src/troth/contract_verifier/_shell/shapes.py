"""The few shapes of shell syntax that matter here."""

from typing import Literal

from msgspec import Struct, field

MAX_LENGTH = 200_000
MAX_DEPTH = 40
MAX_STEPS = 500

BlockKind = Literal["group", "subshell", "branch", "loop", "function"]


class Unreadable(Exception):
    """The command is beyond this reader. The message completes "The command …"."""


class Redirects(Struct):
    writes: list[str] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)
    stdin: str | None = None
    stdout: str | None = None  # The file that stdout goes to.
    appends: bool = False
    substitutions: list["Script"] = field(default_factory=list)


class Simple(Struct):
    text: str
    words: list[str] = field(default_factory=list)
    redirects: Redirects = field(default_factory=Redirects)


class Block(Struct):
    kind: BlockKind
    body: "Script"
    rebinds: frozenset[str] = frozenset()  # The variables that it may set.
    redirects: Redirects = field(default_factory=Redirects)


class Pipeline(Struct):
    joined_by: str  # `&&`, `||`, or nothing at the start of a chain.
    stages: list[Simple | Block] = field(default_factory=list)
    negated: bool = False


class Chain(Struct):
    pipelines: list[Pipeline]
    background: bool = False


Script = list[Chain]
