"""Real servers for the stores. Start them with `eval "$(tools/servers start postgres chroma)"`."""

import socket
import uuid

import pytest


@pytest.fixture(scope="session")
def postgres_url(server_setting):
    return server_setting("TROTH_TEST_POSTGRES_URL")


@pytest.fixture(scope="session")
def chroma_url(server_setting):
    return server_setting("TROTH_TEST_CHROMA_URL")


@pytest.fixture
def name():
    return f"t{uuid.uuid4().hex[:12]}"


@pytest.fixture
def admin(postgres_url, name):
    """A connection of its own, which drops the test's tables afterwards."""
    import psycopg

    with psycopg.connect(postgres_url, autocommit=True) as db:
        yield db
        tables = "SELECT tablename FROM pg_tables WHERE tablename ^@ %s"
        for (table,) in db.execute(tables, [f"troth_{name}"]).fetchall():
            db.execute(f'DROP TABLE "{table}"')


@pytest.fixture(scope="session")
def chroma_client(chroma_url):
    from troth.rag._stores.chroma_client import _remote

    with _remote(chroma_url.removeprefix("chroma+")) as client:
        yield client


@pytest.fixture
def in_postgres(postgres_url, admin, name):
    return f"{postgres_url}#{name}"


@pytest.fixture
def on_chroma_server(chroma_url, chroma_client, name):
    yield f"{chroma_url}#{name}"
    for collection in chroma_client.list_collections():
        if collection.name.startswith(f"troth-{name}"):
            chroma_client.delete_collection(collection.name)


@pytest.fixture
def in_chroma_folder(chroma_url, tmp_path, name):
    """It needs no server, but is slow enough to run only where the servers do."""
    return f"chroma:{tmp_path / 'chroma'}#{name}"


@pytest.fixture(params=["in_postgres", "on_chroma_server", "in_chroma_folder"])
def location(request):
    """It ends in the index's name. Indexes whose names start with that are deleted afterwards."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def unused_socket():
    """It refuses connections, or after `listen` takes them and says nothing."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held
