import importlib
import json
import os
import sys
import types

import pytest

from troth.core import Agent, tool
from troth.core.errors import DefinitionError
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.toolkits import load_tools

HEAD = "from troth.core import tool\n"
TRAP = "raise SystemExit('This file must not run.')\n"


def source(*names):
    return HEAD + "".join(f"@tool\ndef {name}():\n    return {name!r}\n" for name in names)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def names(source):
    return [one.name for one in load_tools(source)]


@pytest.fixture
def importable(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for name in [name for name in sys.modules if name.startswith("shop")]:
        del sys.modules[name]


def test_files_load_by_name_and_tools_as_written(tmp_path):
    files = {
        "b.py": source("z", "y"),
        "a/deep.py": source("deep"),
        "a/__init__.py": source("package"),
        "c-v1.2 copy.py": source("odd"),
        "D.PY": source("loud"),
        "b/data.txt": "A folder of data may share a module's name.",
    }
    assert names(write(tmp_path, files)) == ["loud", "package", "deep", "z", "y", "odd"]


def test_private_hidden_test_and_environment_files_never_run(tmp_path):
    skipped = (
        "_a.py .a.py test_a.py Test_B.py a_test.py tests.py conftest.py setup.py __main__.py "
        "_d/a.py .d/a.py tests/a.py env/lib/a.py conda/a.py node_modules/a.py a.py.bak"
    )
    files = dict.fromkeys(skipped.split(), TRAP) | {"env/pyvenv.cfg": "", "conda/conda-meta/x": ""}
    write(tmp_path, files | {"latest.py": source("kept", "_hidden")})
    os.mkfifo(tmp_path / "pipe.py")
    assert names(tmp_path) == ["kept"]


def test_links_are_followed_only_inside_the_folder(tmp_path):
    write(tmp_path, {"in/real.py": source("real"), "in/.data/b.py": source("mounted")})
    write(tmp_path, {"in-not/a.py": TRAP})
    links = {
        "a.py": "../in-not/a.py",
        "__init__.py": "../in-not/a.py",
        "out": "../in-not",
        "up": "..",
        "alias.py": "real.py",
        "b.py": ".data/b.py",
        "circle": ".",
        "loop.py": "loop.py",
        "broken.py": "absent.py",
    }
    for name, target in links.items():
        (tmp_path / "in" / name).symlink_to(target)
    assert names(tmp_path / "in") == ["mounted", "real"]


@pytest.mark.parametrize(
    "line", ["from . import _link", "from ._out import x", "from .. import x", "from ..x import y"]
)
def test_a_relative_import_cannot_leave(tmp_path, line):
    folder = write(tmp_path, {"in/a.py": f"\n{line}", "x.py": TRAP}) / "in"
    (folder / "_link.py").symlink_to("../x.py")
    (folder / "_out").symlink_to("..")
    for given in (folder, folder / "a.py"):
        with pytest.raises(DefinitionError, match=r"a\.py, line 2.*Move what it needs into"):
            load_tools(given)


def test_nor_can_one_that_a_tool_makes_later(tmp_path):
    late = HEAD + "@tool\ndef late():\n    from . import _link\n"
    folder = write(tmp_path, {"in/a.py": late, "x.py": TRAP}) / "in"
    tools = load_tools(folder)
    (folder / "_link.py").symlink_to("../x.py")
    importlib.invalidate_caches()
    with pytest.raises(ImportError, match="leads out of"):
        tools.late()


def test_names_of_files_clash_with_nothing(tmp_path):
    code = HEAD + "import json\nwho = tool(lambda: json.dumps({!r}), name='who')"
    write(tmp_path, {"one/json.py": code.format("one"), "two/json.py": code.format("two")})
    path = list(sys.path)
    assert [load_tools(tmp_path / n).who() for n in ("one", "two")] == ['"one"', '"two"']
    assert (sys.path, sys.modules["json"]) == (path, json)
    assert not list(tmp_path.rglob("__pycache__"))


def test_relative_imports_dataclasses_and_postponed_annotations(tmp_path):
    future = "from __future__ import annotations\n"
    shapes = "import dataclasses\n@dataclasses.dataclass\nclass Box:\n    sides: Sides\n"
    area = (
        "from .. import SCALE\nfrom .._shapes import Box\n"
        "@tool\ndef area(box: Box) -> int:\n    return box.sides[0] * box.sides[1] * SCALE\n"
    )
    files = {"__init__.py": "SCALE = 10", "_shapes.py": f"{future}{shapes}Sides = list[int]"}
    tools = load_tools(write(tmp_path, files | {"maths/area.py": future + HEAD + area}))
    model = ScriptedModel([ToolCall("area", {"box": {"sides": [2, 3]}}), "Done."])
    Agent(model, tools=[tools]).run_sync("How large?")
    assert model.requests[-1].messages[-1].text == "60"


def test_only_what_a_file_defines_or_publishes_counts(importable):
    files = {
        "shop_base.py": source("foreign", "starred", "listed"),
        "in/__init__.py": "from ._impl import published\nfrom .a import own",
        "in/_impl.py": source("published", "helper"),
        "in/a.py": source("own") + "from shop_base import foreign\nfrom ._impl import helper",
        "in/b.py": "from shop_base import *\nfrom . import a\nalias = a.own",
        "in/c.py": source("unlisted") + "from shop_base import listed\n__all__ = ['listed']",
        "in/d.py": HEAD + "import json\nif True:\n    wrapped = tool(lambda: 1, name='wrapped')",
        "in/e.py": "from troth.toolkits import Files\nfiles = Files('.').only('read_file')",
    }
    write(importable, files)
    assert names(importable / "in") == ["published", "own", "listed", "wrapped", "read_file"]


def test_a_guarded_copy_of_an_imported_tool_hides_the_bare_one(tmp_path):
    code = HEAD + "from ._raw import pay\nslow_pay = tool(pay, timeout=5)"
    (only,) = load_tools(write(tmp_path, {"_raw.py": source("pay"), "a.py": code}))
    assert (only.name, only.timeout) == ("pay", 5)


def test_a_file_runs_once_and_alone(tmp_path, monkeypatch):
    write(tmp_path, {"_a.py": source("a"), "b.py": TRAP, "__init__.py": TRAP})
    monkeypatch.chdir(tmp_path)
    assert list(load_tools("_a.py")) == [load_tools(tmp_path / "_a.py").a]


def test_modules_and_dotted_names_keep_their_identity(importable):
    files = {"shop/__init__.py": "", "shop/a.py": source("a"), "shop/in/b.py": source("b")}
    write(importable, files | {"shop/test_a.py": TRAP})
    assert (names("shop"), names("shop.a")) == (["a", "b"], ["a"])
    assert load_tools(sys.modules["shop"]).a is sys.modules["shop.a"].a
    made = types.ModuleType("made")
    made.one = tool(lambda: 1, name="one")
    assert names(made) == ["one"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: ("\n\n" + text).replace("\n", "\r").encode(),
        lambda text: ("# coding: cp1252\n" + text).encode("cp1252"),
    ],
)
def test_files_as_people_save_them(tmp_path, saved):
    code = source("a") + "from ._b import b\nc = tool(lambda: 'é', name='c')"
    tools = load_tools(write(tmp_path, {"a.py": saved(code), "_b.py": source("b")}))
    assert [one() for one in tools] == ["a", "é"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.py": source("x"), "b.py": "\n" + source("x")}, r"a\.py, line 3, .*b\.py, line 4"),
        ({"a.py": "\n\ndef x(:"}, r"a\.py, line 3\. SyntaxError"),
        ({"a.py": "from . import _b", "_b.py": "\n1 / 0"}, r"_b\.py, line 2\. ZeroDivisionError"),
        ({"a.py": "import absent_one"}, r"a\.py, line 1.*'absent_one'.*Install it"),
        ({"a.py": "import _near", "_near.py": ""}, r"line 1.*`from \. import _near`"),
        ({"a.py": "from .absent import x"}, r"line 1.*No module named '\.absent'"),
        ({"a.py": TRAP}, r"line 1\. SystemExit.*__main__"),
        ({"a.py": HEAD + "x = tool(lambda *a: 1, name='x')"}, r"line 2.*Name each parameter"),
        ({"a.py": source("x").encode("utf-16")}, r"a\.py.*Save the file as UTF-8"),
        ({"a.py": "x = 'é'".encode("cp1252")}, r"a\.py, line 1.*Save the file as UTF-8"),
        ({"a.py": "from troth.toolkits import MCP\nm = MCP.stdio('x')"}, r"line 2.*not connected"),
        ({"a.py": "", "a/b.py": ""}, "would be one module. Rename one"),
        ({"a.py": "def plain(): ...", "_b.py": source("b")}, "no tools in .*`@tool`"),
        ({f"{n}.py": TRAP for n in range(1_001)}, "over 1,000 Python files"),
        ({"a/" * 21 + "a.py": TRAP}, "over 20 levels"),
    ],
)
def test_errors_name_the_place_and_the_fix(tmp_path, files, message):
    with pytest.raises(DefinitionError, match=message):
        load_tools(write(tmp_path, files))


def test_a_file_that_failed_loads_once_it_is_fixed(tmp_path):
    with pytest.raises(DefinitionError):
        load_tools(write(tmp_path, {"a.py": "1 / 0"}))
    assert names(write(tmp_path, {"a.py": source("a")})) == ["a"]


def test_an_empty_result_names_the_links_that_were_skipped(tmp_path):
    (tmp_path / "a.py").symlink_to(__file__)
    with pytest.raises(DefinitionError, match=r"lead out were skipped: a\.py"):
        load_tools(tmp_path)


def test_a_source_that_is_absent_is_told_from_one_that_fails(importable):
    write(importable, {"shop.py": "\nimport absent_one", "notes.txt": ""})
    for given in ("absent", "absent.tools", "absent.py", "a/b", importable / "notes.txt"):
        with pytest.raises(DefinitionError, match=r"is no folder, \.py file or module"):
            load_tools(given)
    for given in ("", None, b"."):
        with pytest.raises(DefinitionError, match="takes a folder"):
            load_tools(given)
    with pytest.raises(DefinitionError, match=r"shop\.py, line 2.*absent_one"):
        load_tools("shop")
