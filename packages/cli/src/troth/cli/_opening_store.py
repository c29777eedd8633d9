"""Opens a store of runs, for the commands that need more of it than a `Runner` gives."""

import contextlib
import os
import re
from collections.abc import Iterator

from troth.cli._terminal import BadInput, printable
from troth.core.stores import Store, open_store
from troth.core.sync import block_on


@contextlib.contextmanager
def opened(url: str) -> Iterator[Store]:
    store = open_store(url)
    try:
        yield store
    finally:
        block_on(store.aclose)


def check_exists(url: str) -> None:
    """A SQLite file that is not there reads as an empty one, which would hide a mistyped path."""
    found = re.fullmatch(r"(?is)sqlite:///(?!:memory:$)(.+)", url.strip())
    if found and not os.path.exists(path := os.path.abspath(os.path.expanduser(found[1]))):
        raise BadInput(
            printable(f"There is no file {path}. Check the path: a relative one follows ")
            + "sqlite:///, and an absolute one has a fourth slash."
        )
