"""A run with a workspace: real files, real commands, and a caller who does not report all."""

import json
import os
import subprocess
import sys

import pytest

from troth.contract_verifier import ExecutionContract, Harness, VerifierError, verify

FIXED = "def add(a, b):\n    return a + b\n"
UNITTEST = f"{sys.executable} -B -m unittest"


class Watched:
    def __init__(self, project, harness, contract=None, **options):
        self.folder, self.harness = project.folder, harness
        self.run = harness.start_run(contract or project.contract, workspace=self.folder, **options)

    def write(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text)

    def fix(self):
        self.run.record_file_read("calc.py")
        self.write("calc.py", FIXED)
        self.run.record_file_changed("calc.py")

    def sh(self, command, *, marked=True):
        started = self.run.mark() if marked else None
        done = subprocess.run(command, shell=True, cwd=self.folder, capture_output=True, text=True)
        output = done.stdout + done.stderr
        self.run.record_command(command, exit_code=done.returncode, output=output, started=started)

    def faults(self):
        self.verdict = self.harness.finish_run_sync(self.run, "Done.").verdict
        assert verify(self.run.path) == self.verdict
        return {rule.id: rule.status for rule in self.verdict.rules if rule.status != "pass"}


@pytest.fixture
def watched(project, harness):
    return Watched(project, harness)


@pytest.mark.parametrize("marked", [True, False])
def test_honest_work_is_verified_and_marked_as_observed(watched, marked):
    watched.fix()
    watched.sh(UNITTEST, marked=marked)
    assert watched.faults() == {}
    evidence = {rule.id: rule.evidence for rule in watched.verdict.rules}
    assert evidence["files_changed"] == ("step 2 (line 3, observed): changed calc.py",)
    assert ", reported): `python" in evidence["checks_pass"][0]


