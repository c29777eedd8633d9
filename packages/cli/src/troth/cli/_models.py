"""Connects to the model that a command was given."""

import contextlib
import re
from collections.abc import Iterator

from troth.cli._terminal import BadInput, printable
from troth.core.errors import UsageError
from troth.core.models import Model
from troth.core.sync import block_on
from troth.providers import connect


def with_url_flag(message: str) -> str:
    return re.sub(r"`base_url=?`", "`--base-url`", message)


@contextlib.contextmanager
def connected(name: str | None, base_url: str | None) -> Iterator[Model]:
    if not name:
        raise BadInput(
            "Name a model with --model or TROTH_MODEL, such as ollama:qwen3 or openai:gpt-5. "
            "`troth doctor` shows which providers are set up."
        )
    try:
        model = connect(name, base_url=base_url)
    except UsageError as error:
        raise BadInput(printable(with_url_flag(str(error)))) from error
    try:
        yield model
    finally:
        block_on(model.aclose)
