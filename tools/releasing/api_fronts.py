"""Describes the commands and the HTTP routes as lines: a promise each.

`OWNER :: PART` is a part of a command or route. It ends in `REQUIRED` if callers must give it.
"""

import asyncio
import importlib
import secrets
from collections.abc import Iterator
from typing import Any

import click

REQUIRED = " (required)"


def of_troth() -> Iterator[str]:
    for name, module in (("troth", "cli"), ("troth-verify", "contract_verifier.command")):
        yield from command_facts(name, importlib.import_module(f"troth.{module}").main)
    yield from route_facts(asyncio.run(_openapi_document()))


def command_facts(name: str, command: click.Command) -> Iterator[str]:
    yield name
    arguments = [one for one in command.params if isinstance(one, click.Argument)]
    for parameter in command.params:
        if parameter in arguments:
            words = [f"argument {arguments.index(parameter) + 1}"]
        else:
            value = "" if getattr(parameter, "is_flag", False) else " VALUE"
            words = [word + value for word in (*parameter.opts, *parameter.secondary_opts)]
        for word in words:
            yield f"{name} :: {word}{REQUIRED * parameter.required}"
        for choice in getattr(parameter.type, "choices", ()):
            yield f"{name} :: {words[0]} may be {choice}"
    for word, inner in getattr(command, "commands", {}).items():
        yield from command_facts(f"{name} {word}", inner)


def route_facts(document: dict[str, Any]) -> Iterator[str]:
    def fields(part: dict[str, Any]) -> dict[str, bool]:
        schema = part.get("content", {}).get("application/json", {}).get("schema", {})
        if "$ref" in schema:
            schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        return {name: name in schema.get("required", ()) for name in schema.get("properties", ())}

    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            yield (route := f"{method.upper()} {path}")
            for one in operation.get("parameters", ()):
                yield f"{route} :: {one['in']} {one['name']}{REQUIRED * one.get('required', False)}"
            for name, is_required in fields(operation.get("requestBody", {})).items():
                yield f"{route} :: body {name}{REQUIRED * is_required}"
            for status, reply in operation.get("responses", {}).items():
                yield from (f"{route} :: reply {status} {name}" for name in fields(reply))


async def _openapi_document() -> dict[str, Any]:
    import httpx2

    from troth.core import Agent
    from troth.core.testing import ScriptedModel
    from troth.serve import create_app

    token = secrets.token_hex(16)
    app = create_app(Agent(ScriptedModel([])), store="memory:", token=token, drafts=True)
    client = httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://127.0.0.1")
    client.headers["Authorization"] = f"Bearer {token}"
    async with app.router.lifespan_context(app), client:
        document: dict[str, Any] = (await client.get("/openapi.json")).raise_for_status().json()
    return document
