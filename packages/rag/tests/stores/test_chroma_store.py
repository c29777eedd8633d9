"""What only the Chroma store does, in a real folder and on a real server."""

import contextlib
import itertools
import os
import shutil
import subprocess
import sys

import pytest

from troth.core.errors import FormatTooNew, StoreDamaged, StoreError
from troth.rag._filters import OneOf
from troth.rag._stores import chroma_client as client_module
from troth.rag._stores import chroma_collection
from troth.rag._stores.conformance.samples import chunk, corpus, document, fill, holds, unit
from troth.rag._stores.conformance.searching import searches_agree
from troth.rag.stores import ChromaIndexStore

pytestmark = pytest.mark.usefixtures("chroma_url")  # Importing chromadb takes seconds.


@pytest.fixture
def connect():
    with contextlib.ExitStack() as stack:
        yield lambda *given, **options: stack.enter_context(
            contextlib.closing(ChromaIndexStore(*given, **options))
        )


@pytest.fixture
def store(chroma_client, on_chroma_server, name):
    return ChromaIndexStore(chroma_client, name=name)


def test_a_given_client_stays_open(store, connect, on_chroma_server, chroma_client, name):
    fill(store, written := corpus(2))
    store.close()
    assert chroma_client.get_collection(f"troth-{name}-chunks").count() == 3
    holds(connect(on_chroma_server), written)
    assert ChromaIndexStore(chroma_client, name=f"{name}-other").entries() == []


def test_replaced_and_removed_chunks_are_deleted(store, chroma_client, name):
    fill(store, corpus(4))
    store.write([document("d3", chunk("new"))])
    store.remove(["d1", "d2"])
    assert chroma_client.get_collection(f"troth-{name}-chunks").count() == 2


def test_an_index_that_is_deleted_and_made_again_is_read_anew(store, chroma_client, name):
    fill(store, old := corpus(4))
    searches_agree(store, old, 20)
    for part in ("records", "chunks"):
        chroma_client.delete_collection(f"troth-{name}-{part}")
    fill(ChromaIndexStore(chroma_client, name=name), new := corpus(2, seed=1))
    searches_agree(store, new, 20)


def test_a_newer_format_is_neither_read_nor_written(store, chroma_client, name):
    fill(store, written := corpus(1))
    records = chroma_client.get_collection(f"troth-{name}-records")
    records.modify(metadata={"troth_format": 2})
    for use in (store.entries, lambda: store.remove(["d0"]), lambda: store.add_note("a", "b", "")):
        with pytest.raises(FormatTooNew, match=r"format 2.*Upgrade troth-rag"):
            use()
    records.modify(metadata={"troth_format": 1})
    holds(store, written)


def test_a_collection_of_another_program_is_left_alone(store, chroma_client, name):
    theirs = chroma_client.create_collection(f"troth-{name}-records", embedding_function=None)
    with pytest.raises(StoreError, match=r"not Troth's.*another name"):
        store.claim("settings", 8)
    assert theirs.count() == 0


def test_missing_chunks_are_damage(store, chroma_client, name):
    fill(store, corpus(2))
    store.matching({1: 1.0}, 5, None)
    chunks = chroma_client.get_collection(f"troth-{name}-chunks")
    chunks.delete(chunks.get()["ids"][-1:])
    for use in (lambda: store.nearest(unit(0), 5, None), lambda: store.chunks("d1")):
        with pytest.raises(StoreDamaged, match="some chunks are missing"):
            use()


@pytest.fixture(params=["Error finding id", "Error getting embedding"])
def overlap(request, monkeypatch):
    """Scripted: each read of vectors fails `times` times, as one that overlaps a write can."""
    from chromadb import Collection
    from chromadb.errors import InternalError

    def spoilt(read, times):
        tries = itertools.count(1)

        def spoilt_read(*given, **options):
            reads_vectors = {"embeddings", "distances"} & set(options["include"])
            if reads_vectors and next(tries) % (times + 1):
                raise InternalError(f"Error executing plan: Internal error: {request.param}")
            return read(*given, **options)

        return spoilt_read

    def overlap(times):
        monkeypatch.setattr(chroma_collection, "_PAUSES", [0] * len(chroma_collection._PAUSES))
        for method in ("get", "query"):
            monkeypatch.setattr(Collection, method, spoilt(getattr(Collection, method), times))

    return overlap


