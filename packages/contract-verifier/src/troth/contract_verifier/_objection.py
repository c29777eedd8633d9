"""What a gate tells an agent whose answer would be BLOCKED. Every gate shares it."""

import logging
from collections.abc import Sequence

from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._verdict import NOT_UNDERSTOOD, Verdict

OPENING = "BLOCKED: the record of this run does not support that answer."
# No further work can cure these, so the agent hears of each only once.
_LASTING = ("read_before_write", "paths_allowed", "tool_order", "log_intact")


def require_max_blocks(max_blocks: object) -> None:
    if type(max_blocks) is not int or max_blocks < 0:
        raise VerifierError(f"max_blocks is a whole number, 0 or more; got {max_blocks!r}.")


def objection(verdict: Verdict, earlier: Sequence[str], blocks_left: int) -> str | None:
    """The message that sends the agent back, or None. `earlier` are those of every turn."""
    failed = {
        f"- {rule.id}: {rule.reason} Fix: {rule.fix}".removesuffix(" Fix: "): rule.id in _LASTING
        for rule in verdict.rules
        if rule.status == "fail" and not rule.advisory
    }
    news = [
        line
        for line, lasts in failed.items()
        if not (lasts and any(line in message for message in earlier))
    ]
    if not (news and blocks_left > 0):
        return None
    lines = (line for rule in verdict.rules for line in rule.evidence)
    if unknown := next((line for line in lines if line.startswith(NOT_UNDERSTOOD)), None):
        # The agent cannot cure this, and would spend every block on trying.
        logging.getLogger("troth").warning("The gate may be blocking in error. Tools %s.", unknown)
    return "\n".join([OPENING, *news])
