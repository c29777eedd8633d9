"""The templates. Each is a folder beside this file, named with `_` so that mypy can check it."""

import re
from pathlib import Path, PurePath

from troth.core import beta
from troth.core.diagnostics import choices_hint
from troth.serve._errors import ServeError
from troth.serve._specs.format.reading import parse, read_text

SPEC = PurePath("agent.yaml")
_NAMES = ("customer-support", "data-analyst", "research-assistant", "code-reviewer", "rag-chatbot")
_DISGUISE = ".in"  # On a sample's own tests, or Troth's pytest would collect them.


@beta
def list_templates() -> dict[str, str]:
    """Each template's name, and what its agent does.

    >>> list(list_templates())[:2]
    ['customer-support', 'data-analyst']
    """
    specs = {name: _folder_of(name) / SPEC for name in _NAMES}
    return {name: parse(at, read_text(at)).data["description"] for name, at in specs.items()}


def known_name(given: str) -> str:
    name = re.sub(r"[\s_]", "-", given.strip().lower())
    if name in _NAMES:
        return name
    # "rag" is too short to be near its template by spelling.
    holders = [known for known in _NAMES if name in known]
    hint = f"Did you mean {holders[0]!r}?" if len(holders) == 1 else choices_hint(name, _NAMES)
    raise ServeError(f"There is no template {given!r:.80}. {hint}")


def files_of(name: str) -> dict[PurePath, bytes]:
    """By the paths that they get, without what Python or a run in place left among them."""
    folder = _folder_of(name)
    found = (file.relative_to(folder) for file in sorted(folder.rglob("*")) if file.is_file())
    return {
        PurePath(str(path).removesuffix(_DISGUISE)): (folder / path).read_bytes()
        for path in found
        if {"__pycache__", ".troth"}.isdisjoint(path.parts)
    }


def _folder_of(name: str) -> Path:
    return Path(__file__).parent / name.replace("-", "_")
