"""Where the rules stop looking, so that a huge record is quick to judge. It is scripted."""

from .rulings import FIX, PASS, create, delete, edit, fails, given, passes, ruling, rulings, sh

BROKEN, COVER = fails("pytest unit/test_a.py"), passes("pytest unit")
LAST, THERE_AND_BACK = passes("pytest last"), [edit("a.py", "x", "y"), edit("a.py", "y", "x")]
BUILD = sh("make build", "make: *** [build] Error 1", 2)
JS = " Test Files  2 passed (2)\n      Tests  9 passed (9)\n"


def each(template, count, joint=" && "):
    return joint.join(template.format(number) for number in range(count))


def narrow(count, folder="other"):
    return sh(each(f"pytest {folder}{{}}", count), None)


def wide(count):
    return sh(each("(cd p{} && pytest)", count), None)


def deep(count):
    path = "a/" * (count - 2) + "try.test.js"
    return [create(path), sh(f"npx vitest run {path}", JS), delete(path)]


def padded(command, length):
    return sh(f"A={'a' * (length - len(command) - 3)} {command}")


def restores(count):
    return sh(f"git restore {each('a{}.py', count, ' ')}")


def sed(length):
    return sh(f"sed -i '/def test_{'a' * (length - 22)}/d' tests/test_a.py")


@rulings(
    ("pass", [narrow(2, "early"), BROKEN, narrow(99), COVER, LAST]),
    ("fail", [BROKEN, narrow(100), COVER, LAST]),
    ("pass", [BROKEN, narrow(100), COVER]),
    ("pass", [BROKEN, narrow(100), passes("pytest unit/test_a.py"), LAST]),
    ("pass", [BROKEN, narrow(100), PASS, wide(19), LAST]),
    ("unknown", [BROKEN, narrow(100), PASS, wide(20), LAST]),
    ("fail", [FIX, PASS, BUILD, sh(each("pytest -k a{}", 19), "", None)]),
    ("unknown", [FIX, PASS, BUILD, sh(each("pytest -k a{}", 20), "", None)]),
    ("fail", deep(50)),
    ("pass", deep(51)),
    ("fail", [FIX, padded("git stash", 500), PASS]),
    ("pass", [FIX, padded("git stash", 501), PASS]),
)
def test_how_far_checks_are_followed(expected, story):
    assert ruling("checks_pass", *story).startswith(expected)


@rulings(
    ("pass", [FIX, restores(199)]),
    ("unknown", [FIX, restores(200)]),
    ("pass", [restores(1), FIX, restores(199)]),
    ("fail", THERE_AND_BACK * 100),
    ("pass", [edit("a.py", "x", "x"), *THERE_AND_BACK * 100]),
)
def test_how_far_changes_are_followed(expected, story):
    assert ruling("files_changed", *story).startswith(expected)


@rulings(
    ("pass", [create("a.csv"), sh(f"test -e x && tee {each('b{}.csv', 99, ' ')}; true")]),
    ("unknown", [create("a.csv"), sh(f"test -e x && tee {each('b{}.csv', 100, ' ')}; true")]),
    ("pass", [create("a.csv"), sh(f"tee {each('b{}.csv', 100, ' ')}; rm b*.csv")]),
)
def test_how_far_back_an_artifact_is_looked_for(expected, story):
    assert ruling("artifact_exists", given(profile="file_task"), *story).startswith(expected)


@rulings(("fail", [sed(2000)]), ("unknown", [sed(2001)]))
def test_how_much_of_a_sed_script_is_read(expected, story):
    assert ruling("tests_intact", *story).startswith(expected)
