"""From any source to its verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from troth.contract_verifier._contracts.contract import ExecutionContract, require_contract
from troth.contract_verifier._contracts.options import named_rules
from troth.contract_verifier._contracts.stored import contract_of
from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._judge import judge
from troth.contract_verifier._run_record import Rule
from troth.contract_verifier._sources.any import Told, told_by
from troth.contract_verifier._verdict import Verdict
from troth.core import stable

Rules = Sequence[Rule] | Mapping[str, Rule]


@stable
def verify(
    source: object, contract: ExecutionContract | None = None, *, rules: Rules = ()
) -> Verdict:
    """Judge one run from its record alone. Nothing in the record is run, imported or opened.

    Args:
        source: A Troth journal; the path of a log or of a stored run; or a log in memory, such
            as a list of messages, a LangGraph state or an ADK session.
        contract: A stored run holds its own, and so does the journal of a run under a `Gate`.
        rules: The functions of a stored contract's own rules. A missing one is `unknown`.

    Raises:
        VerifierError: The source is unreadable, or holds several runs.
    """
    verdicts = verify_all(source, contract, rules=rules)
    if len(verdicts) != 1:
        raise VerifierError(f"That log holds {len(verdicts)} runs. Use `verify_all`.")
    return verdicts[0]


@stable
def verify_all(
    source: object, contract: ExecutionContract | None = None, *, rules: Rules = ()
) -> list[Verdict]:
    """As `verify`, for a log that may hold several runs."""
    functions = named_rules("rules", rules)
    if contract is not None:
        require_contract(contract)
        if functions:
            raise VerifierError("`rules` is for a stored contract. Put them in the one you give.")
    return [verdict_on(told, contract or _own(told, functions)) for told in told_by(source)]


def _own(told: Told, rules: Mapping[str, Rule]) -> ExecutionContract:
    if (stored := told.own_contract()) is None:
        raise VerifierError(
            f"{told.story.source} holds no contract. Give one, such as "
            "`ExecutionContract.code_change(goal=…)`."
        )
    return contract_of(stored, rules)


def verdict_on(told: Told, contract: ExecutionContract) -> Verdict:
    return replace(judge(told.story, contract), previous=told.outcome)
