"""Output schemas, as each API is sent them. The replies are scripted."""

import datetime
import enum
import json
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NotRequired, TypedDict

import jsonschema
import pydantic
import pytest

from troth.core import Agent
from troth.core.models import ToolSchema


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Cat(pydantic.BaseModel):
    kind: Literal["cat"]
    age: int = pydantic.Field(3, ge=0)


class Dog(pydantic.BaseModel):
    kind: Literal["dog"]
    age: int | None = 5


class Home(pydantic.BaseModel):
    pets: list[Annotated[Cat | Dog, pydantic.Field(discriminator="kind")]] = pydantic.Field(
        min_length=2
    )
    code: str = pydantic.Field(pattern="^[A-Z]+$", max_length=4, description="A postcode.")
    colour: Colour = pydantic.Field(Colour.RED, description="Of the door.")
    built: datetime.date | None = None


@dataclass
class Tree:
    name: str
    children: list["Tree"]
    tags: list[str] = field(default_factory=list)


class Scores(TypedDict):
    by_name: dict[str, int]
    note: NotRequired[Any]


HOME = {"pets": [{"kind": "cat", "age": 1}, {"kind": "dog", "age": None}], "code": "AB"}
FULL_HOME = HOME | {"colour": "red", "built": None}
NAMES = {"openai": "gpt-5", "openai-chat": "gpt-5", "anthropic": "claude-opus-5", "gemini": "m"}
strict = pytest.mark.parametrize("api", ["chat", "responses"], indirect=True)


def enforced(body):
    """The schema that a body holds, and whether it is strict."""
    places = [
        body.get("response_format", {}).get("json_schema"),
        body.get("text", {}).get("format"),
        body.get("output_config", {}).get("format"),
        {"schema": body.get("generationConfig", {}).get("responseJsonSchema")},
    ]
    found = next(filter(None, places))
    return found["schema"], found.get("strict")


async def sent(server, api, schema):
    server.will_send(api.plain(content="{}"))
    await server.model(api.prefix, NAMES[api.prefix]).generate("Hi", output_schema=schema)
    return enforced(server.seen[0].body)


async def answered(server, api, output, answer):
    server.will_send(api.plain(content=json.dumps(answer)))
    agent = Agent(server.model(api.prefix, NAMES[api.prefix]), output=output, max_repairs=0)
    result = await agent.run("Hi")
    assert result.status == "done", result.error
    return result.output, *enforced(server.seen[0].body)


def nodes(schema):
    yield schema
    named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    for child in [*named, *schema.get("anyOf", ()), *filter(None, [schema.get("items")])]:
        yield from nodes(child)


def keywords(schema):
    return {keyword for node in nodes(schema) for keyword in node}


@strict
async def test_a_strict_schema_closes_objects_and_requires_everything(server, api):
    schema, is_strict = await sent(server, api, Home.model_json_schema())
    objects = [node for node in nodes(schema) if node.get("type") == "object"]
    assert (is_strict, len(objects)) == (True, 3)
    for node in objects:
        assert (node["additionalProperties"], node["required"]) == (False, list(node["properties"]))
    assert keywords(schema).isdisjoint({"oneOf", "const", "default", "discriminator"})
    assert all(len(node) == 1 for node in nodes(schema) if "$ref" in node)
    jsonschema.validate(FULL_HOME | {"colour": None}, schema)


@strict
async def test_a_null_that_stands_for_absence_gives_the_default(server, api):
    pets = [{"kind": "cat", "age": None}, {"kind": "dog", "age": None}]
    answer = FULL_HOME | {"pets": pets, "colour": None}
    home, schema, _ = await answered(server, api, Home, answer)
    jsonschema.validate(answer, schema)
    assert home == Home(pets=[Cat(kind="cat", age=3), Dog(kind="dog", age=None)], code="AB")


@strict
async def test_taking_out_a_null_changes_nothing_else(server, api):
    server.will_send(api.plain(content='{"a": null, "b": 0.10000000000000000001, "c": "é"}'))
    schema = {"properties": {name: {"type": ["number", "string"]} for name in "abc"}}
    reply = await server.model(api.prefix).generate("Hi", output_schema=schema)
    assert reply.text == '{"b":0.10000000000000000001,"c":"é"}'


