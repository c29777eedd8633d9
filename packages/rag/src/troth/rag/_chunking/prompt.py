"""What a model is asked about a chunk."""

import string

from troth.rag._chunking.protocol import Chunk
from troth.rag._document import Document
from troth.rag._errors import RagError

# The document comes first, so that its chunks' prompts share a prefix that providers can cache.
DEFAULT_PROMPT = """\
<document>
{document}
</document>

This passage of that document will be searched by itself:

<passage>
{chunk}
</passage>

In one or two short sentences, in the document's language, say what the passage is about and \
where it belongs. Name the people, things and dates that it refers to without naming them. \
Write nothing else."""

_REQUIRED = ("document", "chunk")
_FIELDS = (*_REQUIRED, "title")
_BRACES = "For a brace that is only text, double it: {{ and }}."


def check_template(template: object) -> None:
    if not isinstance(template, str):
        raise RagError(f"prompt must be a str; got a {type(template).__name__}.")
    try:
        fields = [part[1:] for part in string.Formatter().parse(template) if part[1] is not None]
    except ValueError as error:
        raise RagError(f"The prompt has a brace without its pair ({error}). {_BRACES}") from None
    for name, spec, conversion in fields:
        if name not in _FIELDS or spec or conversion:
            written = f"{name}{f'!{conversion}' if conversion else ''}{f':{spec}' if spec else ''}"
            raise RagError(
                f"The prompt has the field {{{written:.80}}}, and may have only {{document}}, "
                f"{{chunk}} and {{title}}. {_BRACES}"
            )
    for name in _REQUIRED:
        if not any(field[0] == name for field in fields):
            raise RagError(f"The prompt has no {{{name}}}. Put it where the {name}'s text goes.")


def rendered(template: str, document: Document, chunk: Chunk, document_chars: int) -> str:
    text = document.text
    # The excerpt moves in steps, so that neighbouring chunks still share a prefix.
    step = document_chars // 2
    start = ((chunk.start + chunk.end) // 2 - step // 2) // step * step
    start = max(min(start, len(text) - document_chars), 0)
    return template.format(
        document=text[start : start + document_chars],
        chunk=text[chunk.start : chunk.end],
        title=document.title,
    )
