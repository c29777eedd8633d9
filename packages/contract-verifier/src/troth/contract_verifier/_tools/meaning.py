"""What a tool does, as a user tells the verifier."""

from dataclasses import dataclass
from typing import Literal, get_args

from troth.contract_verifier._errors import VerifierError
from troth.core import beta

Kind = Literal["read", "write", "edit", "delete", "shell", "check", "fetch", "search", "ignore"]


@beta
@dataclass(frozen=True, slots=True)
class ToolMeaning:
    """What one of your tools does, for a contract's `tools`.

    >>> ToolMeaning("read", argument="document").kind
    'read'

    Attributes:
        kind: A `write` gives a file's whole contents, and an `edit` changes a file that exists.
            A `check` runs the project's own check. An `ignore` tool changes no file.
        argument: The argument that holds the path, command, URL or query, if its name is unusual.
        command: What a `shell` or `check` tool runs, if no argument says.
    """

    kind: Kind
    argument: str | None = None
    command: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.kind, str):
            object.__setattr__(self, "kind", self.kind.strip().lower())
        if self.kind not in get_args(Kind):
            kinds = ", ".join(get_args(Kind))
            raise VerifierError(f"There is no kind of tool {self.kind!r}. Use one of {kinds}.")
        for name in ("argument", "command"):
            if not isinstance(value := getattr(self, name), str | None):
                raise VerifierError(f"A tool's `{name}` is text; got {value!r}.")
        if self.command is not None and self.kind not in ("shell", "check"):
            raise VerifierError(f"A {self.kind!r} tool runs no command. Use 'shell' or 'check'.")
