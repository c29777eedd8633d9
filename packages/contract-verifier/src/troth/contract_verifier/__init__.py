"""A mechanical verdict on what an agent really did. No model takes part."""

from troth.contract_verifier._checks.runners import CheckRunner
from troth.contract_verifier._contracts.contract import ExecutionContract
from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._gate import Gate
from troth.contract_verifier._recording.harness import Harness
from troth.contract_verifier._recording.run import Run
from troth.contract_verifier._recording.session import FinishedRun
from troth.contract_verifier._run_record import RunRecord, RunStep
from troth.contract_verifier._tools.meaning import ToolMeaning
from troth.contract_verifier._verdict import RuleResult, Verdict
from troth.contract_verifier._verify import verify, verify_all

__all__ = [
    "CheckRunner",
    "ExecutionContract",
    "FinishedRun",
    "Gate",
    "Harness",
    "RuleResult",
    "Run",
    "RunRecord",
    "RunStep",
    "ToolMeaning",
    "Verdict",
    "VerifierError",
    "verify",
    "verify_all",
]
