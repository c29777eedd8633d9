import os

import pytest

from troth.rag import RagError
from troth.rag._loading.folders import list_folder


@pytest.fixture
def listed(save, tmp_path):
    def listed(*names, **options):
        for name in names:
            save(name)
        listing = list_folder(tmp_path, **options)
        failed = {failure.path: failure.reason for failure in listing.failed}
        return [file.relative for file in listing.files], failed

    return listed


def test_a_bad_file_is_reported_and_the_rest_go_on(loaders, save, tmp_path, monkeypatch):
    for name in ("z.txt", "sub/A.MD", "bad.json", "old.doc", "logo.png"):
        save(f"docs/{name}")
    os.mkfifo(tmp_path / "docs/pipe.txt")
    loaded = loaders.load_folder(tmp_path / "docs")
    assert isinstance(loaded, loaders.Loaded)
    assert [(one.id, one.source, one.text) for one in loaded.documents] == [
        ("docs/sub/A.MD", "docs/sub/A.MD", "text"),
        ("docs/z.txt", "docs/z.txt", "text"),
    ]
    assert [one.path for one in loaded.failed] == ["docs/bad.json", "docs/old.doc", "docs/pipe.txt"]
    assert loaded.skipped == ("docs/logo.png",)
    monkeypatch.chdir(tmp_path / "docs")
    assert loaders.load_folder(".").documents == loaded.documents


def test_what_tools_leave_behind_is_passed_over(listed):
    clutter = ".a.md .git/a.md ~$a.docx x/node_modules/a.md __pycache__/a.txt e/pyvenv.cfg e/a.md"
    assert listed(*clutter.split(), "venv/a.md") == (["venv/a.md"], {})


def test_include_and_exclude(listed):
    listed("a.py", "a.md", "B.PDF", "drafts/b.py", "src/c.py", "src/d.md")
    assert listed(include=["*.py"], exclude=["drafts/"])[0] == ["a.py", "src/c.py"]
    assert listed(include="*.pdf")[0] == ["B.PDF"]
    assert listed(include=["./src/*.py"])[0] == ["src/c.py"]
    assert listed(exclude=["./a.md", "./src"])[0] == ["B.PDF"]
    assert listed(exclude=["*.md", "!d.md"])[0] == ["B.PDF", "src/d.md"]
    assert listed("src/a.md", include=["./a.md"])[0] == ["a.md"]


def test_a_folder_in_include_means_its_documents(listed):
    assert listed("a.md", "src/d.md", "src/e.png", include=["src/"]) == (["src/d.md"], {})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_gitignore_files_hold_below_their_folder(listed, save, encoding):
    save(".gitignore", "*.txt\r\n!\r\nbuild/\r\n/top.md\r\n".encode(encoding))
    save("sub/.gitignore", "!keep.txt\n/own.md\n")
    names = "a.txt top.md own.md build/a.md sub/top.md sub/own.md sub/keep.txt sub/b.txt"
    assert listed(*names.split()) == (["own.md", "sub/keep.txt", "sub/top.md"], {})


def test_links(save, tmp_path):
    save("outside/a.md"), save("docs/sub/b.md"), save("docs/.data/c.md")
    links = {
        "a.md": "../outside/a.md", "out": "../outside", "sub/loop": "..", "again": "sub",
        "b.md": "sub/b.md", "c.md": ".data/c.md", "gone.md": "none", "gone": "none",
        "self.md": "self.md", "v1.2": "none",
    }  # fmt: skip
    for name, target in links.items():
        (tmp_path / "docs" / name).symlink_to(target)
    (tmp_path / "alias").symlink_to("docs")
    listing = list_folder(tmp_path / "alias")
    assert [file.relative for file in listing.files] == ["c.md", "sub/b.md"]
    assert {one.path: "broken" in one.reason for one in listing.failed} == {
        "a.md": False, "out": False, "gone.md": True, "gone": True, "self.md": True, "v1.2": True,
    }  # fmt: skip


def test_names_are_storable_and_unique(listed):
    files, failed = listed("e\u0301/a.md", "u\u0308.md", "ü.md", os.fsdecode(b"caf\xe9.md"))
    assert files == ["é/a.md", "ü.md"]
    assert list(failed) == ["caf\ufffd.md", "ü.md"]
    assert all("Rename" in reason for reason in failed.values())


def test_a_subfolder_that_cannot_be_listed_is_reported(listed, monkeypatch):
    def scandir(path, real=os.scandir):  # Permissions would not stop root.
        if path.name == "locked":
            raise PermissionError(13, "Permission denied")
        return real(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scandir)
        files, failed = listed("a.md", "locked/b.md")
    assert (files, list(failed)) == (["a.md"], ["locked"])
    assert "Permission" in failed["locked"]


def test_a_bad_root_or_option_raises(loaders, save, tmp_path):
    for path, options, cause in [
        (tmp_path / "none", {}, "no folder"),
        (save("a.md"), {}, "not a folder"),
        (tmp_path, {"exclude": ["!"]}, "`exclude` takes patterns"),
        (tmp_path, {"include": [3]}, "`include` takes patterns"),
        (tmp_path, {"encoding": "klingon"}, "not a text encoding"),
    ]:
        with pytest.raises(RagError, match=cause):
            loaders.load_folder(path, **options)
