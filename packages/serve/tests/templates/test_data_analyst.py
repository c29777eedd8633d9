"""Scripted turns, with real SQL. Each query starts a process."""

import pytest

from troth.core.models import ToolCall

JOINED = "FROM sales JOIN products USING (product_id)"
SCHEMA, REPEAT = ToolCall("sql_schema"), str


def query(sql):
    return ToolCall("sql_query", {"sql": sql})


def best(what, figure):
    return query(f"SELECT {what}, sum({figure}) {JOINED} GROUP BY 1 ORDER BY 2 DESC LIMIT 1")


def revenue_in(month):
    return query(f"SELECT sum(units * price) {JOINED} WHERE date LIKE '{month}%'")


# The answers are the queries' own results, so the suite's figures are checked against the data.
GOOD = {
    "units": [query("SELECT sum(units) FROM sales"), REPEAT],
    "best-region": [best("region", "units * price"), REPEAT],
    "one-month": [revenue_in("2025-03"), REPEAT],
    "most-profit": [best("name", "units * (price - cost)"), REPEAT],
}
BAD = {
    "units": [query("SELECT 1"), "We sold 1,402."],
    "best-region": [best("region", "units"), REPEAT],
    "one-month": [revenue_in("2025-04"), REPEAT],
    "most-profit": [best("name", "units * price"), REPEAT],
}


@pytest.fixture
def analyst(new):
    return new("data-analyst")


def test_figures_may_be_rounded_and_set_out(analyst):
    answer = "1. In 2025 it made €2,045.75, or about 2046.\n2. That is 17.8% of 11,473.5."
    figures = (
        "SELECT sum(iif(date LIKE '2025-03%', units * price, 0)) AS part, sum(units * price) AS al"
    )
    done = analyst.start(query(f"SELECT *, part / al FROM ({figures} {JOINED})"), answer)
    assert (done.output, analyst.verdict(done)) == (answer, ["VERIFIED"])


def test_an_invented_figure_is_not_verified(analyst):
    done = analyst.start(revenue_in("2025-03"), "It was 2,045.57 euros.")
    assert done.output == "It was 2,045.57 euros."
    assert analyst.verdict(done) == ["PARTIAL", "figures_come_from_queries?"]


def test_an_answer_with_no_query_is_not_verified(analyst):
    unbacked = "figures_come_from_queries?"
    assert analyst.verdict(analyst.start("We sold 1,402.")) == ["PARTIAL", "grounded", unbacked]
    assert analyst.verdict(analyst.start(SCHEMA, "East did.")) == ["PARTIAL", unbacked]
    assert "Foggy Morning" in analyst.told


@pytest.mark.slow
def test_the_data_cannot_be_changed(analyst):
    done = analyst.start(query("DELETE FROM sales"), *GOOD["units"])
    assert "[1402]" in done.output


@pytest.mark.slow
def test_the_evals(analyst):
    assert analyst.failing_cases(GOOD) == set()
    assert analyst.failing_cases(BAD) == set(BAD)
