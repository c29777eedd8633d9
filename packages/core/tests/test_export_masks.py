import json

from troth.core import Runner
from troth.core.journal import masked_copy

KEY = "sk-" + "a1" * 12


async def test_an_export_hides_an_escaped_key_and_keeps_the_shapes_that_a_verdict_reads():
    async def report():
        return {"test_reset_password": {"exit_code": 1}, "log": json.dumps(f"Started.\n{KEY}")}

    async with Runner() as runner:
        await runner.run(report, run_id="r")
        export = await runner.export("r")
    assert json.loads(export.splitlines()[-1])["output"] == {
        "test_reset_password": {"exit_code": 1},
        "log": json.dumps("Started.\n[masked]"),
    }


def test_masking_by_shape():
    text = r'{"a":"\ud83d","password":1234}'
    assert masked_copy(text, by_shape=True) == r'{"a":"\ud83d","password":"[masked]"}'
    typed = {"password": {"type": "string", "value": "hunter2"}}
    assert masked_copy(typed, by_shape=True) == {"password": "[masked]"}
