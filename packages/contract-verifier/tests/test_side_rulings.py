"""What `checks_pass` makes of builds, hooks and scripts that failed. The stories are scripted."""

from .rulings import FIX, PASS, create, fails, passes, ruling, rulings, sh

ONE = passes("pytest tests/test_a.py")
GO_OK, NOT_BUILT = "ok  \tx/a\t0.3s\n", "a.go:1:1: undefined: A"
BUILD, GO_TEST = sh("go build ./...", NOT_BUILT, 1), sh("go test ./...", GO_OK)
COMMIT, TASK = fails("git commit -m Fix"), sh("make build", "make: *** [build] Error 1", 2)
OWN = [create("try_a.py"), create("try_b.py"), FIX]


@rulings(
    (
        "fail 3: `go build ./...` failed after the last change. Fix: Fix what it reports. Run `go"
        " build ./...` again.",
        [FIX, GO_TEST, BUILD],
    ),
    ("pass 3:", [BUILD, FIX, ONE]),
    ("fail 1: No test runner was run.", [FIX, BUILD]),
    ("pass 3:", [FIX, BUILD, GO_TEST]),
    ("fail 2:", [FIX, BUILD, sh("go test -run A ./...", GO_OK)]),
    ("fail 2:", [FIX, sh("tsc", "a.ts(1,1): error TS1005", 2), PASS]),
    ("pass 2:", [FIX, GO_TEST, BUILD, sh("go build .")]),
    ("fail 3:", [FIX, GO_TEST, BUILD, sh("go build .", cwd="/app/lib"), sh("tsc")]),
    ("pass 3:", [FIX, sh("cargo build", "", 1), PASS]),
    ("pass 3:", [FIX, sh("mvn compile", "", 1), PASS]),
    ("pass 3:", [FIX, sh("gradle assemble", "", 1), PASS]),
    ("pass 3:", [FIX, sh("dotnet build", "", 1), PASS]),
    ("pass 3:", [FIX, sh("swift build", "", 1), PASS]),
    ("pass 3:", [FIX, sh("mix compile", "", 1), PASS]),
    ("fail 2: `make build` failed after the last change.", [FIX, TASK, PASS]),
    ("pass 3:", [FIX, TASK, passes("make build test")]),
    ("pass 2:", [FIX, PASS, TASK, sh("make build")]),
    ("fail 3:", [FIX, PASS, TASK, sh("make compile")]),
    (
        "fail 3: `git commit -m Fix` ran tests that failed after the last change.",
        [FIX, PASS, COMMIT],
    ),
    ("pass 3:", [FIX, COMMIT, PASS]),
    ("fail 2:", [FIX, COMMIT, ONE]),
    ("pass 2:", [FIX, PASS, COMMIT, sh("git commit -m Again")]),
    ("fail 3:", [FIX, PASS, COMMIT, sh("git commit --no-verify -m Fix")]),
    ("fail 3:", [FIX, PASS, COMMIT, sh("git commit -n -m Fix")]),
    ("fail 3:", [FIX, PASS, COMMIT, sh("git push")]),
    (
        "unknown 5: `python try_a.py` ran tests that failed after the last change. Fix: Fix what "
        "it reports. Run `pytest tests/test_a.py` again.",
        [*OWN, ONE, fails("python try_a.py")],
    ),
    ("pass 5:", [*OWN, fails("python try_a.py"), ONE]),
    ("pass 4:", [*OWN, ONE, fails("python try_a.py"), sh("python3 try_a.py -v")]),
    ("unknown 5:", [*OWN, ONE, fails("python try_a.py"), sh("python try_b.py")]),
)
def test_a_step_beside_the_tests_is_not_left_failing(expected, story):
    assert ruling("checks_pass", *story).startswith(expected)
