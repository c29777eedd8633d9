"""The JSON Schema of a spec. The loader checks files against this very schema."""

import copy
from typing import Any

from troth.core import beta
from troth.serve._specs.format import kinds as k
from troth.serve._specs.format.agent_keys import AGENT, CODE, DEFINITIONS, LIMITS, TESTS
from troth.serve._specs.format.kinds import Schema

FORMAT = 1
END = "end"
NAME = "^[A-Za-z_][A-Za-z0-9_-]*$"
BAD_NAME = "A name has letters, digits, '_' and '-', and starts with a letter or '_'."
# The options of each strategy, beside `members`, `max_rounds` and `prompts`.
_PLANNING = ("concurrency", "max_subtasks", "approve")
STRATEGIES = {
    "plan_and_execute": (*_PLANNING, "executor"),
    "round_robin": ("executor",),
    "dynamic": ("executor",),
    "magentic": ("max_stalls", "max_replans", "executor"),
    "team_lead": _PLANNING,
    "debate": (),
    "reflect": ("threshold",),
}

_TEAM = k.record(
    "Agents that work under the one that the spec's own keys describe.",
    "members",
    strategy=k.choice("How they work. Default: plan_and_execute.", *STRATEGIES),
    members=k.named(
        "The members, by name. Each has the spec's model unless it names one.",
        k.record("An agent.", **AGENT, skills=k.some(k.word("For team_lead. Default: its name."))),
        propertyNames={"pattern": NAME},
        minProperties=1,
    ),
    max_rounds=k.count("The most plans, turns, rounds or drafts, as the strategy counts them."),
    prompts=k.named("Replacements for the strategy's prompts, by name.", k.word("A prompt.")),
    executor=k.ref("model", "A cheaper model for the members that name none."),
    concurrency=k.count("The most subtasks of a plan that run at once."),
    max_subtasks=k.count("A longer plan is sent back. Default: 20."),
    approve=k.flag("Whether a person rules on each plan first."),
    max_stalls=k.count("For magentic: stalls before a new plan. Default: 2.", 0),
    max_replans=k.count("For magentic: the most new plans. Default: 2.", 0),
    threshold=k.amount("For reflect: the score that is good enough. Default: 0.8.", maximum=1),
)

_NEXT = k.word("The node that follows, or end. Default: end.")


def _writes(default: str) -> Schema:
    return k.word(f"The state key for its result. Default: {default}.", pattern=r"^[^.]*$")


_ROUTE = k.record(
    "A condition, and where it leads.",
    "when",
    "to",
    when=k.record("A key and one test.", "key", key=k.word("A state key or a path."), **TESTS),
    to=k.word("A node, or end."),
)
_ARGUMENT = k.either(
    k.word("A state key or a dotted path, or {value: CONSTANT}."),
    k.record("", "value", value=k.anything("A constant.")),
)
_KIND = k.anything("The kind of node.")
NODES = {
    "agent": k.record(
        "Asks a model.",
        type=_KIND,
        **AGENT,
        reads=k.some(k.word("The state keys that make its prompt. Default: input."), minItems=1),
        writes=_writes("output"),
        next=_NEXT,
    ),
    "tool": k.record(
        "Makes one recorded call.",
        "use",
        type=_KIND,
        use=k.word(f"A function or a tool: {CODE}."),
        arguments=k.named("Where each parameter's value comes from.", _ARGUMENT),
        writes=_writes("output"),
        next=_NEXT,
    ),
    "router": k.record(
        "Chooses the next node, by `routes` or by `use`.",
        type=_KIND,
        routes=k.listing("The first that holds wins.", _ROUTE),
        otherwise=k.word("Where to go if no route holds. Default: end."),
        use=k.word(f"A function from the state to a node's name or 'end': {CODE}."),
        targets=k.some(k.word("The nodes that `use` may return, and perhaps end."), minItems=1),
    ),
    "parallel": k.record(
        "Starts several nodes at once.",
        "next",
        type=_KIND,
        next=k.listing("Two or more nodes.", k.word("A node."), minItems=2),
    ),
    "approval": k.record(
        "Waits for a person's yes or no.",
        "prompt",
        type=_KIND,
        prompt=k.word("The question."),
        shows=k.some(k.word("The state keys that the person sees.")),
        writes=_writes("approved"),
        next=k.word("Where to go on yes. Default: end."),
        rejected=k.word("Where to go on no. Default: end."),
    ),
}
_NODE = {
    "description": "A node.",
    "type": "object",
    "properties": {"type": k.choice("The kind of node.", *NODES)},
    "required": ["type"],
    "allOf": [
        {"if": {"properties": {"type": {"const": kind}}, "required": ["type"]}, "then": keys}
        for kind, keys in NODES.items()
    ],
}
_GRAPH = k.record(
    "Nodes that read and write a JSON state.",
    "start",
    "nodes",
    start=k.word("The first node."),
    nodes=k.named("The nodes, by name.", _NODE, propertyNames={"pattern": NAME}, minProperties=1),
    max_steps=k.count("The run stops with the status limit rather than take more. Default: 100."),
    merge=k.named(
        "For keys that several nodes write.",
        k.choice("How the writes combine.", "append", "last_wins", "first_wins"),
    ),
    layout=k.anything("The builder's positions. The loader ignores them."),
)
_BUDGET = k.record(
    "Limits on a whole run, across pauses and restarts.",
    steps=k.count("Nodes, steps, model calls and tool calls together.", 0),
    seconds=k.amount("Time spent running."),
    tokens=k.count("No model call starts once this many are used.", 0),
    cost=k.amount("No model call starts once this many US dollars are spent."),
)

SCHEMA: Schema = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "title": "Troth spec",
    **k.record(
        "An agent, a team or a graph.",
        "name",
        **{"$schema": k.text("For editors.")},
        format=k.count("The version of this format.") | {"maximum": FORMAT},
        name=k.word("The workflow's name, under which its runs are stored."),
        version={
            "description": "A run is resumed only by a spec with the same name and version.",
            "type": ["string", "number"],
        },
        examples=k.some(k.word("Prompts that the playground offers to start with.")),
        **AGENT | {"limits": k.record("Limits on runs and tools.", **LIMITS, budget=_BUDGET)},
        team=_TEAM,
        graph=_GRAPH,
    ),
    "$defs": DEFINITIONS,
}


@beta
def spec_schema() -> dict[str, Any]:
    """The JSON Schema of a spec as it is written, for editors.

    >>> spec_schema()["required"]
    ['name']
    """
    schema = _with_variables(SCHEMA)
    schema["$defs"] = {name: _with_variables(part) for name, part in DEFINITIONS.items()}
    schema["$defs"]["variable"] = k.text("From the environment.", pattern=r"\$\{")
    return copy.deepcopy(schema)


def _with_variables(schema: Schema) -> Schema:
    """A variable may stand for any scalar. The loader checks what it holds."""
    schema = dict(schema)
    for key in schema.keys() & {"items", "additionalProperties", "then"}:
        schema[key] = schema[key] and _with_variables(schema[key])
    if "properties" in schema:
        schema["properties"] = {n: _with_variables(s) for n, s in schema["properties"].items()}
    if "allOf" in schema:
        schema["allOf"] = [_with_variables(case) for case in schema["allOf"]]
    types = set(k.types_of(schema))
    is_not_text = "string" not in types and types & {"integer", "number", "boolean"}
    if not (is_not_text or "enum" in schema or "pattern" in schema):
        return schema
    return {
        "description": schema.pop("description"),
        "anyOf": [schema, {"$ref": "#/$defs/variable"}],
    }
