"""A tool that reads a whole source."""

from pathlib import Path
from urllib.parse import unquote

from troth.core.evidence import Passage, Retrieved, attach

LIBRARY = Path(__file__).parent / "library"
SUFFIXES = (".md", ".txt")


def read_source(name: str) -> str:
    """Read one source of the library in full. Each paragraph comes under its citation.

    Args:
        name: As in a citation, such as library/report.md.
    """
    sources = {
        file.relative_to(LIBRARY.parent).as_posix(): file
        for file in sorted(LIBRARY.rglob("*"))
        if file.suffix.lower() in SUFFIXES
    }
    # A model may give a whole citation, or only the file's name, even without its suffix.
    wanted = unquote(name.strip(" []").removeprefix("doc:").partition("#")[0]).lower()
    endings = (f"/{wanted}", *(f"/{wanted}{suffix}" for suffix in SUFFIXES))
    source = next((known for known in sources if f"/{known.lower()}".endswith(endings)), None)
    if source is None:
        raise LookupError(f"There is no source {name!r}. There are: {', '.join(sources):.2000}")
    lines = sources[source].read_text(encoding="utf-8-sig", errors="replace").split("\n")
    passages = tuple(Passage(source, "line", *span) for span in _paragraphs(lines))
    attach(Retrieved(name, (source,), passages))  # The contract checks citations against these.
    return "\n\n".join(
        "\n".join([f"[{passage.citation}]", *lines[passage.first - 1 : passage.last]])
        for passage in passages
    )


def _paragraphs(lines: list[str]) -> list[tuple[int, int]]:
    """The first and last line of each, counted from 1."""
    filled = {number for number, line in enumerate(lines, 1) if line.strip()}
    firsts = sorted(number for number in filled if number - 1 not in filled)
    lasts = sorted(number for number in filled if number + 1 not in filled)
    return list(zip(firsts, lasts, strict=True))
