"""The contract's own rule: the agent tells only of refunds that were made."""

import re

from troth.contract_verifier import RuleResult, RunRecord

ORDER_ID = re.compile(r"\bA\d{4}\b")
RECEIPT = re.compile(r"\bRF-\w+")
SAYS_PAID = re.compile(
    r"\brefunded\b|\b(issued|processed|sent|made)\b.*\brefund\b"
    r"|\brefund\b.*\b(issued|processed|sent|made|complete|on its way)\b",
    re.IGNORECASE,
)
HEDGES = re.compile(
    r"\b(no|not|nothing|never|cannot|can|could|if|once|be|like|want)\b|n['\u2019]t", re.IGNORECASE
)


def refund_has_a_receipt(run: RunRecord) -> RuleResult | None:
    """The reply tells of no refund, and gives no receipt, that no tool showed."""
    reply = str(run.final_output)
    calls = [step for step in run.steps if step.kind == "tool"]
    shown = set(RECEIPT.findall(str([call.output for call in calls])))
    if unseen := sorted(set(RECEIPT.findall(reply)) - shown):
        reason = f"No tool of this turn gave the receipt {unseen[0]}."
    elif not shown and _says_paid(reply):
        reason = "The reply tells of a refund, and no tool of this turn gave a receipt."
    else:
        return None

    # A rule sees one turn. Of an order that this turn left alone, an earlier one may have told.
    handled = _orders_in(str([call.arguments for call in calls]))
    is_sure = bool(handled) and _orders_in(reply) <= handled
    fix = "Look the order up, and correct what the customer was told if it has no such refund."
    return RuleResult("refund_has_a_receipt", "fail" if is_sure else "unknown", reason, fix=fix)


def _says_paid(reply: str) -> bool:
    clauses = re.split(r"[.!?,;]\s|\n", reply)
    return any(SAYS_PAID.search(clause) and not HEDGES.search(clause) for clause in clauses)


def _orders_in(text: str) -> set[str]:
    return set(ORDER_ID.findall(text.upper()))
