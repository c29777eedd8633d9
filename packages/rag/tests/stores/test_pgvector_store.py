"""What only the pgvector store does, on a real server."""

import contextlib
import time
import traceback
from urllib.parse import urlsplit

import pytest

from troth.core.errors import FormatTooNew, StoreDamaged, StoreError
from troth.rag._stores.conformance.reference import by_cosine, same_ranking
from troth.rag._stores.conformance.samples import chunk, corpus, document, fill, holds, unit
from troth.rag._stores.conformance.searching import searches_agree
from troth.rag.stores import Compare, OneOf, PgvectorIndexStore


@pytest.fixture
def connect():
    with contextlib.ExitStack() as stack:
        yield lambda *given, **options: stack.enter_context(
            contextlib.closing(PgvectorIndexStore(*given, **options))
        )


@pytest.fixture
def database(postgres_url, admin, name):
    """Makes a database for a user with no special rights, and gives its URL."""

    def create(options=""):
        admin.execute(f"CREATE DATABASE {name} OWNER {name} TEMPLATE template0 {options}")
        return f"postgresql://{name}:plain@{postgres_url.partition('@')[2].split('/')[0]}/{name}"

    admin.execute(f"CREATE USER {name} PASSWORD 'plain'")
    yield create
    admin.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
    admin.execute(f"DROP USER {name}")


def test_names_keep_indexes_apart(connect, postgres_url, in_postgres, name):
    fill(connect(postgres_url, name=name), written := corpus(2))
    assert connect(f"{in_postgres}-other").entries() == []
    holds(connect(in_postgres), written)


def test_hnsw_is_built_late_is_used_and_still_gives_k(connect, in_postgres, admin, name):
    store, written = connect(in_postgres, hnsw_from=2_000), corpus(1_600)
    built = "SELECT to_regclass(%s) IS NOT NULL", [f"troth_{name}_hnsw"]
    fill(store, written[:700])
    assert admin.execute(*built).fetchone() == (False,)
    store.write(written[700:])
    assert admin.execute(*built).fetchone() == (True,)

    query = unit("query")
    for where in (None, Compare("n", "lt", 800), Compare("n", "lt", 6), OneOf("n", (3,))):
        exact = {match.text for match in by_cosine(written, query, where)[:10]}
        found = {match.text for match in store.nearest(query, 10, where)}
        assert len(found) == len(exact)
        assert len(found & exact) >= len(exact) - 1
    assert len(store.nearest(query, 1_500, None)) == 1_500  # More than HNSW can give.

    store.close()  # A connection reports its counts as it ends.
    scans = "SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname = %s"
    deadline = time.monotonic() + 10
    while admin.execute(scans, [f"troth_{name}_hnsw"]).fetchone() == (0,):
        assert time.monotonic() < deadline, "No search used the HNSW index."


def test_long_vectors_get_hnsw_in_half_precision_and_exact_scores(
    connect, in_postgres, admin, name
):
    store, query = connect(in_postgres, hnsw_from=0), unit("query", 3_072)
    store.claim("settings", 3_072)
    store.write(written := [document(id, chunk(id, vector=unit(id, 3_072))) for id in "abcd"])
    same_ranking(store.nearest(query, 2, None), by_cosine(written, query), 2)
    [(definition,)] = admin.execute(f"SELECT pg_get_indexdef('troth_{name}_hnsw'::regclass)")
    assert "halfvec(3072)" in definition


def test_dropped_connections_are_made_again(connect, in_postgres, admin, name):
    store = connect(in_postgres.replace("#", f"?application_name={name}#"))
    fill(store, (written := corpus(4))[:2])
    drop = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE application_name=%s"
    assert admin.execute(drop, [name]).rowcount
    store.write(written[2:])
    assert admin.execute(drop, [name]).rowcount
    searches_agree(store, written, 20)


def test_a_database_that_refuses_connections_is_used_once_it_is_back(
    connect, database, admin, name
):
    store = connect(database())
    store.claim("settings", 0)
    admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    drop = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
    admin.execute(drop, [name])
    with pytest.raises(StoreError, match="not currently accepting connections"):
        store.settings()
    admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert store.settings() == "settings"


def test_a_failed_write_changes_nothing(connect, in_postgres):
    fill(store := connect(in_postgres), written := corpus(2))
    with pytest.raises(StoreError, match=r"expected 8 dimensions.*Nothing was changed"):
        store.write([document("d0", chunk("new")), document("d1", chunk("x", vector=unit(0, 3)))])
    holds(store, written)
    searches_agree(store, written, 20)


def test_a_wrong_password_is_not_repeated(connect, postgres_url):
    wrong = "not-the-password"
    url = postgres_url.replace(f":{urlsplit(postgres_url).password}@", f":{wrong}@")
    with pytest.raises(StoreError, match="password authentication failed") as caught:
        connect(url).settings()
    assert wrong not in "".join(traceback.format_exception(caught.value))


def test_a_newer_format_is_neither_read_nor_written(connect, in_postgres, admin, name):
    fill(store := connect(in_postgres), written := corpus(1))
    admin.execute(f"UPDATE troth_{name}_head SET format = 2")
    for use in (store.entries, lambda: store.remove(["d0"]), lambda: store.add_note("a", "b", "")):
        with pytest.raises(FormatTooNew, match=r"format 2.*Upgrade troth-rag"):
            use()
    admin.execute(f"UPDATE troth_{name}_head SET format = 1")
    holds(store, written)


def test_a_missing_table_is_damage(connect, in_postgres, admin, name):
    fill(store := connect(in_postgres), corpus(1))
    admin.execute(f"DROP TABLE troth_{name}_keywords")
    with pytest.raises(StoreDamaged, match="another #name"):
        store.matching({1: 1.0}, 5, None)


def test_a_user_who_cannot_add_pgvector_is_told_who_can(connect, database):
    store = connect(database())
    with pytest.raises(StoreError, match=r"superuser run.*CREATE EXTENSION vector"):
        store.claim("settings", 8)
    assert store.claim("by keyword", 0) == "by keyword"


def test_a_database_that_is_not_utf8_is_refused(connect, database):
    with pytest.raises(StoreError, match=r"LATIN1.*ENCODING 'UTF8'"):
        connect(database("ENCODING 'LATIN1'")).claim("settings", 0)


def test_vectors_past_pgvectors_limit_are_refused(connect, in_postgres):
    with pytest.raises(StoreError, match="up to 16,000 dimensions"):
        connect(in_postgres).claim("settings", 16_001)
    assert connect(in_postgres).settings() is None
