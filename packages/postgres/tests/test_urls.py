"""What a URL may say, and what a wrong one is told. No message holds the password."""

import socket
import traceback

import pytest

import troth.postgres
from troth.core import Runner
from troth.core.errors import StoreError, UsageError
from troth.core.stores import open_store


def test_exports_are_pinned_and_marked():
    assert troth.postgres.__all__ == ["PostgresStore"]
    assert troth.postgres.PostgresStore.__stability__ == "stable"


@pytest.mark.parametrize(
    ("url", "address"),
    [
        (" POSTGRES://u:p%40ss@db:6432/app\r\n", "postgresql://db:6432/app"),
        (
            "postgresql+psycopg://db/app?SSLMODE=require&Schema=A_1&",
            "postgresql://db/app?schema=a_1",
        ),
        ("postgresql:///app?host=/run/postgresql", "postgresql:///run/postgresql/app"),
        ("postgresql://a:1,b:2/app?password=secret", "postgresql://a,b:1,2/app"),
    ],
)
def test_urls_as_people_write_them_are_read(url, address):
    assert repr(open_store(url)) == f"<PostgresStore {address}>"


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("postgresql:hunter2", "does not have the form"),
        ("postgresql://u:hunter2@x@db/app", "percent-encode"),
        ("postgresql://u:hunter2/x@db/app", "percent-encode"),
        ("postgresql://u:hunter2%@db/app", "percent-encode"),
        ("postgresql://u:a/b?hunter2@db/app", "percent-encode"),
        ("postgresql://u:hunter2@db/app?shema=x", "no option 'shema'.*schema"),
        ("postgresql://u:hunter2@db/app?schema=a%22;drop", "letters, digits"),
        ("postgresql://u:hunter2@db/app?schema=pg_catalog", "letters, digits"),
        ("postgresql://u:hunter2@db/app?lease_seconds=nan", "from 1 to 3600"),
        ("postgresql://u:hunter2@db/app?pool_size=many", "from 1 to 100"),
    ],
)
def test_a_bad_url_is_refused_at_once(url, said):
    with pytest.raises(UsageError, match=said) as caught:
        Runner(url)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value, limit=0))


async def test_a_server_that_has_never_answered_is_not_waited_for():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"postgresql://u:hunter2@127.0.0.1:{unused.getsockname()[1]}/app?retry_seconds=9999"
        async with Runner(url) as runner:
            for use in (runner.list(), runner.run(lambda: 1)):
                with pytest.raises(StoreError, match=r"refused.*Check that the server is up"):
                    await use


async def test_a_wrong_password_is_named_and_not_shown(pg_store_url, caplog):
    async with Runner(f"postgresql://troth:hunter2@{pg_store_url.partition('@')[2]}") as runner:
        with pytest.raises(StoreError, match="password authentication failed") as caught:
            await runner.list()
    assert "hunter2" not in "".join(traceback.format_exception(caught.value, limit=0)) + caplog.text


async def test_text_that_postgres_cannot_hold_is_just_not_found(connect):
    await (store := connect()).create("r", "flow", [b"0"])
    await store.put("a\0", "\ud800", b"v", expires_at=float("inf"))
    assert await store.get("a\0", "\ud800") == b"v"
    assert await store.list_runs(status=None, limit=10**30, before=None, workflow="\0") == []
    with pytest.raises(troth.core.errors.RunNotFound):
        await Runner(store).list(before="a\0")
