"""Tools whose parameters are a JSON Schema that someone else wrote."""

import pytest

from troth.core import Agent, tool
from troth.core.errors import DefinitionError, InvalidValue
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel


def echo(**arguments):
    return arguments


def taking(schema, **rest):
    return tool(echo, parameters={"properties": {"from": schema}, "required": ["from"], **rest})


def test_the_model_sees_the_schema_and_is_told_what_does_not_fit():
    model = ScriptedModel([ToolCall("echo", {"from": 1}), ToolCall("echo", {"from": "a"}), "Done."])
    Agent(model, tools=[taking({"type": "string"})]).run_sync("Go")
    assert model.requests[0].tools[0].parameters["properties"] == {"from": {"type": "string"}}
    misfit, _, result = model.requests[-1].messages[-3:]
    assert "expected string at `$.from`, got 1" in misfit.text
    assert result.text == '{"from":"a"}'


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": ["string", "null"]}, None, 1),
        ({"type": "string", "nullable": True}, None, 1),
        ({"$ref": "#/definitions/id"}, 1, "1"),
        ({"enum": [1, 2]}, 1.0, True),
        (
            {"type": "object", "patternProperties": {"^a": {}}, "additionalProperties": False},
            {"a": 1},
            1,
        ),
        ({"type": "array", "items": [{"type": "string"}]}, [1], {}),
        ({"type": "object", "required": True, "properties": []}, {}, []),
    ],
)
def test_other_dialects_are_checked_as_far_as_they_are_known(schema, good, bad):
    checked = taking(schema, definitions={"id": {"type": "integer"}})
    checked.check_arguments({"from": good})
    with pytest.raises(InvalidValue, match="do not fit"):
        checked.check_arguments({"from": bad})


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "any"},
        {"$ref": "#/nowhere"},
        {"$ref": "https://example.test/schema"},
        {"$ref": "#/properties/from"},
        {"anyOf": [{"$ref": "#/properties/from"}] * 2},
    ],
)
async def test_what_cannot_be_checked_is_left_to_the_tool(schema):
    model = ScriptedModel([ToolCall("echo", {"from": 1}), "Done."])
    await Agent(model, tools=[taking(schema)]).run("Go")
    assert model.requests[-1].messages[-1].text == '{"from":1}'


def test_a_schema_that_cannot_work_fails_at_once():
    with pytest.raises(DefinitionError, match="Schema of an object"):
        tool(echo, parameters={"type": "string"})
    with pytest.raises(DefinitionError, match=r"must take `\*\*arguments`"):
        tool(lambda a: a, name="one", parameters={})


@pytest.mark.slow
def test_a_long_list_is_checked_to_its_end():
    numbers = {"type": "array", "items": {"type": "integer"}}
    add = tool(lambda **_: 0, name="add", parameters={"properties": {"n": numbers}})
    with pytest.raises(InvalidValue, match="200005"):
        add.check_arguments({"n": [1] * 200_005 + ["x"]})
