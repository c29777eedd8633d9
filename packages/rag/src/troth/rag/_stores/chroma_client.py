"""Reaching Chroma in a folder or on a server, and what its errors mean."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from troth.core.errors import StoreDamaged, StoreError, TrothError
from troth.rag._errors import RagError, disk_full, import_extra, replaced
from troth.rag._stores.chroma_folder import changing, embedded
from troth.rag._stores.late import Late

_FORMS = "Give chroma:FOLDER, chroma+http://HOST:PORT, chroma+https://HOST or a chromadb client."
# chroma://host and chroma:host:8000 are slips, and would make a folder.
_NO_FOLDER = r"^(\w+:)?//(?!/)|^[\w.-]+:\d+/?$|\0"
_CONNECT_SECONDS = 10
_ANSWER_SECONDS = 300


def _chromadb() -> Any:
    return import_extra("chromadb", extra="chroma", needed_by="An index in Chroma")


class Client:
    """Connects at its first use. It closes only a client that it made."""

    def __init__(self, location: object) -> None:
        self._folder: Path | None = None
        self._was_opened = False
        if not isinstance(location, str):
            if not hasattr(location, "get_max_batch_size") or hasattr(location, "create"):
                raise RagError(f"A {type(location).__name__} cannot hold an index. {_FORMS}")
            self.address = "the Chroma client"
            self._late = Late(lambda: contextlib.nullcontext(location))
        elif re.match(r"chroma\+https?://", location, re.IGNORECASE):
            url = _server_url(location[len("chroma+") :])
            self.address = f"chroma+{url}"
            self._late = Late(lambda: _remote(url))
        else:
            self._folder = folder = _folder(location)
            self.address = f"chroma:{folder}"
            self._late = Late(lambda: embedded(_chromadb(), folder))

    @contextlib.contextmanager
    def using(self, *, create: bool = False) -> Iterator[Any]:
        """The chromadb client, or None in place of making a folder only to read it."""
        try:
            exists = self._folder is None or (self._folder / "chroma.sqlite3").exists()
            if self._was_opened and not exists:
                raise replaced(self.address)
            if create or exists:
                with self._late.using() as client:
                    self._was_opened = True
                    yield client
            else:
                yield None
        except TrothError:
            raise
        except msgspec.DecodeError as error:
            raise damaged(self.address, "a record is unreadable") from error
        except BaseException as error:
            # Chroma raises bare Exceptions, and a panic in its Rust is not even one of those.
            if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
                raise
            raise self._explanation(error) from error

    def changing(self) -> contextlib.AbstractContextManager[None]:
        """Around each request that changes a collection, inside `using`."""
        return contextlib.nullcontext() if self._folder is None else changing(self._folder)

    def close(self) -> None:
        self._late.close()
        self._was_opened = False

    def _explanation(self, error: BaseException) -> StoreError:
        cause = " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
        if "disk is full" in cause or "No space left" in cause:
            return disk_full(f"The disk of {self.address}")
        if re.search("not a database|malformed|deserializing pickle|loading hnsw", cause):
            return damaged(self.address, cause)
        if "different settings" in cause:
            fix = "Pass the client that this program already has to ChromaIndexStore."
        elif re.search("hnsw segment|Error finding id|Error getting embedding", cause):
            fix = (
                "Check that its disk has room, and open it again. If that fails, its vector "
                "files are damaged: give the index another #name, and index the documents again."
            )
        elif self._folder is not None:
            fix = "Check that the path is a folder on a local disk, and that you may write there."
        else:
            fix = "Check that the server is running at that address, and that you may use it."
        return StoreError(f"Cannot use {self.address}: {cause}. {fix}")


def damaged(address: str, detail: str) -> StoreDamaged:
    return StoreDamaged(
        f"The index in {address} is damaged or is not Troth's: {detail}. Give the index another "
        "#name or place, and index the documents again."
    )


def _folder(location: str) -> Path:
    scheme, _, path = location.partition(":")
    if scheme.lower() != "chroma" or not path.strip() or re.search(_NO_FOLDER, path):
        raise RagError(f"That is no place for an index in Chroma. {_FORMS}")
    return Path(os.path.realpath(os.path.expanduser(path)))


def _server_url(url: str) -> str:
    if "@" in url or "?" in url:
        raise RagError(
            "A Chroma URL takes no password or options. Make a chromadb.HttpClient with your "
            "headers, tenant and database, and pass it to ChromaIndexStore."
        )
    with contextlib.suppress(ValueError):
        if (parts := urlsplit(url.strip())).hostname and parts.port != 0:
            return parts.geturl().rstrip("/")
    raise RagError(f"{url!r:.80} has no host, or a bad port. {_FORMS}")


@contextlib.contextmanager
def _remote(url: str) -> Iterator[Any]:
    chromadb = _chromadb()
    # With None, CHROMA_SERVER_HOST in the environment is not taken for a conflict.
    settings = chromadb.Settings(
        anonymized_telemetry=False, chroma_server_host=None, chroma_server_http_port=None
    )
    _probe(url)
    client = chromadb.HttpClient(url, ssl=url.startswith("https:"), settings=settings)
    with contextlib.closing(client), contextlib.ExitStack() as sessions:
        # chromadb's `close` leaves its sockets open, and it has no setting for a time limit.
        for part in (client, getattr(client, "_admin_client", None)):
            if session := getattr(getattr(part, "_server", None), "_session", None):
                session.timeout = _ANSWER_SECONDS
                sessions.callback(session.close)
        yield client


def _probe(url: str) -> None:
    """Making a client asks the server questions, and would wait for its answers for ever."""
    import httpx

    try:
        httpx.get(f"{url.removesuffix('/api/v2')}/api/v2/heartbeat", timeout=_CONNECT_SECONDS)
    except httpx.TimeoutException:
        raise TimeoutError(f"it gave no answer in {_CONNECT_SECONDS} seconds") from None
    except httpx.HTTPError:
        return  # chromadb explains the rest, and may trust other certificates.
