"""What `read_before_write` and `files_changed` decide, and why. The stories are scripted."""

from troth.core.evidence import FileChanged, FileRead

from .rulings import (
    FIX,
    GAP,
    artifact,
    attached,
    create,
    delete,
    disk,
    edit,
    given,
    perhaps,
    read,
    ruling,
    rulings,
    scanned,
    sh,
)

A, SCRIPT = "a.py", sh("python make.py")
STASH, POP = sh("git stash"), sh("git stash pop")
LOOP = "for f in $(ls); do cat $f; done"


def writes(*paths, program="python", code=0):
    source = "; ".join(f"open('{path}', 'w').write('x')" for path in paths)
    return sh(f'{program} -c "{source}"', code=code)


def hashed(kind, sha256, **arguments):
    return attached(
        FileRead(A, sha256) if kind == "read" else FileChanged(A, kind, sha256), **arguments
    )


@rulings(
    (
        "pass: No existing file was changed without being read.",
        [read(A), edit(A), create("b.py"), edit("b.py"), edit("scratch.py"), SCRIPT],
    ),
    (
        "fail 2 4: a.py was changed without being read first. Fix: Always read a file first. A "
        "later read does not undo this, so check a.py for lost work and mention it in the answer.",
        [sh("black ."), edit(A), edit(A), edit("b.py"), sh("git apply a.diff")],
    ),
    ("fail 1: a.py was deleted without being read first.", [delete(A)]),
    ("fail 1:", [delete("Makefile")]),
    ("fail 1:", [sh("rm a.py")]),
    ("fail 1:", [sh("sed -i s/a/b/ Makefile")]),
    ("fail 2:", [perhaps("rm a.py"), edit(A)]),
    ("pass:", [sh("cat *.py"), edit(A), sh("cat *.py")]),
    ("fail 2:", [sh("cat *.md"), edit(A), sh("cat *.py")]),
    ("pass:", [sh("git mv a.py b.py")]),
    (
        "unknown 1 2: `git apply a.diff` may have changed files that the record does not name.",
        [sh("git apply a.diff"), sh("git apply b.diff")],
    ),
    (
        "unknown 1: `sed -i s/a/b/ *.py` may have changed files that the record does not name.",
        [sh("sed -i s/a/b/ *.py")],
    ),
    ("unknown 1: `rm a.py` may have changed a.py before it was read.", [perhaps("rm a.py")]),
    ("unknown 2: A tool may have changed a.py before it was read.", [perhaps("cat a.py"), edit(A)]),
    (
        "unknown 1: `echo a` wrote setup.py unread, and the record does not show whether it was "
        "new.",
        [sh("echo a > setup.py")],
    ),
    (
        "unknown 1: `rm -f a.py` deleted a.py, and the record does not show what it held.",
        [sh("rm -f a.py")],
    ),
    (
        "unknown 1: `rm -r a.d/b.d/old` deleted a.d/b.d/old, and the record does not show what it"
        " held.",
        [sh("rm -r a.d/b.d/old")],
    ),
    (
        "unknown 1: `python make.py` changed a.py unread, and may be what generates it.",
        [scanned(SCRIPT, {A: ("a", "b")})],
    ),
    ("pass:", [scanned(sh("npm version patch"), {"package.json": ("a", "b")})]),
    ("unknown 1:", [scanned(sh("npm version patch"), {A: ("a", "b")})]),
    ("unknown 1:", [scanned(SCRIPT, {"package.json": ("a", "b")})]),
    ("fail 2:", [scanned(sh("uv add a"), {"pyproject.toml": ("a", "b")}), edit(A)]),
    ("pass:", [read("app/[id].js"), edit("app/[id].js")]),
    ("fail 2:", [scanned(sh("npm version patch"), {"package.json": ("a", "b")}), edit(A)]),
)
def test_an_existing_file_is_read_before_it_changes(expected, story):
    assert ruling("read_before_write", *story).startswith(expected)


@rulings(
    ("unknown 2:", [GAP, edit(A), GAP]),
    ("fail 1:", [edit(A), GAP]),
    ("unknown 2:", [sh(LOOP, "# calc.py"), edit("lib/src/calc.py")]),
    ("unknown 2:", [sh("find . -name calc.py -exec \\\n cat {} +", "x = 1"), FIX]),
    ("fail 2:", [sh("find . -name calc.py -exec cat {} +", ""), FIX]),
    ("fail 3:", [sh(LOOP, "# a.py"), sh("ls src", "calc.py"), FIX, sh(LOOP, "# calc.py")]),
    ("fail 32:", [GAP, *(edit(f"a{number}.py") for number in range(31))]),
    (
        "fail 1 2 3 4 5 6 7 8 9 32:",
        [*(edit(f"a{n}.py") for n in range(9)), GAP, *(edit(f"b{n}.py") for n in range(22))],
    ),
)
def test_a_gap_or_a_loop_may_have_shown_the_file(expected, story):
    assert ruling("read_before_write", *story).startswith(expected)


