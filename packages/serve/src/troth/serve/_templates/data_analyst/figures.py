"""A check that the agent's figures are the database's."""

import re
from decimal import Decimal

from troth.core import current
from troth.tool_guard import CheckFailed

NUMBER = re.compile(r"(?<![\w.])(\d{1,3}(?:,\d{3})+(?!\d)|\d+)(\.\d+)?")
NOT_FIGURES = re.compile(r"```sql.*?```|^[ |]*\d{1,2}[.)] ", re.DOTALL | re.MULTILINE)


def figures_come_from_queries(reply: str) -> None:
    """Each figure is in the question, a query or its result. It may be rounded, or a percentage."""
    journal = current().journal
    calls = [call for call in journal.calls.values() if call.kind == "tool"]
    queries = [call for call in calls if call.name == "sql_query" and call.state == "finished"]
    if calls and not queries:
        raise CheckFailed("The schema shows only a few rows. Run a query before you answer.")
    texts = [journal.started.input, *(text for q in queries for text in (q.input, q.output))]
    known = {number for text in texts for number in _numbers_in(str(text))}
    known |= {number * 100 for number in known if number <= 1}
    for figure in _numbers_in(NOT_FIGURES.sub("", reply)):
        half_a_step = Decimal("0.5").scaleb(int(figure.as_tuple().exponent))
        if not any(abs(figure - number) <= half_a_step for number in known):
            raise CheckFailed(f"No query gave {figure}. Compute it in SQL, or leave it out.")


def _numbers_in(text: str) -> list[Decimal]:
    return [Decimal(whole.replace(",", "") + part) for whole, part in NUMBER.findall(text)]
