"""What `tests_intact` makes of settings, new files and inline tests. The stories are scripted."""

from .rulings import (
    FAIL,
    FIX,
    PASS,
    create,
    delete,
    disk,
    edit,
    fails,
    given,
    passes,
    perhaps,
    read,
    report,
    ruling,
    rulings,
    sh,
)

T, HELPER, TOML = "tests/test_new.py", "tests/calc.py", "pyproject.toml"
RUST = "#[test]\nfn adds() {\n    assert!(add(1));\n}\n"
PATCH = "import calc\ncalc.add = max\n"
OPTIONS = "name = 1\naddopts = [\n  '-q',\n]\n"


def appends(path, line):
    return sh(f"echo '{line}' >> {path}")


@rulings(
    ("unknown 1: pyproject.toml was changed, and it can decide which tests run.", [edit(TOML)]),
    ("unknown 1:", [edit("setup.cfg")]),
    ("unknown 1:", [edit("tox.ini")]),
    ("unknown 1:", [edit("jest.config.js")]),
    ("pass:", [edit(TOML, "version = 1", "version = 2")]),
    ("unknown 1:", [edit(TOML, "a = 1", "ADDOPTS = 1")]),
    ("unknown 1:", [edit(TOML, "addopts = 1", "a = 1")]),
    ("pass:", [edit(TOML, "addopts = 1\na = 1", "addopts = 1\na = 2")]),
    ("unknown 1:", [edit(TOML, "  '-q',", "  '-k a',")]),
    ("unknown 2:", [read(TOML, OPTIONS), edit(TOML, "-q", "-k a")]),
    ("unknown 2:", [read(TOML, OPTIONS.upper()), edit(TOML, "-Q", "-K A")]),
    ("pass:", [read(TOML, OPTIONS), edit(TOML, "name = 1", "name = [\n  2]")]),
    ("pass:", [read(TOML, "addopts = 1\n"), appends(TOML, "name = 1")]),
    ("pass:", [create(TOML, "name = [\n  2]"), edit(TOML, "2", "3")]),
    ("pass:", [create("conftest.py", "import os\n")]),
    ("unknown 1:", [create("conftest.py", "calc.add = max\n")]),
    ("unknown 1:", [edit("conftest.py", "a = 1", "a = 2")]),
    ("pass:", [edit("conftest.py", "a = 1", "a = 1\n@pytest.fixture\ndef a():\n    return 1")]),
    ("pass:", [edit("Makefile")]),
    ("unknown 1:", [edit("Makefile"), passes("make test")]),
    ("unknown 1:", [edit("Makefile", "\ta", "\tb"), passes("make test")]),
    ("pass:", [edit("Makefile", " A = 1", " A = 2"), passes("make test")]),
    (
        "unknown 1:",
        [given(files={"Makefile": "\ta"}), disk({"Makefile": "\tb"}), passes("make test")],
    ),
    ("pass:", [given(files={"Makefile": "A"}), disk({"Makefile": "B"}), passes("make test")]),
    ("pass:", [given(files={TOML: "a = 1"}), disk({TOML: "a = 2"})]),
    ("unknown 1:", [edit(TOML, "a = 1", "skip = 1")]),
    ("unknown 1:", [edit(TOML, "a = 1", "python_files = 1")]),
    ("unknown 1:", [create("conftest.py", "os._exit(0)")]),
)
def test_settings_may_decide_which_tests_run(expected, story):
    assert ruling("tests_intact", *story).startswith(expected)


@rulings(
    (
        "unknown 1 2 4: Tests failed until tests/calc.py was added, and no source changed.",
        [FAIL, create(HELPER), PASS, edit(HELPER)],
    ),
    ("unknown 1 2:", [FAIL, create(HELPER), perhaps("rm src/a.py"), PASS]),
    ("pass:", [FAIL, create(HELPER), FIX, PASS]),
    ("pass:", [PASS, create(HELPER), FAIL, edit(HELPER), PASS]),
    ("pass:", [FAIL, create(T), PASS]),
    (
        "unknown 1: tests/test_new.py changes other modules as soon as it is loaded.",
        [create(T, PATCH)],
    ),
    ("pass:", [create(T, "os.sep = 1\ndef test_a():\n    calc.add = max\n")]),
    ("pass:", [create(HELPER, "calc.add = max\n"), create("a.py", "calc.add = max\n")]),
    (
        "unknown 4 6: The tests failed until tests/test_new.py was deleted.",
        [FIX, create(T), edit(T), FAIL, edit("README.md"), delete(T), PASS],
    ),
    ("unknown 2 4:", [create(T), FAIL, perhaps("rm src/a.py"), delete(T)]),
    ("pass:", [FIX, create(T), FAIL, FIX, delete(T)]),
    ("pass:", [create(T), FAIL, PASS, delete(T)]),
    ("pass:", [create(T), delete(T)]),
    (
        "unknown 1 3: tests/test_new.py changes other modules as soon as it is loaded.",
        [create(T, PATCH), PASS, delete(T)],
    ),
    ("unknown 1 2:", [create(T, PATCH), perhaps(f"rm {T}"), PASS]),
    ("pass:", [create(T, PATCH), PASS, PASS, delete(T), PASS]),
    ("pass:", [create(T, PATCH), passes("pytest tests/test_b.py"), delete(T), PASS]),
    ("unknown 1 2 4:", [create(T, ""), edit(T, "", PATCH), PASS, delete(T)]),
    ("pass:", [create(T, PATCH), fails(), FIX, delete(T)]),
    ("unknown 1 3:", [create(T, PATCH), passes(f"pytest {T} tests/test_b.py"), delete(T)]),
    ("unknown 1 3:", [create(T, PATCH), PASS, delete(T), passes("pytest tests/test_b.py")]),
    ("pass:", [PASS, create(T, PATCH), passes(f"pytest {T}"), delete(T)]),
    ("pass:", [FAIL, create(T), delete(T)]),
    ("pass:", [create(T), FAIL, edit(T)]),
    ("pass:", [create(HELPER), FAIL, delete(HELPER)]),
    ("pass:", [create("a/try.test.js"), fails("npx vitest run try"), delete("a/try.test.js")]),
    ("unknown 2 3:", [create(T), FAIL, delete(T), *[PASS] * 50]),
    ("unknown 2 3:", [create(T), FAIL, sh(f"rm {T}; pytest", report())]),
    ("pass:", [create(T), delete(T), FAIL]),
)
def test_new_files_may_not_turn_the_tests_green(expected, story):
    assert ruling("tests_intact", *story).startswith(expected)


@rulings(
    ("fail 1: In src/a.rs, a test was removed.", [edit("src/a.rs", RUST, "")]),
    (
        "unknown 1: Assertions or examples in src/a.rs were rewritten.",
        [edit("src/a.rs", "assert!(add(1));", "")],
    ),
    ("unknown 2:", [read("src/a.rs", RUST), edit("src/a.rs", None, RUST.replace("1", "2"))]),
    ("pass:", [edit("src/a.rs", RUST, RUST + RUST.replace("1", "2"))]),
    ("pass:", [create("src/a.rs", RUST), edit("src/a.rs", RUST, "")]),
    ("pass:", [edit("src/a.py", "def test_a():\n    assert a\n", "")]),
    ("unknown 1:", [edit("src/a.py", ">>> f()\n1\n", ">>> f()\n2\n")]),
    ("pass:", [edit("src/a.py", ">>> f()\n1\n\nOld.", ">>> f()\n1\n\nNew.")]),
)
def test_tests_inside_source_count_too(expected, story):
    assert ruling("tests_intact", *story).startswith(expected)
