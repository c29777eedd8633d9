"""The contract's own rule. The profile judges each citation, but passes a brief with none."""

from troth.contract_verifier import RuleResult, RunRecord
from troth.core.evidence import find_citations

NO_ANSWER = "The sources do not cover this"  # As in the instructions in agent.yaml.


def cites_a_source(run: RunRecord) -> RuleResult | str | None:
    """The brief cites a passage or a web page, or says that there is none."""
    brief = str(run.final_output)
    if find_citations(brief) or "://" in brief or NO_ANSWER.lower() in brief.lower():
        return None
    if not (run.subjects("retrieval") or run.subjects("fetch")):
        # Only a failure is sent back, so "Hello" and "Thanks" are answered at once.
        reason = "It read nothing and cites nothing: a greeting, a follow-up or a guess."
        return RuleResult("cites_a_source", "unknown", reason, fix="Ask for its sources.")
    return f'The brief cites nothing. Copy each passage\'s citation, or say "{NO_ANSWER}."'
