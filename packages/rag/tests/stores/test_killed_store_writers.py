"""Writers are killed with SIGKILL, and the index is opened again. This file is also the writer."""

import contextlib
import itertools
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from troth.rag._stores.conformance.samples import chunk, document, fill, holds, unit
from troth.rag._stores.conformance.searching import searches_agree
from troth.rag._stores.opening import open_store

CHANGES_PER_SAVE = 1_000  # Chroma's default `sync_threshold`.


def version(id, n, size=None):
    chunks = [chunk(f"{id}.{n}.{at}") for at in range(size or 2 + n)]
    return document(id, *chunks, digest=str(n))


def test_a_kill_before_any_request_leaves_each_document_old_or_new(location):
    command = [sys.executable, __file__, "die_at_each_request", location]
    kills = int(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert kills >= 4
    seen = set()
    for n in range(kills):
        with contextlib.closing(open_store(f"{location}-{n}")) as store:
            left = [version(entry.id, int(entry.digest)) for entry in store.entries()]
            seen.add(tuple(sorted((one.entry.id, one.entry.digest) for one in left)))
            holds(store, left)
            searches_agree(store, left, 50)
            store.write(again := [version(id, 2) for id in "abc"])
            searches_agree(store, again, 50)
    assert seen == {(("a", "0"), ("b", "0")), (("a", "1"), ("b", "0"), ("c", "1"))}


@pytest.mark.parametrize(("saves_before", "torn"), [(0, "id map"), (1, "graph"), (1, "id map")])
def test_a_kill_while_chroma_saves_its_vectors_loses_nothing(
    in_chroma_folder, tmp_path, saves_before, torn
):
    with contextlib.closing(open_store(in_chroma_folder)) as store:
        fill(store, written := [version("a", 0, 10 + CHANGES_PER_SAVE * saves_before)])
    command = [sys.executable, __file__, "die_while_saving", in_chroma_folder, torn]
    assert subprocess.run(command, cwd=tmp_path / "chroma").returncode == -signal.SIGKILL
    with contextlib.closing(open_store(in_chroma_folder)) as store:
        holds(store, written)
        store.write([again := version("b", 1)])
        holds(store, [*written, again])
        assert store.nearest(unit("a.0.3"), 1, None)[0].text == "a.0.3"
    assert not list(tmp_path.glob("chroma/troth-undo*"))


def die_while_saving(location, torn):
    """A save is too short to aim at. So a folder in place of the map of ids stops it half way."""
    from chromadb import Collection
    from chromadb.errors import ChromaError

    def stopped_add(collection, **columns):
        collection.get(limit=1, include=["embeddings"])  # Loads the files while they are whole.
        graph = max(Path().glob("*/data_level0.bin"), key=lambda file: file.stat().st_size)
        id_map, size = graph.with_name("index_metadata.pickle"), graph.stat().st_size
        old = id_map.read_bytes() if id_map.exists() else b""
        id_map.unlink(missing_ok=True)
        id_map.mkdir()
        with pytest.raises(ChromaError):
            add(collection, **columns)
        assert graph.stat().st_size > size
        id_map.rmdir()
        id_map.write_bytes(old[: len(old) // 2] if torn == "id map" else old)
        if torn == "graph":
            os.truncate(graph, size // 2)
        os.kill(os.getpid(), signal.SIGKILL)

    add, Collection.add = Collection.add, stopped_add
    open_store(location).write([version("b", 0, CHANGES_PER_SAVE)])


def die_at_each_request(location):
    """Kill one writer before its first request, the next before its second, until one finishes."""
    if location.startswith("chroma"):
        from chromadb import Collection

        owner, methods = Collection, ["add", "upsert", "delete"]
    else:
        from psycopg import Cursor

        owner, methods = Cursor, ["execute", "copy"]
    for n in itertools.count():
        if not (child := os.fork()):
            store = open_store(f"{location}-{n}")
            fill(store, [version("a", 0), version("b", 0)])
            requests = itertools.count()
            for method in methods:
                setattr(owner, method, fatal(getattr(owner, method), requests, n))
            store.write([version("a", 1), version("c", 1)])
            store.entries()  # So that a kill also comes after the commit.
            os._exit(0)
        if (ending := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            print(n)
            sys.exit(ending)


def fatal(method, requests, last):
    def request(*arguments, **options):
        if next(requests) == last:
            os.kill(os.getpid(), signal.SIGKILL)
        return method(*arguments, **options)

    return request


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
