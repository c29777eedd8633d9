"""A run's verdict and its trace. Both take some CPU, so call these in a thread."""

from typing import TYPE_CHECKING

import msgspec

from troth.core.journal import Journal, mask_secrets
from troth.serve._service import shapes

if TYPE_CHECKING:
    from troth.contract_verifier import Verdict
    from troth.trace import Trace


def verdict_view(journal: Journal) -> shapes.Verdict:
    verdict = _verdict(journal)
    if isinstance(verdict, str):
        return shapes.Verdict(None, note=verdict)
    return msgspec.convert(mask_secrets(verdict.to_dict()), shapes.Verdict)


def trace_of(journal: Journal) -> "Trace":
    from troth.trace import Trace

    verdict = _verdict(journal)
    return Trace.from_journal(journal, verdict=None if isinstance(verdict, str) else verdict)


def _verdict(journal: Journal) -> "Verdict | str":
    """The verdict by the contract that the run recorded, or why there is none."""
    from troth.contract_verifier import ExecutionContract, VerifierError, verify

    if journal.stopped is None or journal.stopped.status == "paused":
        return "The run has not ended."
    try:
        contract = ExecutionContract.recorded_in(journal)
        return "The run has no contract." if contract is None else verify(journal, contract)
    except VerifierError as error:
        return mask_secrets(str(error))  # type: ignore[no-any-return]
