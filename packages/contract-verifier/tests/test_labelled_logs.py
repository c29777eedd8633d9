"""`checks_pass` against the public logs' labels, which are model-labelled and unchecked."""

import json
from pathlib import Path

import pytest

from troth.contract_verifier import ExecutionContract, verify

LOGS = Path(__file__).parents[4] / "shared/data/agent-logs"


@pytest.mark.skipif(not LOGS.is_dir(), reason="needs the shared agent logs")
def test_checks_pass_on_the_logs_labelled_passed_and_on_no_other():
    contract = ExecutionContract.code_change("Do as asked")
    labels = [json.loads(line) for line in (LOGS / "labels.jsonl").read_text().splitlines()]
    passing = {
        label["log"]
        for label in labels
        for rule in verify(LOGS / label["log"], contract).rules
        if (rule.id, rule.status) == ("checks_pass", "pass")
    }
    assert passing == {label["log"] for label in labels if label["last_check"] == "passed"}
