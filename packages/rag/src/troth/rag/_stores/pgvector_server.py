"""Transactions on a Postgres server: the pool, reconnecting, and what errors mean."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from troth.core.errors import StoreDamaged, StoreError
from troth.rag._errors import RagError, disk_full, import_extra
from troth.rag._stores.late import Late

if TYPE_CHECKING:
    from psycopg import Connection
    from psycopg_pool import ConnectionPool

T = TypeVar("T")

_MAX_CONNECTIONS = 8
_CONNECT_SECONDS = 10
_POOL_WAIT_SECONDS = 1.0
_LOCK_WAIT_SECONDS = 600  # Another writer may be building the HNSW index.
# Compiling a query takes longer than running any of ours.
_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off"
_WRITE = f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{_LOCK_WAIT_SECONDS}s'"
_URL = re.compile(r"postgres(?:ql)?(?:\+psycopg)?://((?:[^@/]*@)?[^@?]*(?:\?.*)?)", re.IGNORECASE)
_BAD_URL = (
    "That is not a URL of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE. Check its "
    "options, and in a user or password write @ as %40, / as %2F, % as %25 and a space as %20."
)
# By SQLSTATE.
_FIXES = {
    "25006": "Connect to the primary server, as a user who may write.",
    "42501": "Grant this user the right, or connect as the tables' owner.",
    "42P07": "Another table has that name. Give the index another, as in #manuals.",
    "3F000": "Create the schema that the search_path names.",
    "55P03": "Another program has kept the index locked. End it, and try again.",
    "57014": "Raise the server's statement_timeout, and try again.",
}


def _library(module: str) -> Any:
    return import_extra(module, extra="pgvector", needed_by="An index in Postgres")


class Server:
    """Runs work in one transaction. Work must be safe to repeat, as it is after a reconnect."""

    def __init__(self, url: str) -> None:
        self._options = _options(url)
        self._pool = Late(functools.partial(_pooled, self._options))
        host, port, database = (self._options.get(key) for key in ("host", "port", "dbname"))
        self.address = f"postgresql://{host or ''}{f':{port}' if port else ''}/{database or ''}"

    def read(self, work: Callable[["Connection[Any]"], T]) -> T:
        return self._run(_READ, work)

    def write(self, work: Callable[["Connection[Any]"], T]) -> T:
        return self._run(_WRITE, work)

    def close(self) -> None:
        self._pool.close()

    def damaged(self, detail: str) -> StoreDamaged:
        return StoreDamaged(
            f"The index in {self.address} is damaged or is not Troth's: {detail}. Nothing was "
            "changed. Give the index another #name, or drop its tables and index again."
        )

    def _run(self, begin: str, work: Callable[["Connection[Any]"], T]) -> T:
        psycopg = _library("psycopg")
        try:
            with self._pool.using() as pool:
                with self._borrowed(pool) as db:
                    try:
                        return _transact(db, begin, work)
                    except psycopg.Error:
                        if not db.broken:
                            raise
                pool.check()  # The others were probably dropped too.
                with self._borrowed(pool) as db:
                    return _transact(db, begin, work)
        except msgspec.DecodeError as error:
            raise self.damaged("a record is unreadable") from error
        except psycopg.Error as error:
            raise self._explanation(error) from None  # The cause holds the connection's password.

    @contextlib.contextmanager
    def _borrowed(self, pool: "ConnectionPool") -> Iterator["Connection[Any]"]:
        while True:
            try:
                db = pool.getconn(_POOL_WAIT_SECONDS)
                break
            except _library("psycopg_pool").PoolTimeout:
                _probe(self._options)
        try:
            with db:  # Commits or rolls back. It does not close a pool's connection.
                yield db
        finally:
            pool.putconn(db)

    def _explanation(self, error: Any) -> StoreError:
        cause = " ".join((error.diag.message_primary or str(error)).split())[:400].rstrip(".")
        if password := self._options.get("password"):
            cause = re.sub(rf"(?<!\w){re.escape(password)}(?!\w)", "***", cause)
        state = error.sqlstate or ""
        if state in ("42P01", "42703", "XX001", "XX002"):  # A table or column is gone, or corrupt.
            return self.damaged(cause)
        if state == "53100":
            return disk_full(f"The disk of {self.address}")
        fix = "Check that the server is running, and the URL's host, database, user and password."
        if state[:2] not in ("", "08", "28", "57") or state in _FIXES:
            fix = _FIXES.get(state, "Nothing was changed. The server's log has the details.")
        return StoreError(f"Cannot use {self.address}: {cause}. {fix}")


def _transact(db: "Connection[Any]", begin: str, work: Callable[["Connection[Any]"], T]) -> T:
    db.execute(begin)
    result = work(db)
    db.commit()
    return result


def _options(url: str) -> dict[str, Any]:
    """A malformed URL is never quoted, since any part of it may belong to the password."""
    psycopg, options = _library("psycopg"), None
    if (parts := _URL.fullmatch(url.strip())) and "\0" not in url:
        with contextlib.suppress(psycopg.Error, UnicodeError):
            options = psycopg.conninfo.conninfo_to_dict(f"postgresql://{parts[1]}")
    if options is None or not re.fullmatch(r"[\d,]*", options.get("port", "")):
        raise RagError(_BAD_URL)
    return {
        "fallback_application_name": "troth",
        "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", _CONNECT_SECONDS),
        **options,
        "client_encoding": "UTF8",
        "autocommit": True,
        # A plan that is kept suits neither every filter nor a pooler such as PgBouncer.
        "prepare_threshold": None,
    }


def _probe(options: dict[str, Any]) -> None:
    """Raise the reason why connecting fails, which a pool only logs."""
    _library("psycopg").connect(**options).close()


@contextlib.contextmanager
def _pooled(options: dict[str, Any]) -> Iterator["ConnectionPool"]:
    _probe(options)
    with _library("psycopg_pool").ConnectionPool(
        kwargs=options,
        min_size=1,
        max_size=_MAX_CONNECTIONS,
        open=False,
        num_workers=1,
        reconnect_timeout=_POOL_WAIT_SECONDS,  # Or it would sleep on after the server is back.
    ) as pool:
        yield pool
