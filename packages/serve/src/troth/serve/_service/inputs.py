"""What a workflow takes as its input."""

import re
from typing import Any

from troth.core import tool
from troth.core.errors import DefinitionError, InvalidValue
from troth.core.kernel import Workflow
from troth.serve._errors import Refused

# It stands in a URL's path.
CONVERSATION_ID = "Up to 128 letters, digits and _.:@-, the first a letter, a digit or _."
_CONVERSATION_ID = re.compile(r"\w[\w.:@-]{0,127}", re.ASCII)
_NO_PROMPT = 'An agent needs a prompt: text, or a list such as [{"role": "user", "text": "Hi"}].'


def takes_text(flow: Workflow) -> bool:
    try:
        flow.input.load("Some text", "The input")
    except InvalidValue:
        return False
    return True


def input_schema(flow: Workflow) -> dict[str, Any]:
    """The JSON Schema of an object whose field `input` is what a run should be given."""

    def start(input: Any) -> None: ...

    start.__annotations__["input"] = str if takes_text(flow) else flow.input_type
    try:
        return tool(start).schema.parameters
    except DefinitionError:  # A state may hold what no model could write.
        return {"type": "object", "properties": {"input": {}}, "required": ["input"]}


def checked_input(flow: Workflow, input: Any, conversation: str | None) -> tuple[Any, Any]:
    """JSON input as it will be stored, and as the workflow's own type."""
    if conversation is not None and not flow.converses:
        message = f"{flow.name!r} is no agent, so it keeps no conversation. Leave that out."
        raise Refused(422, "invalid_request", message)
    if conversation is not None and not _CONVERSATION_ID.fullmatch(conversation):
        raise Refused(422, "invalid_request", f"That is no conversation id. {CONVERSATION_ID}")
    if flow.converses and (input in (None, []) or (isinstance(input, str) and not input.strip())):
        raise InvalidValue(_NO_PROMPT)
    try:
        loaded = None if input is None else flow.input.load(input, "The input")
    except InvalidValue as error:
        if not flow.converses:
            raise
        raise InvalidValue(f"{_NO_PROMPT} {str(error).partition(': ')[2]}") from None
    return flow.input.store(loaded, "The input")[0], loaded
