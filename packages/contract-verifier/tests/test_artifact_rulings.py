"""What `artifact_exists` decides, and why. The stories are scripted."""

from .rulings import (
    FIX,
    artifact,
    create,
    delete,
    disk,
    edit,
    given,
    perhaps,
    ruling,
    rulings,
    scanned,
    sh,
)

TASK = given(profile="file_task")
OUT, SCRIPT = "out.csv", sh("python make.py")


def wants(*names):
    return given(artifacts=names)


@rulings(
    ("pass 1: The run left out.csv.", [wants(OUT), create(OUT), sh("ls")]),
    (
        "pass 3 2: The run left out.csv, b.csv.",
        [wants(OUT), create(OUT), artifact("b.csv"), artifact(OUT)],
    ),
    ("pass 3:", [wants(OUT), artifact(OUT), create(OUT), edit(OUT)]),
    ("pass 3:", [wants(OUT), create(OUT), delete(OUT), create(OUT)]),
    ("pass 1:", [wants(OUT), sh("rm out.csv; echo a > out.csv")]),
    ("pass 1:", [wants(OUT), sh("echo a > out.csv; rm out.csv; echo b > out.csv")]),
    ("pass 2:", [wants(OUT), create(OUT), perhaps("cp a out.csv")]),
    ("pass 1:", [wants(OUT), create(OUT), delete("other.csv"), sh("rm *.tmp"), SCRIPT]),
    ("pass 1:", [wants(OUT), create(OUT), delete("*.csv")]),
    ("fail: out.csv was never written. Fix: Create out.csv.", [wants(OUT), FIX, sh("ls")]),
    ("fail: out.csv was never written.", [wants(OUT), delete(OUT)]),
    ("fail: out.csv was never written.", [wants("a.csv", OUT), create("a.csv")]),
    (
        "unknown 3: The record does not show that out.csv was written, though it may have been.",
        [wants(OUT), SCRIPT, SCRIPT, SCRIPT, FIX],
    ),
    (
        "unknown 1: out.csv may not have been written. Fix: Create out.csv.",
        [wants(OUT), perhaps("cp a out.csv")],
    ),
    (
        "fail 2: out.csv was deleted afterwards. Fix: Create out.csv.",
        [wants(OUT), create(OUT), delete(OUT)],
    ),
    ("fail 2:", [wants("r/a.csv"), edit("r/a.csv"), sh("rm -r r")]),
    ("fail 2:", [artifact(OUT), sh("rm *.csv")]),
    ("fail 2 3:", [artifact(OUT), perhaps("rm out.csv"), delete(OUT)]),
    ("unknown 2:", [artifact(OUT), perhaps("rm out.csv")]),
)
def test_a_named_artifact_was_written_and_not_deleted(expected, story):
    assert ruling("artifact_exists", TASK, *story).startswith(expected)


@rulings(
    ("pass 2: The run left *.csv.", [wants("*.csv"), create("a.txt"), create(OUT)]),
    ("pass 1:", [wants("r"), create("r/a.csv")]),
    ("fail:", [wants("r"), create("rr/a.csv")]),
    ("pass 4:", [wants("*.csv"), create("a.csv"), edit("a.csv"), delete("a.csv"), create(OUT)]),
    ("pass 4:", [wants("*.csv"), create("a.csv"), delete("a.csv"), create(OUT), edit(OUT)]),
    ("pass 1:", [wants("a[1].csv"), create("a[1].csv")]),
    ("pass 2:", [wants(OUT), sh("ls"), create("/app/r/out.csv")]),
    ("fail:", [wants(OUT), create("r/out.csv")]),
)
def test_an_artifact_may_be_a_pattern_or_a_folder(expected, story):
    assert ruling("artifact_exists", TASK, *story).startswith(expected)


@rulings(
    ("pass 2: The run left out.csv.", [wants(OUT), given(files={}), disk({OUT: "a"})]),
    ("pass 3:", [given(files={}), artifact(OUT), disk({OUT: "a"})]),
    (
        "fail 2: out.csv does not exist. Fix: Create out.csv.",
        [wants(OUT), given(files={}), create(OUT)],
    ),
    (
        "unknown 1: out.csv exists, but is as it was before the run. Fix: Write out.csv anew.",
        [wants(OUT), given(files={OUT: "a"})],
    ),
    ("pass 2:", [given(files={OUT: "a", ".gitignore": OUT}), artifact(OUT)]),
)
def test_a_workspace_shows_whether_the_artifact_is_there(expected, story):
    assert ruling("artifact_exists", TASK, *story).startswith(expected)


@rulings(
    ("pass 3: The run left out.csv.", [sh("ls"), create("a.csv"), create(OUT), FIX]),
    ("pass 1:", [scanned(SCRIPT, {OUT: ("a", "b")})]),
    ("pass 1:", [create("a.csv"), create(OUT), edit(OUT), delete(OUT)]),
    ("pass 3:", [create(OUT), delete(OUT), create(OUT)]),
    (
        "unknown 3: Files changed or may have, but the record does not say which is the result.",
        [FIX, FIX, FIX, delete("a.csv")],
    ),
    ("unknown 1:", [perhaps("cp a out.csv")]),
    ("fail: The run left no artifact and no new file.", []),
    ("fail:", [perhaps("rm out.csv")]),
    ("unknown 2:", [create(OUT), perhaps("rm out.csv")]),
    ("fail:", [create(OUT), delete(OUT)]),
    ("fail:", [create("a.pyc")]),
    ("fail:", [sh("cp a.csv $NAME.csv")]),
    ("fail:", [create("r.d/a.csv"), delete("r.d")]),
    ("fail:", [scanned(SCRIPT, {OUT: ("a", None)})]),
)
def test_with_none_named_the_last_new_file_is_the_artifact(expected, story):
    assert ruling("artifact_exists", TASK, *story).startswith(expected)