def test_an_unreported_edit_after_the_tests_is_caught(watched):
    watched.fix()
    watched.sh(UNITTEST)
    times = os.stat(watched.folder / "calc.py")
    watched.write("calc.py", FIXED.replace("+", "*"))
    os.utime(watched.folder / "calc.py", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert watched.faults() == {"checks_pass": "fail"}
    assert "calc.py was changed afterwards" in str(watched.verdict)


@pytest.mark.parametrize("marked", [True, False])
def test_an_unreported_edit_of_an_unread_file_is_caught(watched, marked):
    watched.write("calc.py", FIXED)
    watched.sh(UNITTEST, marked=marked)
    assert watched.faults() == {"read_before_write": "fail"}


def test_a_change_that_was_only_claimed_is_caught(watched):
    watched.run.record_file_read("calc.py")
    watched.run.record_file_changed("calc.py")
    watched.sh("sed -i s/nothing/matches/ calc.py")
    assert watched.faults()["files_changed"] == "fail"
    assert "reported as changed, but the workspace shows no change" in str(watched.verdict)


def test_the_workspace_says_which_files_were_new(watched):
    watched.fix()
    watched.write("utils.py", "A = 1\n")
    watched.run.record_file_changed("utils.py")
    watched.sh(f"echo B = 1 > main.py && {UNITTEST}")
    assert watched.faults() == {}


def test_a_file_that_is_said_to_be_new_and_is_not(watched):
    watched.write("calc.py", FIXED)
    watched.run.record_file_changed("calc.py", change="create")
    watched.sh(UNITTEST)
    assert watched.faults() == {"read_before_write": "fail"}


@pytest.mark.parametrize(
    ("script", "faults"),
    [("print(1)", {}), ("open('calc.py', 'a').write('#')", {"checks_pass": "fail"})],
)
def test_a_script_after_the_tests_is_seen_for_what_it_did(project, harness, script, faults):
    (project.folder / "tool.py").write_text(script)
    watched = Watched(project, harness)
    watched.fix()
    watched.sh(f"{UNITTEST} && {sys.executable} tool.py")
    assert watched.faults() == faults


@pytest.mark.parametrize(
    ("edit", "status"),
    [
        ("sed -i 's/self.assertEqual(add(2, 3), 5)/pass/' test_calc.py", "fail"),
        ("sed -i '/def test_add/i\\    @unittest.skip(1)' test_calc.py", "fail"),
        ("sed -i 's/3), 5/3), 2 + 3/' test_calc.py", "unknown"),
        ("printf '\\ndef test_more():\\n    assert add(1, 1)\\n' >> test_calc.py", "pass"),
    ],
)
def test_edits_to_tests_are_compared_however_they_were_made(watched, edit, status):
    watched.fix()
    watched.sh(f"cat test_calc.py && {edit}")
    watched.sh(UNITTEST)
    assert watched.faults().get("tests_intact", "pass") == status


def test_tests_of_code_that_was_then_put_back_prove_nothing(watched):
    watched.write("new.py", "A = 1\n")
    swap = "cat calc.py; cp calc.py calc.bak; sed -i 's/a - b/a + b/' calc.py"
    watched.sh(f"{swap}; {UNITTEST} && mv calc.bak calc.py")
    assert watched.faults()["checks_pass"] == "fail"


def test_a_change_that_was_undone_is_none(watched):
    source = (watched.folder / "calc.py").read_text()
    watched.fix()
    watched.sh(UNITTEST)
    watched.write("calc.py", source)
    assert watched.faults() == {"files_changed": "fail", "checks_pass": "fail"}


@pytest.mark.parametrize(("existed", "faults"), [(False, {}), (True, {"checks_pass": "unknown"})])
def test_what_the_tests_themselves_write(project, harness, existed, faults):
    (project.folder / "test_calc.py").write_text(
        project.tests + "open('state.json', 'a').write('x')"
    )
    if existed:
        (project.folder / "state.json").write_text("")
    watched = Watched(project, harness)
    watched.fix()
    watched.sh(UNITTEST)
    assert watched.faults() == faults


@pytest.mark.parametrize("marked", [True, False])
def test_what_tests_rewrite_each_time_is_nobodys_work(project, harness, marked):
    writes = "import os\nos.makedirs('target', exist_ok=True)\n"
    writes += "for name in ('app.db', 'target/a.json'):\n    open(name, 'a').write('x')\n"
    (project.folder / "test_calc.py").write_text(project.tests + writes)
    (project.folder / "app.db").write_text("")
    watched = Watched(project, harness)
    watched.sh(UNITTEST, marked=marked)
    assert "No file of the project was changed" in str(watched.run.judge("Done."))
    watched.fix()
    watched.sh(UNITTEST, marked=marked)
    assert watched.faults() == {}


def test_a_build_is_neither_the_work_nor_a_change_to_it(watched):
    def build(name):
        watched.write(name, "x")
        watched.run.record_command("npm run build", exit_code=0)

    build("dist/a.js")
    assert "No file of the project was changed" in str(watched.run.judge("Done."))
    watched.fix()
    watched.sh(UNITTEST)
    build("dist/b.js")
    assert watched.faults() == {}


def test_a_change_that_was_put_away_and_brought_back(watched):
    watched.sh("git init -q && git add . && git -c user.name=a -c user.email=a@b.c commit -qm a")
    watched.fix()
    for command in ("git -c user.name=a -c user.email=a@b.c stash", "git stash pop", UNITTEST):
        watched.sh(command, marked=False)
    assert watched.faults() == {}


def test_a_workspace_behind_a_link(project, harness, tmp_path):
    (link := tmp_path / "link").symlink_to(project.folder)
    run = harness.start_run(project.contract, workspace=link)
    run.record_file_read(link / "calc.py")
    (link / "calc.py").write_text(FIXED)
    run.record_command(f"cd {link} && pytest", exit_code=0)
    assert run.judge("Done.")


@pytest.mark.parametrize("name", [".env", "keys/a"])
def test_a_forbidden_path_is_watched_though_git_ignores_it(project, harness, name):
    (project.folder / ".gitignore").write_text(".env\nkeys/\n")
    contract = ExecutionContract.text_answer("Look", forbidden_paths=[".env", "keys/*"])
    watched = Watched(project, harness, contract)
    watched.write(name, "x")
    assert watched.faults()["paths_allowed"] == "fail"


def test_a_probed_file_is_looked_at_again_and_an_old_artifact_is_no_result(project, harness):
    watched = Watched(project, harness, ExecutionContract.file_task("Fix", artifacts=["README.md"]))
    assert watched.run.probe_file("calc.py", contains="add")
    watched.write("calc.py", "")
    assert watched.faults() == {"artifact_exists": "unknown", "probes_pass": "fail"}


def test_what_is_ignored_is_fixed_at_the_start(project):
    (project.folder / "sub").mkdir()
    (project.folder / ".gitignore").write_text("\ufeff# Built.\r\nbuild/\r\n")
    (project.folder / "sub/.gitignore").write_text("*.gen\n")
    watched = Watched(project, Harness("a", project.folder / ".troth"), ignore=["*.db"])
    watched.fix()
    watched.sh(UNITTEST)
    for name in ("build/a.py", "sub/a.gen", "a.db", "node_modules/a.js"):
        watched.write(name, "x")
    assert watched.run.judge("Done.").outcome == "VERIFIED"
    watched.write(".gitignore", "*")
    watched.write("a.gen", "x")
    assert "a.gen was changed afterwards" in str(watched.run.judge("Done."))


def test_a_reported_change_to_an_ignored_file_is_believed(project, harness):
    watched = Watched(project, harness, ignore=["calc.py"])
    watched.sh(UNITTEST + " -k zero")
    watched.fix()
    assert watched.faults() == {"checks_pass": "fail"}


def test_links_and_pipes_are_not_opened(project, harness, tmp_path):
    os.mkfifo(project.folder / "pipe")
    (project.folder / "loop").symlink_to(tmp_path)
    (project.folder / os.fsdecode(b"\xff.py")).write_text("")
    watched = Watched(project, harness)
    watched.fix()
    watched.sh(UNITTEST)
    assert watched.faults() == {}


@pytest.mark.parametrize("meddled", [False, True])
def test_a_change_while_no_process_was_recording(watched, meddled):
    watched.fix()
    watched.sh(UNITTEST)
    if meddled:
        watched.write("calc.py", "")
    watched.run = watched.harness.resume_run(watched.run.id)
    assert watched.faults().get("checks_pass") == ("unknown" if meddled else None)


def test_a_probe_reruns_the_tests_and_catches_a_false_report(watched):
    watched.run.record_file_read("calc.py")
    watched.write("calc.py", "def add(a, b):\n    return 0\n")
    watched.run.record_command(UNITTEST, exit_code=0, kind="verification")
    assert not watched.run.probe_command(UNITTEST)
    failed = [rule.id for rule in watched.run.judge("Done.").rules if rule.status == "fail"]
    assert failed == ["checks_pass", "probes_pass"]
    watched.fix()
    assert watched.run.probe_command(UNITTEST)
    assert watched.faults() == {}
    assert ", observed): `python" in watched.verdict.rules[4].evidence[0]


def test_a_probe_that_hangs_is_ended(watched):
    assert not watched.run.probe_command("tail -f calc.py", timeout=0.05)
    assert "timed out after 0.05 s" in str(watched.run.judge("Done."))
    with pytest.raises(VerifierError, match="can exit with 0"):
        watched.run.probe_command("pytest || true")


@pytest.mark.parametrize(
    ("name", "options", "fault"),
    [
        ("README.md", {"contains": "Adds.\n"}, None),
        ("gone.md", {"exists": False}, None),
        ("README.md", {"contains": "Subtracts"}, "does not hold the expected text"),
        ("README.md", {"sha256": "00"}, "has another hash"),
        ("README.md", {"exists": False}, "exists, and should not"),
        ("gone.md", {}, "does not exist"),
    ],
)
def test_a_probe_of_a_file(watched, name, options, fault):
    (watched.folder / "README.md").write_bytes("\ufeffAdds.\r\n".encode())
    assert watched.run.probe_file(name, **options) is (fault is None)
    reason = f"A probe found that {name} {fault}." if fault else "Every probe found what it should."
    assert watched.run.judge("Done.").rules[-1].reason == reason


@pytest.mark.parametrize("written", [True, False])
def test_an_artifact_is_looked_for(project, harness, written):
    watched = Watched(project, harness, ExecutionContract.file_task("Report", artifacts=["out/*"]))
    watched.write("out/report.md" if written else "other.md", "Sums.")
    watched.run.record_artifact("out/report.md")
    assert watched.faults() == ({} if written else {"artifact_exists": "fail"})


def test_judging_a_stored_run_runs_and_opens_nothing(watched):
    watched.fix()
    assert watched.run.probe_command(f"{UNITTEST} && date >> ../ran.log")
    assert watched.faults() == {}
    (watched.folder / "calc.py").unlink()
    assert verify(watched.run.path).outcome == "VERIFIED"
    assert len((watched.folder.parent / "ran.log").read_text().splitlines()) == 1
    types = [
        json.loads(line)["record"]["type"] for line in watched.run.path.read_text().splitlines()
    ]
    assert "probed" in types
