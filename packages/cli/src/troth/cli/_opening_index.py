"""Opens the index that a command was given, with its embedder."""

import contextlib
import logging
import re
from collections.abc import Iterator

from troth.cli._passwords import without_password
from troth.cli._terminal import BadInput, printable
from troth.core.models import Embedder
from troth.core.sync import block_on
from troth.providers import connect_embedder
from troth.rag import Index, LocalEmbedder, RagError

_LOCAL = "local:"


@contextlib.contextmanager
def opened(location: str, embedder: str | None, *, must_exist: bool) -> Iterator[Index]:
    """The library never connects to a provider by itself, but the command does so by its name."""
    with Index(location, embedder=None) as index:
        made = index.describe_sync()
    if made is None and must_exist:
        raise BadInput(
            printable(f"Nothing is indexed in {without_password(location)}. ")
            + "Run `troth index FOLDER` first, or name the index with --index."
        )
    if not embedder and made is not None and not (made.embedder or _LOCAL).startswith(_LOCAL):
        embedder = made.embedder
    with contextlib.ExitStack() as stack:
        # The commands print a search's note themselves.
        logger, silence = logging.getLogger("troth.rag"), logging.NullHandler()
        logger.addHandler(silence)
        stack.callback(logger.removeHandler, silence)
        if (given := _embedder(embedder) if embedder else None) is not None:
            stack.callback(block_on, given.aclose)
        try:
            yield stack.enter_context(Index(location, embedder=given if embedder else "auto"))
        except RagError as error:
            raise BadInput(printable(with_flags(str(error)))) from error


def with_flags(advice: str) -> str:
    advice = advice.replace("`embedder=None`", "`--embedder none`")
    return re.sub(r"`(include|exclude|encoding|name)`", r"`--\1`", advice)


def _embedder(name: str) -> Embedder | None:
    if name.lower() == "none":
        return None
    if name.lower().startswith(_LOCAL):
        return LocalEmbedder(name[len(_LOCAL) :])
    if ":" not in name:
        raise BadInput(
            printable(f"--embedder {name} names no provider. Give one such as ollama:all-minilm, ")
            + "local:FOLDER_OR_NAME for an ONNX model, or none."
        )
    model, _, size = name.rpartition("@")
    if model and size.isdecimal():
        return connect_embedder(model, options={"dimensions": int(size)})
    return connect_embedder(name)
