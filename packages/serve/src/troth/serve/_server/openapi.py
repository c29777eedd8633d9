"""The OpenAPI document, made from the operations themselves."""

import inspect
from collections.abc import Sequence
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

import msgspec

from troth.serve._server.operations import Operation, Site
from troth.serve._server.streams import MEDIA_TYPE
from troth.serve._service.shapes import ErrorReply

Json = dict[str, Any]
_TEXT = {"type": "string"}
_EVENT = {"type": "object", "properties": dict.fromkeys(["id", "event", "data"], _TEXT)}
_REFERENCE = "#/components/schemas/{name}"


def openapi_document(operations: Sequence[Operation], site: Site, root_path: str) -> Json:
    shapes = [ErrorReply, *(shape for each in operations for shape in _shapes_of(each))]
    found, components = msgspec.json.schema_components(shapes, ref_template=_REFERENCE)
    schemas = dict(zip(shapes, found, strict=True))
    paths: dict[str, Json] = {}
    for each in operations:
        described = _described(each, schemas)
        if site.access.needs_token and not each.is_open:
            described["security"] = [{"token": []}]
        paths.setdefault(each.path, {})[each.method.lower()] = described
    return {
        "openapi": "3.1.0",
        "info": {"title": site.service.workflow.name, "version": version("troth-serve")},
        "servers": [{"url": root_path or "/"}],
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _shapes_of(operation: Operation) -> list[Any]:
    given = [operation.body, *operation.replies.values()]
    return [shape for shape in given if shape is not None and not isinstance(shape, str)]


def _described(operation: Operation, schemas: dict[Any, Json]) -> Json:
    def content(shape: Any) -> Json:
        if isinstance(shape, str):
            return {"content": {shape: {"schema": _EVENT if shape == MEDIA_TYPE else _TEXT}}}
        return (
            {} if shape is None else {"content": {"application/json": {"schema": schemas[shape]}}}
        )

    replies = {
        str(status): {"description": HTTPStatus(status).phrase, **content(shape)}
        for status, shape in operation.replies.items()
    }
    if operation.streams_too:
        replies["200"]["content"] |= content(MEDIA_TYPE)["content"]
    described = {
        "operationId": operation.handler.__name__,
        "summary": inspect.getdoc(operation.handler) or "",
        "parameters": _parameters(operation),
        "responses": replies | {"default": {"description": "An error", **content(ErrorReply)}},
    }
    if operation.body is not None:
        is_required = any(field.required for field in msgspec.structs.fields(operation.body))
        described["requestBody"] = {"required": is_required, **content(operation.body)}
    return described


def _parameters(operation: Operation) -> list[Json]:
    found: list[Json] = []
    if "{id}" in operation.path:
        found.append({"name": "id", "in": "path", "required": True, "schema": _TEXT})
    if operation.query is not None:
        (fields,) = msgspec.json.schema_components([operation.query])[1].values()
        for name, schema in fields["properties"].items():
            # A query has no null: what is not wanted is left out.
            options = [one for one in schema.get("anyOf", [schema]) if one.get("type") != "null"]
            found.append({"name": name, "in": "query", "schema": options[0]})
    for name, purpose in operation.headers.items():
        found.append({"name": name, "in": "header", "description": purpose, "schema": _TEXT})
    return found
