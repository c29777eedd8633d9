"""A run's question as a form for the client's user, and what they did with it as an answer."""

import contextlib
import json
from typing import Any

from mcp import types

from troth.serve._service.shapes import Question


def form_for(question: Question, fault: str = "") -> types.ElicitRequestFormParams:
    """The payload is never cut: an answer is given to all of it."""
    shown = None if question.payload is None else json.dumps(question.payload, indent=2)
    message = "\n\n".join(filter(None, [fault, question.note, question.prompt, shown]))
    field = {"title": "Answer", **_field(question.schema or {})}
    schema = {"type": "object", "properties": {"answer": field}, "required": ["answer"]}
    return types.ElicitRequestFormParams(message=message, requested_schema=schema)


def answers_in(question: Question, response: object) -> dict[str, Any]:
    """By id, so none if the user closed the form. To decline is to say no, where one can."""
    if not isinstance(response, types.ElicitResult):
        return {}
    field = _field(question.schema or {})
    if response.action == "decline":
        if field["type"] == "boolean":
            return {question.id: False}
        return {question.id: "no"} if "no" in field.get("enum", ()) else {}
    if response.action != "accept" or (answer := (response.content or {}).get("answer")) is None:
        return {}
    if "description" in field and isinstance(answer, str):
        with contextlib.suppress(ValueError, RecursionError):
            answer = json.loads(answer)
    return {question.id: answer}


def _field(schema: dict[str, Any]) -> dict[str, Any]:
    """A form has only flat fields, so anything else is typed as JSON."""
    options = [schema, *schema.get("anyOf", ())]
    if words := [w for option in options for w in option.get("enum", ()) if isinstance(w, str)]:
        return {"type": "string", "enum": words}
    if (kind := schema.get("type", "string" if not schema else None)) in _FLAT:
        return {"type": kind}
    return {"type": "string", "description": f"JSON that fits {json.dumps(schema)}"}


_FLAT = ("string", "boolean", "integer", "number")
