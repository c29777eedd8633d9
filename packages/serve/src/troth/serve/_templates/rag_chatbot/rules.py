"""The contract's own rule. The profile judges each citation, but passes an answer with none."""

from troth.contract_verifier import RuleResult, RunRecord
from troth.core.evidence import find_citations

NO_ANSWER = "The handbook does not say"  # As in the instructions in agent.yaml.


def cites_the_handbook(run: RunRecord) -> RuleResult | str | None:
    """The answer cites a passage, or says that there is none."""
    answer = str(run.final_output)
    if find_citations(answer) or NO_ANSWER.lower() in answer.lower():
        return None
    if not run.subjects("retrieval"):
        # Only a failure is sent back, so "Hello" and "Thanks" are answered at once.
        reason = "It searched nothing and cites nothing: a greeting, a follow-up or a guess."
        return RuleResult("cites_the_handbook", "unknown", reason, fix="Ask for its source.")
    return f'The answer cites nothing. Copy each passage\'s citation, or say "{NO_ANSWER}."'
