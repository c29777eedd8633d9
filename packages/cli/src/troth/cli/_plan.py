"""`troth plan`: prints the web searches that would answer a question."""

import click

from troth.cli._loading import describe
from troth.cli._models import connected, with_url_flag
from troth.cli._report import usage_text
from troth.cli._terminal import BadInput, legible_json, printable, tell
from troth.core.kernel import Codec
from troth.patterns import SearchPlanner, WebSearchPlan


def print_plan(
    question: str, *, model: str | None, base_url: str | None, n: int, as_json: bool
) -> int:
    if not question.strip():
        raise BadInput("The question is blank. Give it in quotes.")
    with connected(model, base_url) as chosen:
        result = SearchPlanner(chosen, n).run_sync(question)
    if bill := usage_text(result.usage):
        tell(bill, dim=True)
    if result.error is not None:
        tell(f"No plan was made.\n{with_url_flag(describe(result.error))}")
        return 1
    if as_json:
        stored = Codec(WebSearchPlan).store(result.output, "The plan")[0]
        click.echo(legible_json(stored))
        return 0
    for number, item in enumerate(result.output.searches, 1):
        click.echo(printable(f"{number}. {item.reason}\n   Search: {item.query}"))
    return 0
