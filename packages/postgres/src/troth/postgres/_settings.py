"""What a store's URL says."""

import math
import os
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

import psycopg

from troth.core.diagnostics import choices_hint
from troth.core.errors import UsageError

_OWN_OPTIONS = ("schema", "lease_seconds", "retry_seconds", "pool_size")
_FORM = "postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
_URL = re.compile(
    r"postgres(?:ql)?(?:\+psycopg)?://(?P<place>(?:[^@/]*@)?[^@?\0]*)(?:\?(?P<query>[^\0]*))?", re.I
)
# Without these, a server that vanishes is waited for until the system gives up, after hours.
_DEFAULTS = {
    "fallback_application_name": "troth",
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 16_000,
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    connection: dict[str, Any] = field(repr=False)
    schema: str
    lease_seconds: float
    retry_seconds: float
    pool_size: int

    @property
    def address(self) -> str:
        """For messages, so it has no password."""
        host, port, name = (self.connection.get(key, "") for key in ("host", "port", "dbname"))
        schema = "" if self.schema == "troth" else f"?schema={self.schema}"
        return f"postgresql://{host}{port and ':'}{port}/{name}{schema}"

    def sql(self, text: str) -> bytes:
        return text.replace("SCHEMA.", f'"{self.schema}".').encode()

    def connect(self) -> psycopg.Connection[Any]:
        return psycopg.connect(**self.connection)


def read_url(url: str) -> Settings:
    """A malformed URL is never quoted, since any part of it may be the password."""
    if not isinstance(url, str) or (parts := _URL.fullmatch(url.strip())) is None:
        raise _malformed()
    own, others = {}, []
    for pair in filter(None, (parts["query"] or "").split("&")):
        name, _, value = pair.partition("=")
        if name.lower() in _OWN_OPTIONS:
            own[name.lower()] = unquote(value)
        else:
            others.append(f"{_known(name)}={value}")
    try:
        given = psycopg.conninfo.conninfo_to_dict(
            f"postgresql://{parts['place']}{'?' * bool(others)}{'&'.join(others)}"
        )
    except (psycopg.Error, UnicodeError):
        raise _malformed() from None
    if not re.fullmatch(r"[\d,]*", str(given.get("port", ""))):
        raise _malformed()
    timeout = {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", 10)}
    # Nothing is prepared or set for the session, so that a pooler can stand in between.
    fixed = {"client_encoding": "UTF8", "autocommit": True, "prepare_threshold": None}
    return Settings(
        connection={**_DEFAULTS, **timeout, **given, **fixed},
        schema=_schema(own.get("schema", "troth")),
        lease_seconds=_number(own, "lease_seconds", 15, 1, 3600),
        retry_seconds=_number(own, "retry_seconds", 60, 0, 86_400),
        pool_size=math.ceil(_number(own, "pool_size", 4, 1, 100)),
    )


def _known(name: str) -> str:
    known = [option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()]
    if name.lower() in (*known, "ssl"):
        return name.lower()
    if not re.fullmatch(r"[A-Za-z_]{1,30}", name):
        raise _malformed()
    hint = choices_hint(name, _OWN_OPTIONS)
    raise UsageError(f"A Postgres URL has no option {name!r}. {hint} It also takes libpq's.")


def _schema(name: str) -> str:
    if not re.fullmatch(r"(?!pg_)[a-z_][a-z0-9_]{0,62}", name.lower()):
        raise UsageError(
            f"The schema {name[:80]!r} cannot be used. Give up to 63 letters, digits and "
            "underscores, such as ?schema=troth_staging."
        )
    return name.lower()


def _number(given: dict[str, str], name: str, default: float, least: int, most: int) -> float:
    try:
        if least <= (number := float(given.get(name, default))) <= most:
            return number
    except ValueError:
        pass
    raise UsageError(f"{name} must be a number from {least} to {most}; got {given[name][:40]!r}.")


def _malformed() -> UsageError:
    return UsageError(
        f"The store's URL does not have the form {_FORM}. In a password, percent-encode each "
        "character that is no letter or digit, as %40 for @."
    )
