"""Makes text from a run safe and short enough to quote."""

import re

from troth.contract_verifier._paths import relative
from troth.core.journal import masked_copy

_PROGRAM_FOLDER = re.compile(r"^/\S*/bin/")


def one_line(text: str, limit: int = 120) -> str:
    masked = masked_copy(text[: limit * 20])
    if not masked.isprintable():
        masked = "".join(c if c.isprintable() else " " for c in masked)
    line = " ".join(masked.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def command(text: str, folder: str) -> str:
    """A command for a reason, without the folders that only make it long."""
    text = text.replace(folder + "/", "") if len(folder) > 1 else text
    return f"`{one_line(_PROGRAM_FOLDER.sub('', text))}`"


def file(path: str | None, folder: str) -> str:
    return "files" if path is None else one_line(relative(path, folder))
