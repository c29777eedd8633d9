"""The names in a file, however they are spelt."""

from collections.abc import Collection, Mapping
from typing import Any

from troth.core.diagnostics import choices_hint
from troth.evals._errors import EvalError


def word(text: object) -> str:
    """`Min Pass-Rate` is `min_pass_rate`."""
    return "_".join(str(text).lower().replace("-", " ").split())


def known_fields(given: Mapping[str, Any], known: Collection[str], owner: str) -> dict[str, Any]:
    """Under their usual spellings, without those that are null."""
    fields: dict[str, Any] = {}
    for key, value in given.items():
        if (name := word(key)) not in known:
            raise EvalError(f"{owner} has no setting {key!r}. {choices_hint(name, known, most=20)}")
        if name in fields:
            raise EvalError(f"{owner} is given {name!r} under two spellings. Keep one.")
        fields[name] = value
    return {name: value for name, value in fields.items() if value is not None}
