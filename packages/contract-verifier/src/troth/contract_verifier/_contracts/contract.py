"""What a run has to show."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypedDict, Unpack

from troth.contract_verifier._checks.runners import CheckRunner
from troth.contract_verifier._contracts import options as checked
from troth.contract_verifier._contracts.profiles import PROFILES, RULE_OF_OPTION, Profile
from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._run_record import Rule
from troth.contract_verifier._tools.meaning import Kind, ToolMeaning
from troth.core import stable
from troth.core.journal import Journal


class Options(TypedDict, total=False):
    checks: Sequence[str]
    artifacts: Sequence[str]
    allowed_paths: Sequence[str]
    forbidden_paths: Sequence[str]
    tool_order: Sequence[str] | Sequence[Sequence[str]]
    advisory: Sequence[str]
    rules: Sequence[Rule] | Mapping[str, Rule]
    tools: Mapping[str, Kind | ToolMeaning]
    runners: Sequence[CheckRunner]


@stable
@dataclass(frozen=True, slots=True, kw_only=True)
class ExecutionContract:
    """The rules that a run is judged by. Every profile's method takes these as options.

    >>> ExecutionContract.code_change(goal="Fix the bug", checks=["make lint"]).checks
    ('make lint',)

    Attributes:
        goal: What the run is for. It is for people: no rule judges whether it was met.
        checks: Commands that must each pass after the last change.
        artifacts: Files that the run must leave behind.
        allowed_paths: If given, only files that match may change. Written as in `.gitignore`.
        forbidden_paths: Files that match must not change.
        tool_order: Lists of tool names. Each may run only after the one before it succeeded.
        advisory: Rules whose failure makes a run PARTIAL, and not BLOCKED.
        rules: Your own, each a function of a `RunRecord`. Its name is its id.
        tools: What your own tools do, by name.
        runners: Test runners that the verifier does not know.
    """

    profile: Profile
    goal: str
    checks: tuple[str, ...] = ()
    artifacts: tuple[str, ...] = ()
    allowed_paths: tuple[str, ...] = ()
    forbidden_paths: tuple[str, ...] = ()
    tool_order: tuple[tuple[str, ...], ...] = ()
    advisory: tuple[str, ...] = ()
    rules: Mapping[str, Rule] = field(default_factory=dict, hash=False)
    tools: Mapping[str, ToolMeaning] = field(default_factory=dict, hash=False)
    runners: tuple[CheckRunner, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.profile, str) or self.profile not in PROFILES:
            raise VerifierError(
                f"There is no profile {self.profile!r}. Use one of {', '.join(PROFILES)}."
            )
        if not (isinstance(self.goal, str) and self.goal.strip()):
            raise VerifierError(f"A goal is text that says what the run is for; got {self.goal!r}.")
        for name, check in checked.OPTIONS.items():
            object.__setattr__(self, name, check(name, getattr(self, name)))
        ids = [*built_in_rules(self), *self.rules]
        if stray := [name for name in self.advisory if name not in ids]:
            raise VerifierError(
                f"advisory names {stray[0]!r}, which is no rule of this contract. "
                f"Its rules are {', '.join(ids)}."
            )

    @classmethod
    def code_change(cls, goal: str, **options: Unpack[Options]) -> Self:
        """Files were read, then changed, and a real check passed afterwards with tests intact."""
        return cls._of("code_change", goal, options)

    @classmethod
    def research(cls, goal: str, **options: Unpack[Options]) -> Self:
        """Sources were read or fetched, and every URL in the answer is among them."""
        return cls._of("research", goal, options)

    @classmethod
    def file_task(cls, goal: str, **options: Unpack[Options]) -> Self:
        """Files changed, and the artifact exists."""
        return cls._of("file_task", goal, options)

    @classmethod
    def text_answer(cls, goal: str, **options: Unpack[Options]) -> Self:
        """The answer rests on a read, a fetch, a retrieval or a command that succeeded."""
        return cls._of("text_answer", goal, options)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a YAML or JSON file. This runs the Python files that its `rules` name."""
        from troth.contract_verifier._contracts.files import fields_in

        fields = fields_in(path)
        try:
            return cls._of(fields.pop("profile"), fields.pop("goal"), fields)
        except VerifierError as error:
            raise VerifierError(f"{os.fspath(path)}: {error}") from None

    def record(self) -> None:
        """Inside a run, record this as the whole run's contract, as a `Gate` does. No more."""
        from troth.contract_verifier._contracts import stored

        stored.record_once(stored.as_recorded(self))

    @staticmethod
    def recorded_in(journal: Journal) -> "ExecutionContract | None":
        """The contract that was recorded for a run, without the functions of its own rules."""
        from troth.contract_verifier._contracts import stored

        data = stored.only_contract(stored.contracts_in(journal), journal.run_id)
        return None if data is None else stored.contract_of(data, {})

    def with_profile(self, profile: Profile) -> Self:
        """The same goal and options, for another kind of work."""
        other = replace(self, profile=profile, advisory=())
        ids = [*built_in_rules(other), *other.rules]
        return replace(other, advisory=tuple(rule for rule in self.advisory if rule in ids))

    @classmethod
    def _of(cls, profile: Profile, goal: str, options: Mapping[str, Any]) -> Self:
        checked.refuse_unknown(options, checked.OPTIONS, "A contract")
        return cls(profile=profile, goal=goal, **options)


def built_in_rules(contract: ExecutionContract) -> list[str]:
    added = [rule for option, rule in RULE_OF_OPTION.items() if getattr(contract, option)]
    return list(dict.fromkeys([*PROFILES[contract.profile], *added]))


def require_contract(contract: object) -> None:
    if not isinstance(contract, ExecutionContract):
        raise VerifierError(
            "Expected a contract, such as `ExecutionContract.code_change(goal=…)`; "
            f"got {type(contract).__name__}."
        )
