"""`Index.add_folder`, with a scripted embedder."""

import os
import signal
import subprocess
import sys

import pytest

from troth.rag import Document, Index, RagError, SemanticChunker


@pytest.fixture
def notes(tmp_path):
    return folder_of(tmp_path / "notes", **{"a.txt": "The cat.", "sub/b.txt": "The tax."})


def folder_of(folder, **files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def ids(index):
    return [entry.id for entry in index.documents_sync()]


def test_the_index_follows_the_folder(index, embedder, notes):
    assert index.add_folder_sync(notes).added == ("notes/a.txt", "notes/sub/b.txt")
    os.utime(notes / "a.txt", (0, 0))
    assert str(index.add_folder_sync(notes)) == "2 unchanged"
    folder_of(notes, **{"a.txt": "The car.", "c.txt": "The sun.", "d.png": ""})
    (notes / "sub/b.txt").unlink()
    assert str(index.add_folder_sync(notes)) == "1 added, 1 updated, 1 removed, 1 skipped"
    assert {hit.text for hit in index.search_sync("the")} == {"The car.", "The sun."}
    assert len(embedder.texts) == 4 + 1


def test_a_change_that_keeps_the_size_and_the_time_is_seen(index, notes):
    index.add_folder_sync(notes)
    before = (notes / "a.txt").stat()
    (notes / "a.txt").write_text("The car.")
    os.utime(notes / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert index.add_folder_sync(notes).updated == ("notes/a.txt",)


def test_a_renamed_file_and_a_moved_folder_keep_their_vectors(index, embedder, notes, tmp_path):
    index.add_folder_sync(notes)
    (notes / "a.txt").rename(notes / "z.txt")
    assert str(index.add_folder_sync(notes)) == "1 added, 1 unchanged, 1 removed"
    (tmp_path / "elsewhere").mkdir()
    report = index.add_folder_sync(notes.rename(tmp_path / "elsewhere/notes"))
    assert (str(report), len(embedder.texts)) == ("2 unchanged", 2)


def test_an_unreadable_file_is_reported_and_keeps_its_old_version(index, notes):
    index.add_folder_sync(folder_of(notes, **{"c.json": '{"pet": "otter"}'}))
    folder_of(notes, **{"c.json": "{", "d.txt": "forbidden", "e.txt": "The sun."})
    report = index.add_folder_sync(notes)
    assert (list(report.failed), report.added) == (
        ["notes/c.json", "notes/d.txt"],
        ("notes/e.txt",),
    )
    assert "not valid JSON" in report.failed["notes/c.json"]
    assert index.search_sync("otter")[0].text == "pet: otter"


def test_pages_without_text_are_a_warning(index, notes):
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(str(notes / "scan.pdf"))
    canvas.showPage()
    canvas.drawString(72, 720, "The otter swims.")
    canvas.save()
    assert "no text: 1. " in index.add_folder_sync(notes).warnings["notes/scan.pdf"]
    assert index.search_sync("otter")[0].citation == "doc:notes/scan.pdf#page=2"


def test_only_the_folders_own_files_are_removed(index, notes, tmp_path):
    index.add_sync(Document(id="notes/by-hand", text="car"))
    index.add_folder_sync(folder_of(tmp_path / "notes2", **{"a.txt": "sun"}))
    index.add_folder_sync(notes)
    assert index.add_folder_sync(notes, exclude=["sub/"]).removed == ("notes/sub/b.txt",)
    assert ids(index) == ["notes/a.txt", "notes/by-hand", "notes2/a.txt"]


def test_a_namesake_or_a_missing_folder_removes_nothing(index, notes, tmp_path):
    index.add_folder_sync(notes)
    other = folder_of(tmp_path / "other/notes", **{"c.txt": "sun"})
    with pytest.raises(RagError, match="another folder called 'notes'"):
        index.add_folder_sync(other)
    with pytest.raises(RagError, match="no folder"):
        index.add_folder_sync(tmp_path / "gone/notes")
    index.add_folder_sync(other, name="more")
    assert ids(index) == ["more/c.txt", "notes/a.txt", "notes/sub/b.txt"]


def test_a_namesake_of_a_folder_that_is_gone_must_have_most_of_its_files(index, notes, tmp_path):
    index.add_folder_sync(notes)
    notes.rename(tmp_path / "unmounted")
    with pytest.raises(RagError, match="another folder called 'notes'"):
        index.add_folder_sync(folder_of(tmp_path / "other/notes", **{"a.txt": "Other."}))


def test_a_pattern_that_matches_nothing_removes_nothing_but_deleting_does(index, notes):
    index.add_folder_sync(notes)
    with pytest.raises(RagError, match="Nothing was removed"):
        index.add_folder_sync(notes, include=["*.txxt"])
    for file in list(notes.rglob("*.txt")):
        file.unlink()
    assert str(index.add_folder_sync(notes, include=["*.txt"])) == "2 removed"


def test_a_file_that_takes_anothers_name_keeps_its_vectors(index, embedder, notes):
    index.add_folder_sync(notes)
    (notes / "sub/b.txt").rename(notes / "c.txt")
    (notes / "a.txt").rename(notes / "sub/b.txt")
    assert (index.add_folder_sync(notes).chunks, len(embedder.texts)) == (2, 2)


def test_a_renamed_file_keeps_a_semantic_chunkers_work(embedder, notes):
    folder_of(notes, **{"long.txt": "".join(f"The cat ate fish {n}. " for n in range(150))})
    with Index(":memory:", embedder=embedder, chunker=SemanticChunker()) as index:
        index.add_folder_sync(notes)
        paid = len(embedder.texts)
        (notes / "long.txt").rename(notes / "renamed.txt")
        assert index.add_folder_sync(notes).added == ("notes/renamed.txt",)
    assert len(embedder.texts) == paid > 150


def test_a_files_name_is_among_its_keywords(index, notes):
    index.add_folder_sync(folder_of(notes, **{"Parental_leave-policy.txt": "Sixteen weeks."}))
    [hit] = index.search_sync("parental policies", method="keyword")
    assert hit.text == "Sixteen weeks."


def test_progress_rises_from_none_to_all(index, tmp_path):
    files = {f"{n}.md": f"# A\n\n{n}\n\n# B\n\n{n}" for n in range(100)}
    calls = []
    folder = folder_of(tmp_path / "many", **files, **{"bad.json": "{"})
    index.add_folder_sync(folder, progress=lambda *counts: calls.append(counts))
    assert (calls[0], calls[-1], calls) == ((0, 101), (101, 101), sorted(calls))
    assert len(set(calls)) > 2


# It dies inside a transaction: some of the second batch's rows are written, and not committed.
DIES_WHILE_WRITING = """
import os, signal, sqlite3, sys
from troth.rag import Index

connect, inserts = sqlite3.connect, []

def watch(statement):
    if statement.startswith("INSERT INTO chunks"):
        inserts.append(statement)
        if len(inserts) == 3 * 128 + 50:
            os.kill(os.getpid(), signal.SIGKILL)

def watched(*arguments, **options):
    db = connect(*arguments, **options)
    db.set_trace_callback(watch)
    return db

sqlite3.connect = watched
Index(sys.argv[1], embedder=None).add_folder_sync(sys.argv[2])
"""


@pytest.mark.slow
def test_an_index_killed_while_it_is_built_reopens_whole_and_carries_on(path, tmp_path):
    files = {f"{n:03}.md": "".join(f"# {p}\n\nword{n} {p}\n\n" for p in "ABC") for n in range(200)}
    folder = folder_of(tmp_path / "many", **files)
    killed = subprocess.run([sys.executable, "-c", DIES_WHILE_WRITING, path, folder])
    assert killed.returncode == -signal.SIGKILL
    with Index(path, embedder=None) as index:
        assert [entry.chunks for entry in index.documents_sync()] == [3] * 128
        assert [len(index.search_sync(f"word{n}")) for n in (127, 128)] == [3, 0]
        assert str(index.add_folder_sync(folder)) == "72 added, 128 unchanged"
        assert len(index.search_sync("B", k=1000)) == 200
