"""What a location means, and how a bad one is refused. None of this needs a server."""

import subprocess
import sys
import traceback

import pytest

from troth.core.errors import StoreError
from troth.rag import Document, Index, RagError
from troth.rag._stores.opening import open_store
from troth.rag.stores import ChromaIndexStore, PgvectorIndexStore

SECRET = "hunter2"


def told(error):
    return "".join(traceback.format_exception(error))


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (f"postgresql://u:{SECRET}@db.test/app", "'postgresql://db.test/app#default'"),
        (f" POSTGRES://u:{SECRET}@db.test:6/app#Docs\n", "'postgresql://db.test:6/app#Docs'"),
        (f"postgresql+psycopg://u:a#{SECRET}@db.test/app", "'postgresql://db.test/app#default'"),
        (f"postgresql://db.test/app?password={SECRET}#a", "'postgresql://db.test/app#a'"),
        ("chroma+http://db.test:8000/#a", "'chroma+http://db.test:8000', name='a'"),
        ("Chroma+HTTPS://db.test", "'chroma+https://db.test', name='default'"),
        ("chroma:/data/C#/vectors#a", "'chroma:/data/C#/vectors', name='a'"),
    ],
)
def test_a_location_gives_a_place_and_a_name(given, shown):
    assert repr(open_store(given)).partition("(")[2] == f"{shown})"


@pytest.mark.parametrize(
    ("given", "fix"),
    [
        (f"mysql://u:{SECRET}@db.test/app", "No store is known for mysql://"),
        (f"postgresql://u:a@{SECRET}@db.test/app", "write @ as %40"),
        (f"postgresql://u:{SECRET}/a@db.test/app", "/ as %2F"),
        (f"postgresql://u:{SECRET}%@db.test/app", "% as %25"),
        (f"postgresql://u:{SECRET}/app", "USER:PASSWORD@HOST"),
        (f"postgresql://u:{SECRET}@db.test/app?colour=red", "Check its options"),
        (f'postgresql://db.test/app#{SECRET}"; DROP', "1 to 40 ASCII letters"),
        ("postgresql://db.test/app#" + "a" * 41, "1 to 40 ASCII letters"),
        (f"chroma+http://u:{SECRET}@db.test", "takes no password"),
        ("chroma+http://db.test:port", "a bad port"),
        ("chroma://db.test:8000", r"chroma\+http://HOST:PORT"),
        ("chroma:http://db.test", r"chroma\+http://HOST:PORT"),
        ("chroma:", "chroma:FOLDER"),
    ],
)
def test_a_bad_location_is_refused_without_its_password(given, fix):
    with pytest.raises(RagError, match=fix) as caught:
        Index(given)
    assert SECRET not in told(caught.value)


def test_bad_arguments_are_refused():
    with pytest.raises(RagError, match="Give only one"):
        PgvectorIndexStore("postgresql://db.test/app#a", name="b")
    with pytest.raises(RagError, match="hnsw_from is -1"):
        PgvectorIndexStore("postgresql://db.test/app", hnsw_from=-1)
    with pytest.raises(RagError, match="A dict cannot hold an index"):
        ChromaIndexStore({})


@pytest.mark.parametrize(
    ("given", "module", "extra"),
    [
        ("chroma:vectors", "chromadb", "chroma"),
        ("postgresql://db.test/app", "psycopg", "pgvector"),
    ],
)
def test_a_missing_extra_is_named(given, module, extra, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(RagError, match=f"`{extra}` extra.*pip install"):
        Index(given, embedder=None).add_sync(Document(id="a", text="one"))
    assert not list(tmp_path.iterdir())


def test_importing_the_stores_imports_no_database_library():
    code = "import sys, troth.rag.stores; print({'chromadb', 'psycopg'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_postgres_server_that_is_down_is_named_without_the_password(unused_socket):
    address = "{}:{}/app".format(*unused_socket.getsockname())
    with pytest.raises(StoreError, match=f"{address}.*refused.*server is running") as caught:
        Index(f"postgresql://u:{SECRET}@{address}", embedder=None).search_sync("tea")
    assert SECRET not in told(caught.value)
