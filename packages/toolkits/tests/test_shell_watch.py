"""What `Shell` sees of real commands in real folders. The models are scripted."""

import os
from hashlib import sha256

import pytest

from troth.core import Agent, Runner
from troth.core.evidence import FileDifference, FolderScanned
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel
from troth.toolkits import Files, Shell
from troth.toolkits._shell import scan, watch


def agent_of(folder, *turns, **options):
    calls = [ToolCall("run_command", {"command": t}) if type(t) is str else t for t in turns]
    tools = [Files(folder), Shell(folder, **{"ask": False} | options)]
    return Agent(ScriptedModel([*calls, "Done."]), tools=tools)


def scans_in(journal):
    return [r.evidence for r in journal.evidence if isinstance(r.evidence, FolderScanned)]


async def scans(folder, *turns, store="memory:", **options):
    async with Runner(store) as runner:
        result = await runner.run(agent_of(folder, *turns, **options), "Go")
        return scans_in(await runner.journal(result.run_id))


def kinds(found):
    return {path: difference.change for path, difference in found.changes.items()}


def digest(text):
    return sha256(text.encode()).hexdigest()


async def test_each_change_has_its_hashes_and_only_tests_their_text(tmp_path):
    for name in ("test_a.py", ".env", "gone.py", "same.py"):
        (tmp_path / name).write_text("1\n")
    command = "echo 2 | tee test_a.py .env; rm gone.py; echo 1 > same.py; mkdir d; echo 2 > d/new"
    first, second = await scans(tmp_path, command, "touch .env; chmod +x same.py")
    assert first.changes == {
        "test_a.py": FileDifference("modify", digest("1\n"), digest("2\n"), "1\n", "2\n"),
        ".env": FileDifference("modify", digest("1\n"), digest("2\n")),
        "gone.py": FileDifference("delete", digest("1\n")),
        "d/new": FileDifference("create", None, digest("2\n")),
    }
    assert second == FolderScanned(str(tmp_path.resolve()))


async def test_only_the_code_and_settings_of_tests_are_copied(tmp_path):
    copied = ["FooTest.java", "a.spec.ts", "conftest.py", "pytest.ini", "tests/helper.py"]
    private = [".env.test", "keys.e2e.yaml", "latest/keys.py", "tests/key.pem", "tests/secrets.py"]
    command = f"mkdir tests latest; echo '>>> 1' | tee {' '.join(copied + private)}"
    (found,) = await scans(tmp_path, command)
    assert [path for path, one in found.changes.items() if one.new_text] == copied


async def test_a_large_build_is_left_out_and_the_rest_is_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "MAX_CHANGES", 2)
    _, found = await scans(tmp_path, "mkdir target", "touch target/{a,b} z.py")
    assert (kinds(found), found.gave_up) == ({"z.py": "create"}, "")
    assert {"/target/", "node_modules/"} <= set(found.ignored)


async def test_source_does_not_pass_for_an_open_database(tmp_path):
    (tmp_path / "a.py").write_text("1")
    (found,) = await scans(tmp_path, "touch a.py-shm; echo 22 > a.py")
    assert kinds(found)["a.py"] == "modify"


async def test_it_can_be_turned_off(tmp_path):
    assert await scans(tmp_path, "touch a", watch=False) == []


async def test_what_is_ignored_is_fixed_by_the_first_command(tmp_path):
    (tmp_path / "s[1]").mkdir()
    (tmp_path / ".gitignore").write_text("\ufeff# Built.\r\nbuild/\r\n\r\n*.log\r\n")
    (tmp_path / "s[1]/.gitignore").write_text("*.gen\n!kept.log\n")
    make = "mkdir -p build node_modules env/{bin,lib}; touch {build,node_modules,env/lib}/a "
    make += "env/pyvenv.cfg {.,'s[1]'}/{a.gen,kept.log}"
    _, found = await scans(tmp_path, "echo '*' > .gitignore", make)
    assert list(found.changes) == ["a.gen", "s[1]/kept.log"]


