"""A contract as a stored run holds it. Reading one back never imports what it names."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from typing import Any

from troth.contract_verifier._contracts.contract import ExecutionContract
from troth.contract_verifier._contracts.options import OPTIONS, refuse_unknown
from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._run_record import Rule, RunRecord
from troth.contract_verifier._verdict import RuleResult
from troth.contract_verifier._wording import one_line
from troth.core import current
from troth.core.journal import Journal
from troth.core.kernel import record_value

RECORDED_CONTRACT = "gate contract"  # Stored in journals.


@dataclasses.dataclass(frozen=True, slots=True)
class _NotLoaded:
    """Stands in for a rule that the caller did not supply."""

    id: str
    origin: str

    def __call__(self, run: RunRecord) -> RuleResult:
        reason = f"The rule {self.id} ({one_line(self.origin)}) is not loaded."
        fix = "Give its file with `--rules FILE.py`, or the function with `rules=[…]`."
        return RuleResult(self.id, "unknown", reason, fix=fix)


def contract_data(contract: ExecutionContract) -> dict[str, Any]:
    data = {name: getattr(contract, name) for name in ("profile", "goal", *OPTIONS)}
    data["rules"] = {rule_id: _origin(rule) for rule_id, rule in contract.rules.items()}
    data["tools"] = {name: _set_fields(meaning) for name, meaning in contract.tools.items()}
    data["runners"] = [_set_fields(runner) for runner in contract.runners]
    return {name: value for name, value in data.items() if value}


def as_recorded(contract: ExecutionContract) -> dict[str, Any]:
    """As a journal gives it back: with lists for tuples, and no half of a surrogate pair."""
    text = json.dumps(contract_data(contract), ensure_ascii=False)
    data: dict[str, Any] = json.loads(text.encode(errors="replace"))
    return data


def record_once(data: dict[str, Any]) -> None:
    """Nothing reads the value back, so a replay that skips it goes the same way."""
    if not any(is_same_contract(data, other) for other in contracts_in(current().journal)):
        record_value(RECORDED_CONTRACT, lambda: data)


def contract_of(data: Mapping[str, Any], rules: Mapping[str, Rule]) -> ExecutionContract:
    refuse_unknown(data, ["profile", "goal", *OPTIONS], "The stored contract")
    origins = data.get("rules", {})
    if not isinstance(origins, dict):
        raise VerifierError("The stored contract's rules are damaged. Give a contract.")
    found = {name: rules.get(name) or _NotLoaded(name, str(at)) for name, at in origins.items()}
    fields: dict[str, Any] = {"profile": None, "goal": None, **data, "rules": found}
    return ExecutionContract(**fields)


def contracts_in(journal: Journal) -> tuple[dict[str, Any], ...]:
    """Those that gates recorded as the whole run's."""
    return tuple(data for data in journal.values_named(RECORDED_CONTRACT) if isinstance(data, dict))


def is_same_contract(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """A rule's module is left out, as a script is `__main__` only to the process that runs it."""

    def terms(data: Mapping[str, Any]) -> dict[str, Any]:
        origins = data.get("rules", {}).items()
        return {**data, "rules": {rule: origin.partition(":")[2] for rule, origin in origins}}

    return terms(one) == terms(other)


def only_contract(contracts: Sequence[dict[str, Any]], source: str) -> dict[str, Any] | None:
    """To pick one of several could pass a run that another blocks."""
    if len(contracts) > 1:
        raise VerifierError(
            f"{source} holds {len(contracts)} contracts, from several gates or from one that "
            "changed during the run. Give the one to judge it by."
        )
    return contracts[0] if contracts else None


def _origin(rule: Rule) -> str:
    if isinstance(rule, _NotLoaded):
        return rule.origin
    named = rule if hasattr(rule, "__qualname__") else type(rule)
    return f"{str(named.__module__).removeprefix('troth_rules_')}:{named.__qualname__}"


def _set_fields(spec: Any) -> dict[str, Any]:
    fields = [field for field in dataclasses.fields(spec) if field.init]
    return {f.name: value for f in fields if (value := getattr(spec, f.name)) != f.default}
