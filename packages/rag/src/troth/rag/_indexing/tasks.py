"""A document that is to be written, and how to tell that it need not be."""

from collections.abc import Iterable, Iterator

import msgspec

from troth.rag._document import Document
from troth.rag._errors import RagError
from troth.rag._hashing import short_hash
from troth.rag._stores.protocol import Entry


class Task(msgspec.Struct, frozen=True):
    """`old` is the version that it replaces. `donor` may have vectors and notes that still fit."""

    document: Document
    digest: str
    origin: str
    old: Entry | None
    donor: Entry | None


def digest_of(content: str, chunker: str) -> str:
    return f"{content}.{short_hash(chunker)[:12]}"


def content_of(digest: str) -> str:
    return digest.partition(".")[0]


def hashed(documents: Iterable[object]) -> Iterator[tuple[Document, str]]:
    """Each document once, with the hash of its content."""
    seen: dict[str, str] = {}
    for number, document in enumerate(documents):
        if not isinstance(document, Document):
            raise RagError(
                f"Item {number} of the documents is a {type(document).__name__}. Give "
                "`Document(id=…, text=…)`, or read a file with `load_file`."
            )
        content = short_hash(document)
        if (earlier := seen.get(document.id)) is None:
            seen[document.id] = content
            yield document, content
        elif earlier != content:
            raise RagError(f"Two documents have the id {document.id!r}. Give each its own.")