async def test_ignore_rules_that_the_run_wrote_are_not_followed(tmp_path):
    hide = ToolCall("write_file", {"path": ".gitignore", "content": "a.py\n"})
    (found,) = await scans(tmp_path, hide, "touch a.py")
    assert kinds(found) == {"a.py": "create"}


async def test_databases_are_never_opened_and_the_runs_store_is_left_out(tmp_path, monkeypatch):
    opened, read = [], scan.read_bytes
    monkeypatch.setattr(scan, "read_bytes", lambda *args: opened.append(args[1]) or read(*args))
    (tmp_path / "app.db").write_text("1")
    command = "touch runs*; echo 22 | tee app.db a"
    (found,) = await scans(tmp_path, command, store=f"sqlite:///{tmp_path}/runs")
    assert (kinds(found), opened) == ({"a": "create", "app.db": "modify"}, ["a"])


async def test_a_file_is_read_again_only_when_it_changes(tmp_path, monkeypatch):
    opened, read = [], scan.read_bytes
    monkeypatch.setattr(scan, "read_bytes", lambda *args: opened.append(args[1]) or read(*args))
    monkeypatch.setattr(scan, "_TICK_NS", 0)
    for name in "ab":
        (tmp_path / name).write_text("1")
    await scans(tmp_path, "true", "echo 2 > b", "true")
    assert sorted(opened) == ["a", "b", "b"]


async def test_an_edit_within_one_tick_of_a_coarse_clock_is_seen(tmp_path, monkeypatch):
    (tmp_path / "a").write_text("1\n")
    second = (os.stat(tmp_path / "a").st_ctime_ns // 10**9 + 1) * 10**9
    stamp = scan._stamp
    monkeypatch.setattr(
        scan, "_stamp", lambda info: stamp(info)._replace(changed_ns=second, modified_ns=second)
    )
    (found,) = await scans(tmp_path, "echo 2 > a")
    assert kinds(found) == {"a": "modify"}


async def test_a_file_that_was_never_read_is_judged_by_its_stat(tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "MAX_READS", 0)
    for name in "ab":
        (tmp_path / name).write_text("1\n")
    (found,) = await scans(tmp_path, "touch -r a b; sleep 0.02; echo 2 > a; touch -r b a; rm b")
    assert found.changes == {"a": FileDifference("modify"), "b": FileDifference("delete")}


async def test_links_are_not_followed_and_any_name_can_be_stored(tmp_path):
    (tmp_path / "in").mkdir()
    command = r"mkfifo pipe; ln -s .. up; touch ../outside $'\xff.py'"
    (found,) = await scans(tmp_path / "in", command)
    assert kinds(found) == {"up": "create", "\\udcff.py": "create"}


@pytest.mark.parametrize(
    ("module", "limit", "value", "reason", "listed"),
    [
        (scan, "MAX_ENTRIES", 2, "the folder has over 2 entries", []),
        (scan, "MAX_SECONDS", -1, "it took over -1 seconds", []),
        (watch, "MAX_CHANGES", 1, "over 1 files changed", ["z"]),
    ],
)
async def test_it_says_when_it_gave_up(tmp_path, monkeypatch, module, limit, value, reason, listed):
    monkeypatch.setattr(module, limit, value)
    (tmp_path / "z").write_text("1")
    (found,) = await scans(tmp_path, "echo 2 | tee a b z")
    assert (found.gave_up, list(found.changes)) == (reason, listed)
    assert (tmp_path / "z").read_text() == "2\n"


async def test_a_change_during_the_question_is_not_the_commands(tmp_path):
    agent = agent_of(tmp_path, "touch a", "touch b", ask=True)
    async with Runner() as runner:
        result = await runner.run(agent, "Go", run_id="r")
        while result.pending:
            (tmp_path / "by_a_person").write_text(result.pending[0].id)
            result = await runner.resume(agent, "r", answers={result.pending[0].id: "yes"})
        found = scans_in(await runner.journal("r"))
    assert [kinds(one) for one in found] == [{"a": "create"}, {"b": "create"}]
