"""A run's verdict and its trace. Both take some CPU, so they are made in a thread."""

import asyncio
from typing import TYPE_CHECKING

import msgspec

from troth.core.journal import Journal, masked_copy
from troth.serve._service import shapes
from troth.serve._service.service import Service

if TYPE_CHECKING:
    from troth.contract_verifier import Verdict
    from troth.trace import Trace


async def verdict_of(service: Service, run_id: str) -> shapes.Verdict:
    verdict = await asyncio.to_thread(_verdict, service, await service.journal(run_id))
    if isinstance(verdict, str):
        return shapes.Verdict(None, note=verdict)
    return msgspec.convert(masked_copy(verdict.to_dict()), shapes.Verdict)


async def trace_of(service: Service, run_id: str) -> "Trace":
    def traced(journal: Journal) -> "Trace":
        from troth.trace import Trace

        verdict = _verdict(service, journal)
        return Trace.from_journal(journal, verdict=None if isinstance(verdict, str) else verdict)

    return await asyncio.to_thread(traced, await service.journal(run_id))


def _verdict(service: Service, journal: Journal) -> "Verdict | str":
    """The verdict by the contract that the run recorded, or why there is none."""
    from troth.contract_verifier import ExecutionContract, Gate, VerifierError, verify

    if journal.stopped is None or journal.stopped.status == "paused":
        return "The run has not ended."
    # A journal has only the names of a contract's own rules, and the served code has the rest.
    gates = (item for item in getattr(service.runnable, "middleware", ()) if isinstance(item, Gate))
    contracts = [getattr(holder, "contract", None) for holder in (*gates, service.target)]
    rules = {
        name: rule
        for contract in contracts
        if isinstance(contract, ExecutionContract)
        for name, rule in contract.rules.items()
    }
    try:
        if ExecutionContract.recorded_in(journal) is None:
            return "The run has no contract."
        return verify(journal, rules=rules)
    except VerifierError as error:
        return str(masked_copy(str(error)))
