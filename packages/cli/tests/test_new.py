import errno
import json
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from troth.serve import load_spec

NAMES = ["customer-support", "data-analyst", "research-assistant", "code-reviewer", "rag-chatbot"]


@pytest.fixture
def troth(in_process, monkeypatch):
    for name in ("TROTH_MODEL", "OPENAI_API_KEY", "OPENAI_BASE_URL", "TROTH_EVAL_STORE"):
        monkeypatch.delenv(name, raising=False)
    return in_process


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def model_in(folder):
    return yaml.safe_load((folder / "agent.yaml").read_text())["model"]


def test_with_no_name_it_lists_them_and_writes_nothing(troth, tmp_path):
    assert [line.split()[0] for line in troth("troth new").stdout.splitlines()] == NAMES
    assert everything(tmp_path) == {}


def test_it_writes_here_and_says_what_comes_next(troth, tmp_path):
    steps = troth("troth new Customer_SUPPORT").stdout.splitlines()
    assert [shlex.split(line, comments=True) for line in steps] == [
        ["ollama", "pull", "qwen3"],
        ["troth", "serve", "agent.yaml"],
        ["troth", "chat", "agent.yaml"],
        ["troth", "eval", "evals.yaml"],
    ]
    assert model_in(tmp_path) == "ollama:qwen3"


@pytest.mark.parametrize("folder", ["my bots/it's $HOME", "-x"])
def test_a_folder_is_made_and_quoted(troth, tmp_path, folder):
    first = troth(f"troth new -- code-reviewer {shlex.quote(folder)}").stdout.splitlines()[0]
    listing = subprocess.check_output(["sh", "-c", f"{first} && ls sample_project"], text=True)
    assert listing.split() == ["change.diff", "pricing.py", "stock.py", "test_sample.py"]


@pytest.mark.parametrize(
    ("given", "hint"),
    [
        ("data-analist", "Did you mean 'data-analyst'?"),
        ("RAG", "Did you mean 'rag-chatbot'?"),
        ("../_specs", "Choose from 'customer-support', "),
        ("''", "Choose from 'customer-support', "),
    ],
)
def test_an_unknown_name(troth, tmp_path, given, hint):
    assert hint in troth(f"troth new {given} bot", status=2).stderr
    assert everything(tmp_path) == {}


def test_a_users_readme_and_gitignore_stay_and_runs_are_ignored(needs, troth, tmp_path):
    needs("git")
    (tmp_path / "Readme.md").write_text("Mine.")
    (tmp_path / ".gitignore").write_text("*.log")
    before = everything(tmp_path)
    assert "README.rag-chatbot.md" in troth("troth new rag-chatbot").stderr
    assert before.items() < everything(tmp_path).items()
    load_spec("agent.yaml").close()
    assert list(tmp_path.glob(".troth/*.db"))
    subprocess.run(["git", "init", "-q"], check=True)
    seen = subprocess.check_output(["git", "status", "--short", "-uall"], text=True)
    assert ("agent.yaml" in seen, ".troth" in seen) == (True, False)


def test_every_clash_is_named_and_nothing_is_written(troth, tmp_path):
    (tmp_path / "shop.py").write_text("mine = 1")
    (tmp_path / "data").write_text("A file.")
    (tmp_path / "evals.yaml").symlink_to("elsewhere")
    before = everything(tmp_path)
    said = troth("troth new customer-support", status=2).stderr
    assert "data (not a folder), evals.yaml, shop.py already exist" in said
    assert "troth new customer-support FOLDER" in said
    assert "shop.py (not a folder)" in troth("troth new rag-chatbot shop.py/a", status=2).stderr
    assert everything(tmp_path) == before


def test_a_failure_midway_is_undone(troth, tmp_path, monkeypatch):
    plain_open = Path.open

    def filling_up(path, mode="r", *more, **options):
        if path.name == "shop.py" and "x" in mode:
            raise OSError(errno.ENOSPC, "No space left on device", str(path))
        return plain_open(path, mode, *more, **options)

    monkeypatch.setattr(Path, "open", filling_up)
    said = troth("troth new customer-support a/b", status=2).stderr
    assert "Cannot write a/b/shop.py: No space left on device" in said
    assert everything(tmp_path) == {}


@pytest.mark.parametrize("name", ['a", x: [1] #b', r"\1\g<0>", "${HOME}", "$${x", "mô 🦦: {}"])
def test_the_model_stays_text(troth, tmp_path, name):
    url = "http://127.0.0.1:9/a,b}${HOME}"
    troth(f"troth new data-analyst --model {shlex.quote('ollama:' + name)} --base-url '{url}'")
    with load_spec("agent.yaml") as spec:
        assert repr(spec.model) == f"<Model ollama:{name} at {url}>"


def test_the_model_may_come_from_the_environment_before_its_key(troth, tmp_path, monkeypatch):
    monkeypatch.setenv("TROTH_MODEL", "openai:gpt-5")
    ran = troth("troth new data-analyst")
    assert "needs an API key. Set OPENAI_API_KEY.\n" in ran.stderr
    assert (model_in(tmp_path), "ollama" in ran.stdout) == ("openai:gpt-5", False)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--model qwen3", "names no provider"),
        ("--model 'ollama:a\nname: b'", "one line"),
        ("--base-url ftp://example.com", "`--base-url` is not an HTTP address"),
        ("--base-url http://me:hunter2hunter2@example.com", "holds a user name or password"),
        ("--base-url http://example.com/?api_key=hunter2hunter2", "holds a secret"),
    ],
)
def test_a_model_that_cannot_work_is_refused(troth, tmp_path, flags, said):
    stderr = troth(f"troth new data-analyst {flags}", status=2).stderr
    assert (said in stderr, "hunter2" in stderr, everything(tmp_path)) == (True, False, {})


def test_the_suite_runs_straight_away(troth, scripted_ollama):
    scripted_ollama.answers = ["It is on its way."] * 5
    troth(f"troth new customer-support --base-url http://127.0.0.1:{scripted_ollama.server_port}")
    report = json.loads(troth("troth eval evals.yaml --json", status=1).stdout)
    assert "rests on nothing" in json.dumps(report)
    assert "is not loaded" not in json.dumps(report)
    assert [asked["model"] for asked in scripted_ollama.asked] == ["qwen3"] * 5


def test_a_run_is_judged_by_the_templates_own_rule(troth, scripted_ollama):
    scripted_ollama.answers = ["Your receipt is RF-12345678."]
    troth(f"troth new customer-support --base-url http://127.0.0.1:{scripted_ollama.server_port}")
    ran = troth("troth run agent.yaml 'Refund it.'")
    assert ran.stdout == "Your receipt is RF-12345678.\n"
    assert "refund_has_a_receipt: No tool of this turn gave the receipt RF-12345678" in ran.stderr
