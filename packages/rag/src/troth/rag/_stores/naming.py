"""The name that tells an index from the others in its database."""

import re

from troth.rag._errors import RagError

DEFAULT_NAME = "default"
# With its prefix and suffix, a table's name must fit in Postgres's 63 bytes.
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")


def split_name(location: str, name: str | None) -> tuple[str, str]:
    """The location without its `#name`, and the name that either gives.

    >>> split_name("chroma:C#/vectors#manuals", None), split_name("chroma:C#/vectors", None)
    (('chroma:C#/vectors', 'manuals'), ('chroma:C#/vectors', 'default'))
    """
    rest, mark, suffix = location.rpartition("#")
    if not mark or re.search(r"[@/\\]", suffix):  # That # is in a password or a folder's name.
        return location, checked_index_name(name)
    if name is not None and name != suffix:
        raise RagError("The index has one name after #, and another in name=. Give only one.")
    return rest, checked_index_name(suffix)


def checked_index_name(name: str | None) -> str:
    if name is None:
        return DEFAULT_NAME
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        # It is not shown, as it may be the end of a password.
        raise RagError(
            "An index's name, after # or in name=, is 1 to 40 ASCII letters, digits, _ or -, and "
            "starts with a letter or digit. Choose one such as #manuals."
        )
    return name
