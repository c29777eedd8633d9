"""A type that a JSON Schema stands for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from troth.core._stability import beta


@beta
@dataclass(frozen=True, eq=False)
class JsonShape:
    """Goes where a whole type does, such as an agent's `output`. Its values are plain JSON.

    Attributes:
        schema: What a model is shown.
        misfit: Says why a value does not fit the schema, or gives None.
    """

    schema: dict[str, Any]
    misfit: Callable[[Any], str | None]

    def __repr__(self) -> str:
        return "the JSON Schema"
