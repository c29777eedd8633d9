"""A query only looks, so its failure blocks nothing and its success excuses nothing."""

import pytest

from troth.contract_verifier import ExecutionContract, verify
from troth.core import Agent, Runner, tool
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel


@pytest.mark.parametrize(
    ("calls", "status"),
    [
        ([("sql_query", "SELECT a FROM t"), ("sql_query", "")], "pass"),
        ([("sql_execute", ""), ("sql_query", "SELECT a FROM t")], "fail"),
    ],
)
def test_only_a_failed_write_is_a_hard_failure(calls, status):
    tools = [tool(lambda sql: sql[0], name=name) for name in ("sql_query", "sql_execute")]
    model = ScriptedModel([*(ToolCall(name, {"sql": sql}) for name, sql in calls), "Done."])
    with Runner() as runner:
        journal = runner.journal_sync(runner.run_sync(Agent(model, tools=tools), "Go").run_id)
    verdict = verify(journal, ExecutionContract.text_answer(goal="Count"))
    assert {rule.id: rule.status for rule in verdict.rules}["no_hard_failure"] == status
