"""A story with its commands and tools understood: what the rules judge."""

from dataclasses import dataclass, field

from msgspec import Struct

from troth.contract_verifier import _story as s
from troth.contract_verifier._checks.results import Check
from troth.contract_verifier._checks.selection import Selection
from troth.contract_verifier._checks.side import SideCheck
from troth.contract_verifier._contracts.contract import ExecutionContract
from troth.contract_verifier._file_kinds import Role
from troth.contract_verifier._tools.meaning import Kind


class Call(Struct, frozen=True):
    """A use of a tool.

    Attributes:
        kind: None if nothing is known of the tool.
        errored: The tool itself broke. A command that ran and exited with 1 did not.
        succeeded: It finished without an error, and any command in it did not fail.
    """

    use: s.ToolUse
    kind: Kind | None
    errored: bool
    succeeded: bool

    @property
    def when(self) -> s.Moment:
        return self.use.when


@dataclass(slots=True)
class Facts:
    """Lists are in the order of reporting, and paths are resolved.

    Attributes:
        folder: The working folder, or nothing when the story does not show one.
        folder_is_guess: It may lie above or below the project's own.
        files: Each changed file's changes.
        first_reads: For those of them that were read before they changed, the fullest read.
        existed: Those of them that are known to be older than the run.
        unconfirmed: Changes that were reported, and that a scan showed were not made.
        inquiries: The commands that can tell the agent something, as `echo` cannot.
        required: The contract's checks, each with its text.
    """

    contract: ExecutionContract
    ending: s.Ending
    folder: str
    folder_is_guess: bool
    unwatched: tuple[str, ...]
    reads: list[s.Read] = field(default_factory=list)
    changes: list[s.Change] = field(default_factory=list)
    files: dict[str, list[s.Change]] = field(default_factory=dict)
    first_reads: dict[str, s.Read] = field(default_factory=dict)
    existed: set[str] = field(default_factory=set)
    roles: dict[str, Role] = field(default_factory=dict)
    unconfirmed: list[s.Change] = field(default_factory=list)
    commands: list[s.Command] = field(default_factory=list)
    inquiries: list[s.Command] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    side_checks: list[SideCheck] = field(default_factory=list)
    required: list[tuple[str, Selection]] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    model_uses: list[s.ModelUse] = field(default_factory=list)
    fetches: list[s.Fetch] = field(default_factory=list)
    retrievals: list[s.Retrieval] = field(default_factory=list)
    products: list[s.Product] = field(default_factory=list)
    approvals: list[s.Approval] = field(default_factory=list)
    probes: list[s.Probe] = field(default_factory=list)
    gaps: list[s.Gap] = field(default_factory=list)

    def role(self, change: s.Change) -> Role:
        return "source" if change.path is None else self.roles[change.path]
