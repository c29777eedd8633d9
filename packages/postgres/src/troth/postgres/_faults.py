"""What Postgres's errors mean, and which are worth waiting out."""

import random
import re
import time

import psycopg

from troth.core.errors import StoreClosed, StoreDamaged, StoreError, StoreFull
from troth.postgres._settings import Settings

# By SQLSTATE. A lost connection has none.
_CONFLICTS = ("40001", "40P01")
_OUTAGES = ("08", "57P", "53300", "25006")  # The last is a primary that has become a standby.
_DAMAGE = ("42P01", "42703", "42883", "3F000", "XX001", "XX002")
_FIXES = {
    "25006": "Connect to the primary server. With several hosts, add target_session_attrs=primary.",
    "42501": "Grant this user the right, or have an owner of the database make the schema for it.",
    "53300": "Lower pool_size in the URL, raise max_connections, or add a pooler.",
    "55P03": "Another program holds a lock on Troth's tables. End it, then resume the run.",
    "57014": "Raise this user's statement_timeout, then resume the run.",
}
_CHECK_THE_URL = "Check that the server is up, and the URL's host, database, user and password."
_LONGEST_WAIT_SECONDS = 1.0


def is_conflict(error: psycopg.Error) -> bool:
    """Whether the server undid the statement to let another through."""
    return error.sqlstate in _CONFLICTS


def is_outage(error: psycopg.Error) -> bool:
    if error.sqlstate is None:
        return isinstance(error, psycopg.OperationalError | psycopg.InterfaceError)
    return error.sqlstate.startswith(_OUTAGES)


def explained(error: psycopg.Error, settings: Settings) -> StoreError:
    """Raise it `from None`: the original holds the connection, and so the password."""
    said = " ".join((error.diag.message_primary or str(error)).split())
    if password := settings.connection.get("password"):
        said = re.sub(rf"(?<!\w){re.escape(password)}(?!\w)", "***", said)
    cause, state, where = said[:400].rstrip("."), error.sqlstate or "", settings.address
    if state == "53100":
        return StoreFull(
            f"The disk of {where} is full. Every committed record is safe: free some space, as "
            "with `troth store prune`, then resume the run."
        )
    if state in _DAMAGE:
        return damaged(settings, cause)
    usual = _CHECK_THE_URL if is_outage(error) else "The server's log has the details."
    return StoreError(f"Cannot use {where}: {cause}. {_FIXES.get(state, usual)}")


def damaged(settings: Settings, detail: str) -> StoreDamaged:
    return StoreDamaged(
        f"The journals in {settings.address} are damaged: {detail}. Nothing was changed. "
        "Restore a backup."
    )


def closed(settings: Settings) -> StoreClosed:
    return StoreClosed(f"The store at {settings.address} is closed. Open a new Runner.")


class Outage:
    """One clock for all calls, so that each of a run's last writes does not wait its own minute.

    A server that has never answered is not waited for, as the URL is more likely at fault.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._has_answered = False
        self._since: float | None = None
        self._failed_at = 0.0

    @property
    def is_under_way(self) -> bool:
        return self._since is not None

    def end(self) -> None:
        self._has_answered, self._since = True, None

    def wait_after(self, error: psycopg.Error, failures: int) -> float | None:
        """The seconds until the next try, or None to give up. `failures` counts this one."""
        backoff = min(_LONGEST_WAIT_SECONDS, 0.005 * 2.0 ** min(failures, 10))
        if is_conflict(error):
            return backoff * random.random() if failures < 100 else None
        if not (is_outage(error) and self._has_answered):
            return None
        now = time.monotonic()
        if (since := self._since) is None or now - self._failed_at > max(30, self._seconds):
            since = self._since = now
        self._failed_at = now
        if failures == 1:
            return 0.0  # The connection may only have gone stale.
        return backoff * random.uniform(0.5, 1) if now - since < self._seconds else None
