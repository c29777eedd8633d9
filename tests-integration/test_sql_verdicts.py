"""An agent with `SQL` is judged with no mapping code. The models are scripted."""

import sqlite3
from contextlib import closing
from hashlib import sha256

import pytest

from troth.contract_verifier import ExecutionContract, verify
from troth.core import Agent, Runner
from troth.core.evidence import FileChanged, FileRead, Retrieved
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.toolkits import SQL

SALES = b"id,amount\n1,5\n"
ANSWER = ExecutionContract.text_answer(goal="Count the sales")
RESEARCH = ExecutionContract.research(goal="Count the sales")
CHANGE = ExecutionContract.file_task(goal="Change the shop", artifacts=["shop.db"])


@pytest.fixture
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data").resolve()
    (folder / "sales.csv").write_bytes(SALES)
    (folder / "unused.csv").write_bytes(SALES)
    with closing(sqlite3.connect(folder / "shop.db")) as db:
        db.executescript("CREATE TABLE customers (id); INSERT INTO customers VALUES (1)")
    return folder


def query(sql):
    return ToolCall("sql_query", {"sql": sql})


def execute(sql):
    return ToolCall("sql_execute", {"sql": sql})


async def journal_of(data, *calls):
    agent = Agent(ScriptedModel([*calls, "One."]), tools=[SQL(data, read_only=False)])
    async with Runner() as runner:
        result = await runner.run(agent, "Go")
        return await runner.journal(result.run_id)


def judged(journal, contract):
    verdict = verify(journal, contract)
    return verdict.outcome, [rule.id for rule in verdict.rules if rule.status != "pass"]


def evidence(journal):
    return [record.evidence for record in journal.evidence]


async def test_an_answer_from_a_mended_query_is_verified(data):
    sql = "SELECT count(*) FROM sales JOIN customers USING (id)"
    journal = await journal_of(data, query("SELECT * FROM sale"), query(sql))
    sheet, database = str(data / "sales.csv"), str(data / "shop.db")
    assert evidence(journal) == [
        FileRead(sheet, sha256(SALES).hexdigest(), len(SALES)),
        FileRead(database),
        Retrieved(sql, (sheet, database)),
    ]
    assert judged(journal, ANSWER) == judged(journal, RESEARCH) == ("VERIFIED", [])


async def test_an_answer_after_only_a_failed_query_is_blocked(data):
    outcome, rules = judged(await journal_of(data, query("SELECT * FROM sale")), ANSWER)
    assert outcome == "BLOCKED"
    assert "grounded" in rules


@pytest.mark.parametrize(
    "sql", ["SELECT value FROM json_each('[42]')", "/* Plan */ explain SELECT * FROM sales"]
)
async def test_a_query_that_reads_no_table_proves_nothing(data, sql):
    journal = await journal_of(data, query(sql))
    assert evidence(journal) == []
    assert judged(journal, ANSWER) == ("PARTIAL", ["grounded"])


async def test_a_committed_change_is_verified(data):
    journal = await journal_of(
        data,
        ToolCall("sql_schema", {"table": "customers"}),
        execute("CREATE TABLE more AS SELECT * FROM sales"),
    )
    assert evidence(journal) == [
        FileRead(str(data / "shop.db")),
        FileChanged(str(data / "shop.db")),
    ]
    assert judged(journal, CHANGE) == ("VERIFIED", [])
    assert "Committed to shop.db." in [call.output for call in journal.calls.values()]


async def test_writes_that_change_nothing_are_blocked(data):
    journal = await journal_of(
        data, execute("DELETE FROM sales"), execute("DELETE FROM customers WHERE id = 9")
    )
    assert evidence(journal) == []
    outcome, rules = judged(journal, CHANGE)
    assert outcome == "BLOCKED"
    assert "files_changed" in rules