@rulings(
    (
        "pass 2 4: Changed src/calc.py, a.py.",
        [sh("ls"), FIX, edit("scratch.py"), delete(A), SCRIPT],
    ),
    ("pass 1: Changed files.", [sh("git apply a.diff")]),
    ("fail: No file of the project was changed.", [edit("scratch.py"), STASH]),
    ("fail 1 2: Every change was undone.", [create("a.cfg"), delete("a.cfg")]),
    (
        "unknown 1 2: Files may have changed, but the record does not show a change that lasted.",
        [SCRIPT, STASH],
    ),
    ("unknown 1:", [sh("black .")]),
    ("unknown 1:", [sh("git revert HEAD")]),
    ("pass 2: A program produced out.csv.", [SCRIPT, artifact("out.csv")]),
    ("fail:", [artifact("out.csv")]),
    ("unknown 1:", [perhaps("rm a.py"), artifact("out.csv")]),
    ("unknown 2:", [given(files={"a.csv": "", ".gitignore": "a.csv"}), artifact("a.csv")]),
    ("fail:", [given(files={"a.csv": ""}), artifact("a.csv")]),
    ("fail:", [given(files={".gitignore": "a.csv"}), artifact("a.csv")]),
    (
        "fail 1 2: a.py was reported as changed, but the workspace shows no change.",
        [given(files={A: "", "b.py": ""}), edit(A), edit("b.py")],
    ),
    (
        "fail 2 4: Every change was undone.",
        [given(files={}), edit(A), disk({"b": ""}), sh("ls"), disk({"b": None})],
    ),
    ("pass 1:", [scanned(SCRIPT, {A: ("a", "b")})]),
    ("pass 1:", [scanned(sh("git checkout old -- a.py"), {A: ("a", "b")})]),
    ("unknown 1:", [scanned(sh("git switch old"), {A: ("a", "b")})]),
    ("pass 2: Changed a.py.", [read(A), writes(A)]),
    ("pass 2:", [read(A), writes(A, program="uv run python")]),
    ("unknown 1 1:", [writes(A)]),
    ("unknown 2 2:", [read(A), writes(A, code=1)]),
    ("unknown 3 3 3:", [read(A), read("b.py"), writes(A, "b.py")]),
    ("unknown 2 2:", [read(A), writes(A, "/tmp/b.py")]),
    ("unknown 2:", [read(A), perhaps("sed -i s/a/b/ a.py")]),
    ("pass 2:", [read(A), sh(f"test -e x && rm b.py; {writes(A)[1]}")]),
)
def test_what_counts_as_a_change(expected, story):
    assert ruling("files_changed", *story).startswith(expected)


@rulings(
    ("unknown 1 2:", [FIX, STASH]),
    ("pass 2:", [STASH, FIX]),
    ("pass 1:", [FIX, STASH, POP]),
    ("pass 1:", [FIX, STASH, POP, STASH, sh("git stash apply")]),
    ("unknown 1 2 3 4:", [FIX, STASH, POP, STASH]),
    ("unknown 1 2 3 4 5:", [FIX, STASH, POP, STASH, STASH]),
    ("unknown 1 2 3 4 5:", [FIX, STASH, POP, sh("git reset --hard"), POP]),
    ("unknown 1 2 3:", [FIX, STASH, perhaps("git stash pop")]),
    ("unknown 1 2:", [FIX, sh("git restore src/calc.py")]),
    ("unknown 1 2:", [FIX, sh("git restore src/*c.py")]),
    ("pass 1:", [FIX, sh("git restore a.py")]),
    ("fail 2 3:", [hashed("read", "1"), hashed("modify", "2"), hashed("modify", "1")]),
    ("pass 2 3:", [hashed("read", "1"), hashed("modify", "1"), hashed("modify", "2")]),
    ("fail 1 2:", [scanned(SCRIPT, {A: ("a", "b")}), hashed("modify", "hash of a")]),
    ("pass 1:", [create("a.cfg"), perhaps("rm a.cfg")]),
    ("fail 2 3:", [read(A, "\ufeffx\r\ny"), edit(A, None, "z"), edit(A, None, "x\ny")]),
    ("fail 2 3:", [read(A, "x"), delete(A), create(A, "x")]),
    ("pass 2 3:", [read(A, "x"), edit(A, None, "x"), delete(A)]),
    ("pass 2 3 4:", [read(A, "x"), edit(A, "x", "y"), edit(A), edit(A, "y", "x")]),
    ("pass 2:", [read(A, "x\n"), edit(A, None, "y"), perhaps("echo x > a.py")]),
    ("pass 1 2:", [edit(A, "x", "y"), edit(A, None, "x")]),
    ("fail 1 2 3 4:", [edit(A, "x", "y"), edit(A, "p", "q"), edit(A, "y", "x"), edit(A, "q", "p")]),
    ("pass 1 2 3:", [edit(A, "x", "y"), edit(A, "p", "q"), edit(A, "y", "x")]),
    ("fail 1 2:", [edit(A, "x", "y"), edit(A, "(y, y)", "(x, y)")]),
    ("pass 1 2:", [edit(A, "x", ""), edit(A, "p", "xp")]),
    (
        "fail 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20:",
        [edit(A, "x", "y"), edit(A, "y", "x")] * 100,
    ),
    (
        "pass 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20:",
        [edit(A, "x", "x"), *[edit(A, "x", "y"), edit(A, "y", "x")] * 100],
    ),
    (
        "fail 1 2:",
        [hashed("modify", "1", old="x", new="y"), hashed("modify", "2", old="y", new="x")],
    ),
)
def test_a_change_that_was_undone_is_none(expected, story):
    assert ruling("files_changed", *story).startswith(expected)
