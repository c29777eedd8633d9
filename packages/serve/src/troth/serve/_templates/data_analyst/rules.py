"""The contract's own rule: the agent's figures are the database's."""

import re
from decimal import Decimal

from troth.contract_verifier import RuleResult, RunRecord

NUMBER = re.compile(r"(?<![\w.])(\d{1,3}(?:,\d{3})+(?!\d)|\d+)(\.\d+)?")
NOT_FIGURES = re.compile(r"```sql.*?```|^[ |]*\d{1,2}[.)] ", re.DOTALL | re.MULTILINE)


def figures_come_from_queries(run: RunRecord) -> RuleResult | None:
    """Each figure is in a query or its result. It may be rounded, or a percentage."""
    queries = [step for step in run.steps if step.subject == "sql_query" and step.ok]
    if not queries:  # The schema alone is no ground: it shows only a few rows.
        return _unknown("No query ran in this turn.")
    known = {n for query in queries for n in _numbers_in(f"{query.arguments} {query.output}")}
    known |= {number * 100 for number in known if number <= 1}
    for figure in _numbers_in(NOT_FIGURES.sub("", str(run.final_output))):
        half_a_step = Decimal("0.5").scaleb(int(figure.as_tuple().exponent))
        if not any(abs(figure - number) <= half_a_step for number in known):
            return _unknown(f"No query of this turn gave {figure}.")
    return None


def _unknown(reason: str) -> RuleResult:
    """A rule sees neither the question nor earlier turns, and a figure may come from those."""
    fix = "Check the answer's figures, or ask for the query behind them."
    return RuleResult("figures_come_from_queries", "unknown", reason, fix=fix)


def _numbers_in(text: str) -> list[Decimal]:
    return [Decimal(whole.replace(",", "") + part) for whole, part in NUMBER.findall(text)]