def test_a_read_that_overlaps_a_write_is_repeated(store, overlap):
    fill(store, written := corpus(4))
    overlap(times=5)
    holds(store, written)
    for where in (None, OneOf("n", (1, 2))):
        searches_agree(store, written, 5, where)


def test_vectors_that_stay_unreadable_are_explained(store, overlap):
    fill(store, corpus(2))
    overlap(times=6)
    for use in (lambda: store.nearest(unit(0), 5, None), lambda: store.chunks("d1")):
        with pytest.raises(StoreError, match=r"vector files are damaged.*index the documents"):
            use()


def test_a_server_that_is_down_or_silent_is_named(connect, unused_socket, monkeypatch):
    url = "chroma+http://{}:{}".format(*unused_socket.getsockname())
    with pytest.raises(StoreError, match="server is running at that address") as caught:
        connect(url).settings()
    assert url in str(caught.value)
    unused_socket.listen()
    monkeypatch.setattr(client_module, "_CONNECT_SECONDS", 0.1)
    with pytest.raises(StoreError, match=r"no answer in 0\.1 seconds"):
        connect(url).settings()


def test_a_folder_serves_one_process_at_a_time(connect, in_chroma_folder):
    holder = (
        "import sys; from troth.rag.stores import ChromaIndexStore\n"
        "store = ChromaIndexStore(sys.argv[1]); print(store.claim('theirs', 0), flush=True)\n"
        "sys.stdin.read()"
    )
    command, store = [sys.executable, "-c", holder, in_chroma_folder], connect(in_chroma_folder)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline()
        with pytest.raises(StoreError, match=r"Another process.*chroma run"):
            store.settings()
    assert store.settings() == "theirs"


def test_a_folder_that_is_deleted_while_it_is_open_says_so(connect, tmp_path):
    store = connect(f"chroma:{tmp_path / 'gone'}")
    store.claim("settings", 0)
    shutil.rmtree(tmp_path / "gone")
    with pytest.raises(StoreError, match="while it was open"):
        store.entries()
    store.close()
    assert store.settings() is None


def test_a_path_that_is_no_chroma_folder_is_explained(connect, tmp_path):
    (file := tmp_path / "chroma.sqlite3").write_text("not a database" * 100)
    with pytest.raises(StoreError, match="Check that the path is a folder"):
        connect(file).claim("settings", 0)
    with pytest.raises(StoreDamaged, match="another #name or place"):
        connect(tmp_path).settings()
    assert file.read_text() == "not a database" * 100


def test_a_damaged_neighbours_sparse_file_is_not_copied(connect, in_chroma_folder, tmp_path):
    (neighbour := tmp_path / "chroma" / "neighbour").mkdir(parents=True)
    for file, size in [("index_metadata.pickle", 9), ("data_level0.bin", 9), ("link_lists.bin", 0)]:
        (neighbour / file).write_bytes(bytes(size))
    os.truncate(neighbour / "link_lists.bin", 10**7)
    fill(connect(in_chroma_folder), corpus(1))
    assert list((tmp_path / "chroma" / "troth-undo").iterdir()) == []


def test_telemetry_is_off_whatever_the_environment_says(
    connect, in_chroma_folder, on_chroma_server, monkeypatch
):
    monkeypatch.setenv("ANONYMIZED_TELEMETRY", "True")
    for place in (in_chroma_folder, on_chroma_server):
        with connect(place)._client.using(create=True) as client:
            assert client.get_settings().anonymized_telemetry is False
