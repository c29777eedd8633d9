"""Evaluators of a run as a whole: its way through a graph, its ending, and its verdict."""

import functools
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from troth.core import beta
from troth.core.journal import Call
from troth.evals._deterministic import settings
from troth.evals._deterministic.reasons import failed
from troth.evals._errors import EvalError
from troth.evals._evaluator import Evaluator, Score
from troth.evals._sample import Sample, journal_of, quoted

if TYPE_CHECKING:
    from troth.contract_verifier import ExecutionContract

_ENDINGS = ("done", "paused", "failed", "stalled", "limit", "cancelled")


@beta
@dataclass(frozen=True)
class NodePath(Evaluator):
    """A graph visited these nodes in this order.

    Attributes:
        nodes: As they started. Those in an inner list may come in any order, as parallel nodes
            do. A fan-out counts once.
        exact: If false, other nodes may come before, between and after.
        inside: The node whose subgraph is meant. By default it is the outermost graph.
    """

    nodes: Sequence[str | Sequence[str]]
    _: KW_ONLY
    exact: bool = True
    inside: str | None = None

    def __post_init__(self) -> None:
        steps = [settings.listed(step) for step in settings.listed(self.nodes)]
        if not (steps and all(step and all(map(settings.is_text, step)) for step in steps)):
            raise settings.bad_setting(self, "nodes", "a list of one or more names of nodes")
        settings.check_flags(self, "exact")
        if not (self.inside is None or settings.is_text(self.inside)):
            raise settings.bad_setting(self, "inside", "a node's name")

    @property
    def label(self) -> str:
        return settings.label_with(self, self.inside)

    def score(self, sample: Sample) -> Score:
        nodes = [call for call in sample.run.calls.values() if call.kind == "node"]
        if not nodes:
            raise EvalError("The run visited no node. Use this evaluator on a graph.")
        outer = [call for node in nodes if node.name == str(self.inside) for call in node.children]
        found = list(_visits(sample.run.top_calls if self.inside is None else outer))
        wanted = [settings.texts(step) for step in settings.listed(self.nodes)]
        if _follows(found, wanted) and (not self.exact or len(found) == sum(map(len, wanted))):
            return Score(True)
        steps = [step[0] if len(step) == 1 else f"[{', '.join(step)}]" for step in wanted]
        return failed(f"Expected the path {_drawn(steps)}; found {_drawn(found)}.")


@beta
@dataclass(frozen=True)
class RunStatus(Evaluator):
    """The run ended in this way, or in one of these: paused, say, or at a limit."""

    status: str | Sequence[str] = "done"

    def __post_init__(self) -> None:
        settings.check_texts(self, "status")
        settings.check_choices(self, "status", _ENDINGS, many=True)
        if set(settings.texts(self.status)) == set(_ENDINGS):
            raise settings.cannot_fail(self, "Name only the endings that are right.")

    @property
    def label(self) -> str:
        return settings.label_with(self, self.status)

    def expects_status(self, status: str) -> bool:
        return status in settings.texts(self.status)

    def score(self, sample: Sample) -> Score:
        if (stopped := journal_of(sample).stopped) is None:
            raise EvalError("The run has not stopped. Wait for it, or resume it.")
        if self.expects_status(stopped.status):
            return Score(True)
        wanted = " or ".join(settings.texts(self.status))
        cause = f": {quoted(stopped.failure.message, 200)}" if stopped.failure else ""
        return failed(f"Expected the status {wanted}; found {stopped.status}{cause}.")


@beta
@dataclass(frozen=True, repr=False)
class ContractVerdict(Evaluator):
    """The contract verifier finds the run VERIFIED.

    Attributes:
        contract: An `ExecutionContract`, a mapping of its fields, or the path of its file. By
            default, the one that the run recorded, as a spec or a `Gate` has it do.
        allow_partial: PARTIAL passes too.
        rules: The functions of a recorded contract's own rules, by id. In a suite, the default
            is those of its target's `contract`.
    """

    contract: "ExecutionContract | Mapping[str, Any] | str | os.PathLike[str] | None" = None
    _: KW_ONLY
    allow_partial: bool = False
    rules: Mapping[str, Callable[..., Any]] | None = None

    def __post_init__(self) -> None:
        settings.check_flags(self, "allow_partial")
        _ = self._loaded
        if self.rules is None:
            return
        if not (isinstance(self.rules, Mapping) and all(map(callable, self.rules.values()))):
            raise settings.bad_setting(self, "rules", "a mapping of rules' ids to functions")
        if self.contract is not None:
            raise settings.bad_setting(self, "rules", "left out beside a `contract`")

    def for_target(self, target: object) -> Self:
        """With the target's rule functions, since a journal holds only their names."""
        from troth.contract_verifier import ExecutionContract

        own = getattr(target, "contract", None)
        if self.contract is None and self.rules is None and isinstance(own, ExecutionContract):
            return replace(self, rules=own.rules)
        return self

    def __repr__(self) -> str:
        # A contract's own rules are functions, whose addresses differ between processes.
        contract = re.sub(r" at 0x[0-9a-fA-F]+>", ">", repr(self.contract))
        return f"ContractVerdict(contract={contract}, allow_partial={self.allow_partial})"

    @functools.cached_property
    def _loaded(self) -> "ExecutionContract | None":
        from troth.contract_verifier import ExecutionContract, VerifierError

        try:
            if isinstance(self.contract, ExecutionContract | None):
                return self.contract
            if isinstance(self.contract, Mapping):
                fields: dict[str, Any] = {"goal": "Do what the case asks", **self.contract}
                return ExecutionContract(**fields)
            if isinstance(self.contract, str | os.PathLike):
                return ExecutionContract.load(self.contract)
        except (VerifierError, TypeError) as error:
            cause = str(error).removeprefix("ExecutionContract.__init__() ")
            raise EvalError(f"ContractVerdict: the contract is unusable: {cause}") from None
        raise settings.bad_setting(self, "contract", "a contract, a mapping or a file's path")

    def score(self, sample: Sample) -> Score:
        from troth.contract_verifier import VerifierError, verify

        try:
            verdict = verify(sample.run, self._loaded, rules=self.rules or ())
        except VerifierError as error:
            raise EvalError(f"The run could not be judged. {error}") from error
        details = {"verdict": verdict.to_dict()}
        allowed = ["VERIFIED", "PARTIAL"] if self.allow_partial else ["VERIFIED"]
        if verdict.outcome in allowed:
            return Score(True, details=details)
        rules = " ".join(f"{r.id}: {r.reason}" for r in verdict.rules if r.status != "pass")
        reason = f"Expected {' or '.join(allowed)}; found {verdict.outcome}. {rules}"
        return Score(False, reason=reason, details=details)


def _visits(calls: Sequence[Call]) -> Iterator[str]:
    """The nodes of the outermost graphs among these calls."""
    for call in calls:
        if call.kind != "node":
            yield from _visits(call.children)
        elif not (call.input or {}).get("item"):  # A fan-out's first item stands for them all.
            yield call.name


def _follows(found: list[str], wanted: list[list[str]]) -> bool:
    rest = iter(found)
    for step in wanted:
        awaited = list(step)
        while awaited:
            if (name := next(rest, None)) is None:
                return False
            if name in awaited:
                awaited.remove(name)
    return True


def _drawn(names: list[str]) -> str:
    return " → ".join(names[:30] + ["…"] * (len(names) > 30)) or "no node"
