"""`troth plan`, over HTTP to a scripted server on this machine."""

import json
import socket

import pytest
from click.testing import CliRunner

from troth.cli import main


@pytest.fixture
def server(scripted_ollama):
    return scripted_ollama


def reply(*searches):
    return json.dumps({"searches": [{"query": query, "reason": why} for why, query in searches]})


def plan(address, *words, model="ollama:tiny"):
    url = "http://{}:{}".format(*address)
    return CliRunner().invoke(main, ["plan", *words, "--base-url", url], env={"TROTH_MODEL": model})


def test_the_plan_goes_to_stdout_and_the_bill_to_stderr(server):
    server.answers = [reply(("Lý do\nđầu.", "phổ biến"), ("Hai.", "xu hướng"))]
    ran = plan(server.server_address, "Các framework AI phổ biến là gì?", "-n", "2")
    expected = "1. Lý do đầu.\n   Search: phổ biến\n2. Hai.\n   Search: xu hướng\n"
    assert (ran.exit_code, ran.stdout) == (0, expected)
    assert ran.stderr.startswith("1 model call, 30 tokens in and 9 out")
    assert server.asked[0]["model"] == "tiny"


def test_a_models_text_cannot_drive_the_terminal(server):
    server.answers = [reply(("\x1b[2Jwhy\x9b\x07", "phở\u202e"))] * 2
    text, data = (plan(server.server_address, "Q", "-n1", *more) for more in ([], ["--json"]))
    assert text.stdout == "1. [2Jwhy\n   Search: phở\\u202e\n"
    assert '"phở\\u202e"' in data.stdout
    [search] = json.loads(data.stdout)["searches"]
    assert list(search.items()) == [("reason", "[2Jwhy"), ("query", "phở\u202e")]


def test_no_valid_plan_is_status_1(server):
    server.answers = [reply(*[("Why.", "tides")] * 3)] * 3
    ran = plan(server.server_address, "Tides?", "--json")
    assert (ran.exit_code, ran.stdout, len(server.asked)) == (1, "", 3)
    assert "needs 3 different queries" in ran.stderr


def test_an_unreachable_server_is_status_1():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        ran = plan(deaf.getsockname(), "Tides?")
    assert (ran.exit_code, ran.stdout) == (1, "")
    assert "could not be reached" in ran.stderr
    assert "`--base-url`" in ran.stderr


@pytest.mark.parametrize(
    ("words", "model", "cause"),
    [
        (["Tides?"], None, "--model or TROTH_MODEL"),
        (["Tides?"], "tiny", "names no provider"),
        ([" "], "ollama:tiny", "blank"),
        (["a\udcff"], "ollama:tiny", "not valid Unicode"),
        (["Tides?", "-n", "0"], "ollama:tiny", "range"),
    ],
)
def test_bad_input_is_status_2_and_asks_no_model(server, words, model, cause):
    ran = plan(server.server_address, *words, model=model)
    assert (ran.exit_code, ran.stdout, server.asked) == (2, "", [])
    assert cause in ran.stderr