async def test_anthropic_is_told_in_words_what_it_cannot_enforce(server, anthropic):
    schema, _ = await sent(server, anthropic, Home.model_json_schema())
    assert keywords(schema).isdisjoint({"minimum", "maxLength", "pattern", "minItems", "oneOf"})
    code = schema["properties"]["code"]["description"]
    assert code == 'A postcode. {"maxLength":4,"pattern":"^[A-Z]+$"}'
    assert (schema["required"], schema["additionalProperties"]) == (["pets", "code"], False)
    jsonschema.validate(HOME, schema)


async def test_gemini_gets_only_its_own_keywords(server, gemini):
    schema, _ = await sent(server, gemini, Home.model_json_schema())
    assert keywords(schema).isdisjoint({"pattern", "const", "allOf", "default"})
    assert {"minimum", "minItems", "$ref"} <= keywords(schema)
    assert all(len(node) == 1 for node in nodes(schema) if "$ref" in node)
    jsonschema.validate(HOME, schema)


@pytest.mark.parametrize(
    ("api", "required"),
    [("responses", ["name", "children", "tags"]), ("gemini", ["name"]), ("anthropic", None)],
    indirect=["api"],
)
async def test_a_recursive_type_works_everywhere(server, api, required):
    leaf = {"name": "b", "children": [], "tags": None if api.prefix == "openai" else []}
    answer = {"name": "a", "children": [leaf], "tags": ["x"]}
    tree, schema, _ = await answered(server, api, Tree, answer)
    assert tree == Tree("a", [Tree("b", [])], ["x"])
    assert (schema and schema["$defs"]["Tree"]["required"]) == required
    jsonschema.validate(answer, schema or {})


@pytest.mark.parametrize(
    ("api", "is_sent", "is_strict"),
    [("chat", True, False), ("gemini", True, None), ("anthropic", False, None)],
    indirect=["api"],
)
async def test_an_open_dict_is_never_closed(server, api, is_sent, is_strict):
    answer = {"by_name": {"ada": 1}, "note": None}
    scores, schema, found_strict = await answered(server, api, Scores, answer)
    assert (scores, schema is not None, found_strict) == (answer, is_sent, is_strict)
    jsonschema.validate(answer, schema or {})


def nested(depth):
    inner = nested(depth - 1) if depth > 1 else {"type": "string"}
    return {"type": "object", "properties": {"a": inner}, "required": ["a"]}


@pytest.mark.parametrize(
    ("api", "schema"),
    [
        ("responses", {"type": "array", "items": {"type": "string"}}),
        ("anthropic", {"properties": {str(n): {"type": "string"} for n in range(25)}}),
        ("anthropic", {"properties": {"a": {"$ref": "https://schemas.example/a"}}}),
        ("anthropic", {"properties": {"a": {"allOf": [{"type": "string"}, {"minLength": 1}]}}}),
        ("gemini", {"properties": ["no", "schema"]}),
        ("gemini", nested(70)),
        ("gemini", {"patternProperties": {"^a": {}}, "additionalProperties": False}),
        ("anthropic", {"$defs": {"A": nested(1)}, "$ref": "#/$defs/A", "properties": {"b": {}}}),
        ("anthropic", nested(1) | {"if": {}, "then": {"properties": {"b": {"type": "string"}}}}),
    ],
    indirect=["api"],
)
async def test_a_schema_beyond_an_apis_rules_goes_into_the_instructions(server, api, schema):
    assert (await sent(server, api, schema))[0] is None
    quoted = json.dumps(json.dumps(schema, separators=(",", ":")))[1:-1]
    assert quoted in json.dumps(server.seen[0].body)


async def test_properties_may_be_named_like_keywords(server, responses):
    names = ["const", "$ref", "default", "properties", "type"]
    given = {"properties": {name: {"type": "string"} for name in names}, "required": names}
    schema, _ = await sent(server, responses, given)
    assert schema == given | {"type": "object", "additionalProperties": False}


