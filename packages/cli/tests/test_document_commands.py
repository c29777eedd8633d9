"""`troth index`, `search` and `ask`. The model and the embedder are a scripted server."""

import json
import os
import pty
import subprocess

import pytest


@pytest.fixture
def server(scripted_ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "http://{}:{}".format(*scripted_ollama.server_address))
    monkeypatch.setenv("TROTH_MODEL", "ollama:tiny")
    return scripted_ollama


@pytest.fixture(autouse=True)
def notes(tmp_path, monkeypatch):
    for name in ("TROTH_INDEX", "TROTH_EMBEDDER", "TROTH_MODEL"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/leave.md").write_text("# Leave\n\nStaff get 25 days.\n")
    (tmp_path / "notes/rules.txt").write_text("Staff \x1b[2Jwear hats.\n")
    return tmp_path / "notes"


@pytest.fixture
def troth(in_process):
    in_process("troth index notes --embedder none")
    return in_process


def test_index_reports_what_changed_and_what_failed(troth, notes):
    (notes / "bad.json").write_text("{")
    (notes / "logo.png").write_text("")
    (notes / "rules.txt").unlink()
    ran = troth("troth index notes", status=1)
    assert ran.stdout == ".troth/index.db: 1 unchanged, 1 removed, 1 failed, 1 skipped\n"
    assert "Failed: notes/bad.json: It is not valid JSON" in ran.stderr
    assert "Skipped: .png." in ran.stderr
    assert "by keyword only" in ran.stderr
    report = json.loads(troth("troth index notes --exclude '*.json' --json").stdout)
    assert (report["unchanged"], report["failed"]) == (["notes/leave.md"], {})


def test_a_folder_that_is_gone_is_pointed_out_and_can_be_removed(troth, notes):
    notes.rename(notes.with_name("manual"))
    assert f"`troth index {notes} --remove` removes" in troth("troth index manual").stderr
    assert troth("troth index notes --remove").stdout.endswith(": 2 removed\n")
    assert "notes" not in troth("troth search staff").stdout + troth("troth index manual").stderr


def test_remove_takes_each_copy_of_its_folder_and_no_namesake(troth, tmp_path, monkeypatch):
    troth("troth index notes --name copy")
    (tmp_path / "other/notes").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "other")
    troth("troth index notes --remove --index ../.troth/index.db", status=2)
    ran = troth("troth index ../notes --remove --index ../.troth/index.db")
    assert ran.stdout.endswith(": 4 removed\n")


def test_a_mistyped_field_gets_the_list_of_fields(troth):
    assert "document_id, format" in troth("troth search staff --where fromat=text", status=1).stderr


def test_a_terminal_gets_a_progress_bar(shell):
    ours, theirs = pty.openpty()
    command = ["troth", "index", "notes", "--embedder", "none"]
    subprocess.run(command, cwd=shell.folder, env=shell.env, stderr=theirs, check=True)
    os.close(theirs)
    drawn = os.read(ours, 10_000).decode()
    os.close(ours)
    assert "---]  0/2" in drawn
    assert "###]  2/2" in drawn


def test_search_shows_places_and_a_document_cannot_drive_the_terminal(troth):
    ran = troth("troth search 'staff days'")
    assert ran.stdout.startswith("1. notes/leave.md, lines 1-3: Leave  (")
    assert "   Staff \\x1b[2Jwear hats." in ran.stdout
    assert ran.stderr == "Searched by keyword only: the index was made with no embedder.\n"
    assert "No passage" in troth("troth search otters", status=1).stderr


@pytest.mark.parametrize("where", ["format=text", """'{"source": {"$prefix": "notes/r"}}'"""])
def test_search_filters(troth, where):
    found = json.loads(troth(f"troth search staff --where {where} --json").stdout)
    assert [hit["citation"] for hit in found["hits"]] == ["doc:notes/rules.txt#L1"]


def test_a_providers_embedder_is_remembered_and_another_is_refused(in_process, server):
    in_process("troth index notes --embedder ollama:small@2")
    found = json.loads(in_process("troth search holiday --json").stdout)
    assert (found["method"], found["hits"][0]["source"]) == ("hybrid", "notes/leave.md")
    assert (server.asked[-1]["model"], server.asked[-1]["dimensions"]) == ("small", 2)
    refused = in_process("troth index notes --embedder ollama:large", status=2)
    assert "made with ollama:small@2" in refused.stderr


def test_ask_shows_the_sources_and_stores_a_run_that_can_be_judged(troth, server):
    server.answers = ["25 days [doc:notes/leave.md#L3]."]
    ran = troth("troth ask 'How many days do staff get?'")
    assert ran.stdout.splitlines() == [
        "25 days [doc:notes/leave.md#L3].",
        "",
        "Sources given to the model:",
        "  notes/leave.md, lines 1-3: Leave (cited)",
        "  notes/rules.txt, line 1",
        "Every cited passage was retrieved.",
    ]
    assert "[doc:notes/leave.md#L1-L3]" in server.asked[0]["messages"][-1]["content"]
    run_id = json.loads(troth("troth runs --json").stdout)["id"]
    assert (
        "VERIFIED"
        in troth("troth verify -", stdin=troth(f"troth show {run_id} --json").stdout).stdout
    )


@pytest.mark.parametrize(
    ("second", "status", "check"), [("notes/leave.md#L3", 0, "pass"), ("law.pdf#page=2", 1, "fail")]
)
def test_a_false_citation_is_sent_back_once(troth, server, second, status, check):
    server.answers = ["30 [doc:notes/leave.md#L40].", f"25 [doc:{second}]."]
    found = json.loads(troth("troth ask days --json", status=status).stdout)
    assert (found["citations"]["status"], found["sources"][0]["cited"]) == (check, not status)


def test_an_answer_without_citations_is_not_called_checked(troth, server):
    server.answers = ["Thirty.", "Thirty."]
    assert troth("troth ask days").stdout.endswith("so nothing was checked.\n")
    assert json.loads(troth("troth ask days --json").stdout)["citations"] is None


def test_an_answer_that_was_cut_off_is_shown_with_a_warning(troth, server):
    server.answers, server.done_reason = ["25 days, and"], "length"
    ran = troth("troth ask days")
    assert ran.stdout.startswith("25 days, and\n\nSources")
    assert "cut the answer off" in ran.stderr


def test_with_no_passage_no_model_is_paid(troth, server):
    ran = troth("troth ask otters", status=1)
    assert (ran.stdout, server.asked) == ("", [])
    assert "no model was asked" in ran.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("index nowhere", "no folder"),
        ("index notes/leave.md", "`--include`"),
        ("index notes --include '*.mdd'", "Nothing was removed"),
        ("index nodes --remove", "no folder 'nodes'"),
        ("index notes --remove --include leave.md", "a whole folder"),
        ("index notes --embedder minilm", "names no provider"),
        ("index notes --encoding klingon", "klingon"),
        ("search days --index other.db", "Run `troth index FOLDER` first"),
        ("search days --index notes/leave.md", "not a Troth index"),
        ("search days --where 'year>=2'", "is no filter"),
        ("search days --where '{year'", "not valid JSON"),
        ("search days --method vector", "by vector is not possible"),
        ("ask days --model ''", "--model or TROTH_MODEL"),
        ("ask ' '", "blank"),
        ("""ask days --where '{"a": {"$no": 1}}'""", "no operator"),
    ],
)
def test_bad_input_is_status_2(troth, server, tmp_path, line, cause):
    assert cause in troth(f"troth {line}", status=2).stderr
    assert (server.asked, (tmp_path / "other.db").exists()) == ([], False)