@pytest.mark.parametrize("model", [("deepseek", "m"), ("groq", "llama-3.3-70b-versatile")])
async def test_a_model_without_schemas_gets_json_mode_and_words(server, chat, model):
    server.will_send(chat.plain(content="{}"))
    await server.model(*model).generate("Hi", output_schema=nested(1))
    body = server.seen[0].body
    assert body["response_format"] == {"type": "json_object"}
    assert '"required":["a"]' in body["messages"][0]["content"]


@pytest.mark.parametrize("api", ["responses", "anthropic"], indirect=True)
async def test_a_server_that_may_ignore_the_schema_is_told_it_too(server, api):
    server.will_send(api.plain(content="{}"))
    await server.model(api.prefix, "local").generate("Hi", output_schema=nested(1))
    body = server.seen[0].body
    assert enforced(body)[0]["required"] == ["a"]
    assert '"required":["a"]' in (body.get("instructions") or body["system"])


class One(pydantic.BaseModel):
    version: Literal[1] = 1
    size: int = 7


class Two(pydantic.BaseModel):
    version: Literal[2] = 2
    size: int | None = 7


@pytest.mark.parametrize(("version", "expected"), [(1, One()), (2, Two(size=None))])
async def test_a_tag_with_a_default_must_be_given(server, responses, version, expected):
    class Either(pydantic.BaseModel):
        member: One | Two

    answer = {"member": {"version": version, "size": None}}
    either, schema, _ = await answered(server, responses, Either, answer)
    assert either.member == expected
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"member": {"version": None, "size": 1}}, schema)


async def test_a_literal_that_strict_mode_refuses_is_not_strict(server, responses):
    schema = {"type": "object", "properties": {"part": {"enum": ['5" nail', "bolt"]}}}
    assert await sent(server, responses, schema) == (schema, False)


async def test_gemini_keeps_required_what_is_outside_a_cycle(server, gemini):
    @dataclass
    class Forest:
        tree: Tree

    schema, _ = await sent(server, gemini, pydantic.TypeAdapter(Forest).json_schema())
    assert (schema["required"], schema["$defs"]["Tree"]["required"]) == (["tree"], ["name"])


async def test_every_array_in_a_tool_has_a_schema_for_its_items(server, responses):
    def plot(point: tuple[float, float], rows: list) -> None:
        """Plot."""

    server.will_send(responses.plain(content="Done."))
    await Agent(server.model("openai"), tools=[plot]).run("Hi")
    parameters = server.seen[0].body["tools"][0]["parameters"]
    assert [node["items"] for node in parameters["properties"].values()] == [
        {"anyOf": [{"type": "number"}] * 2},
        {},
    ]
    validator = jsonschema.Draft202012Validator(parameters)
    assert [validator.is_valid({"point": [1.0] * n, "rows": []}) for n in (2, 3)] == [True, False]


async def test_gemini_gets_no_format_beside_a_forced_call(server, gemini):
    server.will_send(gemini.plain(content="{}"))
    request = {"tools": [ToolSchema("f", "F.", nested(1))], "output_schema": nested(1)}
    await server.model("gemini").generate("Hi", tool_choice="required", **request)
    assert server.seen[0].body.keys() == {"contents", "tools", "toolConfig", "systemInstruction"}


async def test_a_null_is_taken_out_beside_a_float_from_a_list(server, responses):
    server.will_send(responses.plain(content='{"level": 0.1, "n": null}'))
    schema = {"properties": {"level": {"enum": [0.1, 0.2]}, "n": {"type": "integer"}}}
    assert (
        await server.model("openai").generate("Hi", output_schema=schema)
    ).text == '{"level":0.1}'


async def test_an_optional_constant_and_a_roots_cycle_stay_optional(server, gemini):
    properties = {"force": {"const": True}, "child": {"$ref": "#/$defs/Node"}}
    node = {"type": "object", "properties": properties, "required": ["child"]}
    schema, _ = await sent(server, gemini, {"$defs": {"Node": node}, "$ref": "#/$defs/Node"})
    assert schema["required"] == []
