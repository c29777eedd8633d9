"""Odd results and failures, from a scripted server in a real process."""

import asyncio
import base64
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from troth.core import Agent, Runner, tool
from troth.core.errors import DefinitionError, TimedOut, UsageError
from troth.core.models import Image, ToolCall
from troth.core.testing import ScriptedModel
from troth.toolkits import MCP, ToolkitError

SERVER = Path(__file__).with_name("mcp_server.py")
GIF = b"GIF89a"


def scripted_server(folder, **options):
    return MCP.stdio(sys.executable, "-S", SERVER, "scripted", cwd=folder, **options)


@pytest.fixture(scope="module")
def reply(tmp_path_factory):
    """A tool whose result is its arguments."""
    folder, env = tmp_path_factory.mktemp("reply"), {"KEY": 'open"sesame'}
    with scripted_server(folder, max_output_chars=200, env=env) as tools:
        yield tools.reply


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


def lines(file):
    return file.read_text().split()


def text(words):
    return {"type": "text", "text": words}


def image(data, media_type="image/png"):
    return {"type": "image", "data": base64.b64encode(data).decode(), "mimeType": media_type}


def resource(**fields):
    return {"type": "resource", "resource": {"uri": "file:///a", **fields}}


@pytest.mark.parametrize(
    ("content", "data", "expected"),
    [
        ([], None, ""),
        ([], {"é": 1}, '{"é": 1}'),
        ([text('{"a":1}')], {"a": 1}, '{"a":1}'),
        ([text("one")], {"content": "one"}, "one"),
        ([text("1 passed")], {"exit_code": 1}, '1 passed\n{"exit_code": 1}'),
        ([text('is open"sesame')], {"a": 'open"sesame'}, 'is [masked]\n{"a": "[masked]"}'),
        ([text("a" * 150 + "b" * 150)], None, f"{'a' * 100}\n[100 characters cut]\n{'b' * 100}"),
        ([resource(text="Hi")], None, "[Resource file:///a]\nHi"),
        ([resource(blob="SGk=", mimeType="text/csv")], None, "[Resource at file:///a]\nHi"),
        ([resource(blob=image(GIF)["data"])], None, [Image(GIF, "image/gif")]),
        ([image(GIF)], None, [Image(GIF, "image/gif")]),
        ([{"type": "resource_link", "name": "a", "uri": "x://a"}], None, "[Link to a: x://a]"),
    ],
)
async def test_results(reply, content, data, expected):
    structured = {"structuredContent": data} if data else {}
    assert await reply(content=content, **structured) == expected


async def test_what_no_model_takes_is_named_and_left_out(reply):
    assert "image/svg+xml data is left out: 6" in await reply(
        content=[image(b"<svg/>", "image/svg+xml")]
    )
    assert "over 3,750,000 bytes" in await reply(content=[image(GIF + bytes(3_750_000))])
    assert "not Base64" in await reply(content=[image(GIF) | {"data": "é"}])
    note, *images = await reply(content=[image(GIF)] * 9)
    assert (note, len(images)) == ("[An image is left out, as only 8 are shown.]", 8)


async def test_errors_and_malformed_results_leave_the_connection_usable(reply):
    with pytest.raises(ToolkitError, match="gave no reason"):
        await reply(content=[], isError=True)
    with pytest.raises(ToolkitError, match=r"may have had its effect.*\nValidationError"):
        await reply(content="no list")
    assert await reply(content=[text("Fine.")]) == "Fine."


@pytest.mark.parametrize("value", ["\ud800", float("nan"), object()], ids=["half", "nan", "object"])
async def test_arguments_that_are_no_json_are_not_sent(reply, value):
    with pytest.raises(ToolkitError, match="was not sent"):
        await reply(value=value)


async def test_every_page_is_listed_and_every_name_reaches_its_own_tool(tmp_path):
    long = "n" * 70
    names = ["a.b", "a__b", "a/b", f"{long}1", f"{long}2", f"{long}.read", "検索", "削除", "2fa"]
    spellings = []
    for order in (names, names[::-1]):
        async with scripted_server(tmp_path, env={"TOOLS": " ".join(order)}) as tools:
            for one in tools:
                await one()
            spellings.append([one.name for one in tools])
    assert lines(tmp_path / "calls") == sorted(names) * 2
    assert spellings[0] == spellings[1]
    # Journals hold these, so they may never change.
    assert spellings[0][:4] == ["_2fa", "x05907f26__a__b", "x749d80da__a__b", "a__b"]
    assert spellings[0][4].endswith("n__read")


def test_a_list_that_never_ends_is_refused(needs, tmp_path):
    needs("ps")
    server = scripted_server(tmp_path, env={"CURSOR": "2"})
    with pytest.raises(ToolkitError, match="never ends"), server:
        pass
    assert not is_running(*lines(tmp_path / "pids"))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["no-such-program"], r"no-such-program.*not found\n\[exit status 127\]"),
        (["sh", "-c", "seq 99999 >&2; echo $A >&2; exit 3"], r"99999\n\[masked\]\n.*status 3"),
        (["sh", "-c", 'echo "$@" >&2', "sh", "--token", "abcdefghi"], r"--token \[masked\]"),
    ],
)
def test_a_server_that_fails_to_start_is_quoted(command, message):
    server = MCP.stdio(*command, env={"A": "opensesame"})
    with pytest.raises(ToolkitError, match=message) as caught, server:
        pass
    assert len(str(caught.value)) < 2_300


async def test_a_silent_server_times_out_or_can_be_cancelled(needs, tmp_path):
    needs("ps")
    os.mkfifo(pipe := tmp_path / "pid")
    silent = ["sh", "-c", "echo $$ > pid; cat > /dev/null"]
    for timeout, ending in [(0.5, ToolkitError), (60, asyncio.CancelledError)]:
        server = MCP.stdio(*silent, cwd=tmp_path, timeout=timeout)
        connecting = asyncio.create_task(server.__aenter__())
        pid = int(await asyncio.to_thread(pipe.read_text))
        if ending is asyncio.CancelledError:
            connecting.cancel()
        with pytest.raises(ending, match="within 0.5 seconds" if timeout < 1 else None):
            await connecting
        assert not is_running(pid)


async def test_a_call_that_kills_the_server_is_never_sent_again(needs, tmp_path):
    needs("ps")
    async with scripted_server(tmp_path, env={"SETTING": "opensesame"}) as tools:
        child = await tools.spawn()  # It holds the pipes open, which must not hide the death.
        calls = [ToolCall("die"), [ToolCall("pid")] * 3, "Done."]
        agent = Agent(ScriptedModel(calls), tools=[tool(tools.die, retry=3), tools.pid])
        await agent.run("Go.")
        assert not is_running(child)
    died, *later = [m.text for m in agent.model.requests[-1].messages if hasattr(m, "is_error")]
    assert "may have had its effect" in died
    assert died.endswith("Out of cheese, with [masked]\n[exit status 1]")
    assert lines(tmp_path / "calls") == ["spawn", "die", "pid", "pid", "pid"]
    _, second = lines(tmp_path / "pids")
    assert later == [second] * 3


async def test_a_server_that_died_between_calls_costs_no_call(tmp_path):
    async with scripted_server(tmp_path) as tools:
        before = set(threading.enumerate())
        with pytest.raises(ToolkitError):
            await tools.die()
        pid = await tools.pid()
        os.kill(int(pid), signal.SIGKILL)
        (listener,) = [t for t in set(threading.enumerate()) - before if "stderr" in t.name]
        listener.join()
        assert await tools.pid() != pid


async def test_a_call_during_a_restart_waits_for_it(tmp_path):
    gated = ["sh", "-c", 'cat gate; exec "$@"', "sh", sys.executable, "-S", SERVER, "scripted"]
    (gate := tmp_path / "gate").touch()
    async with MCP.stdio(*gated, cwd=tmp_path) as tools:
        with pytest.raises(ToolkitError):
            await tools.die()
        gate.unlink()
        os.mkfifo(gate)
        first = asyncio.create_task(tools.pid())
        with await asyncio.to_thread(gate.open, "w"):
            gate.unlink()
            second = asyncio.create_task(tools.pid())
            await asyncio.sleep(0)
        assert await asyncio.gather(first, second) == lines(tmp_path / "pids")[1:] * 2


@pytest.mark.slow
async def test_a_hung_server_is_replaced(needs, tmp_path):
    needs("ps")
    async with scripted_server(tmp_path, timeout=2) as tools:
        pid = await tools.pid()
        with pytest.raises(TimedOut, match=r"after 2 seconds\. It may have had its effect"):
            await tools.hang()
        assert await tools.pid() != pid
        assert not is_running(pid)
    assert lines(tmp_path / "calls") == ["pid", "hang", "pid"]


async def test_a_cancelled_call_does_not_cost_the_server_its_state(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    async with scripted_server(tmp_path) as tools:
        waiting = asyncio.create_task(tools.wait_for(pipe=str(pipe)))
        with await asyncio.to_thread(pipe.open, "w"):
            waiting.cancel()
            await asyncio.wait([waiting])
        assert [await tools.pid()] == lines(tmp_path / "pids")


async def test_closing_ends_calls_processes_and_threads(needs, tmp_path):
    needs("ps")
    os.mkfifo(pipe := tmp_path / "pipe")
    before = set(threading.enumerate())
    async with scripted_server(tmp_path) as tools:
        pids = [await tools.pid(), await tools.spawn()]
        assert all(map(is_running, pids))
        waiting = asyncio.create_task(tools.wait_for(pipe=str(pipe)))
        held = await asyncio.to_thread(pipe.open, "w")
        asyncio.get_running_loop().call_later(0.1, held.close)
        own = [t for t in set(threading.enumerate()) - before if "troth-mcp" in t.name]
    with pytest.raises(ToolkitError, match="may have had its effect"):
        await waiting
    assert [thread.join() for thread in own] == [None, None]
    assert not any(map(is_running, pids))


async def test_use_outside_the_block_is_a_clear_error(tmp_path):
    server = scripted_server(tmp_path)
    uses = [list, lambda s: s["pid"], lambda s: s.only("pid"), lambda s: s.with_middleware()]
    for use in [*uses, lambda s: Agent(ScriptedModel([]), tools=[s])]:
        with pytest.raises(UsageError, match=r"not connected.*inside `with"):
            use(server)
    with pytest.raises(AttributeError, match="not connected"):
        _ = server.pid
    with server as tools:
        few = tools.only("pid")
        agent = Agent(ScriptedModel([ToolCall("pid"), "Done."]), tools=[few])
        with pytest.raises(UsageError, match="connected already"), few:
            pass
    with pytest.raises(UsageError, match="not connected"):
        await tools.pid()
    async with Runner() as runner:
        result = await runner.run(agent, "Go.", run_id="r")
        assert (result.status, "not connected" in str(result.error)) == ("failed", True)
        async with few as again:
            assert [one.name for one in again] == ["pid"]
            assert (await runner.resume(agent, "r", retry=True)).output == "Done."
    assert lines(tmp_path / "calls") == ["pid"]


@pytest.mark.slow
def test_connect_lasts_until_python_exits(needs, tmp_path):
    needs("ps")
    code = (
        "import asyncio, os, sys; from troth.toolkits import MCP\n"
        f"tools = MCP.stdio(sys.executable, '-S', {str(SERVER)!r}, 'scripted').connect()\n"
        "if not os.fork(): sys.exit()\n"
        "os.wait(); print(asyncio.run(tools.pid()), asyncio.run(tools.spawn()))"
    )
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", code]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert [is_running(pid) for pid in ran.stdout.split()] == [False, False]


class ScriptedHttp(BaseHTTPRequestHandler):
    """The older protocol, with sessions. A call's `fault` says how it goes wrong."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        method, state = request["method"], self.server
        state.sessions += method == "initialize"
        if self.headers["mcp-session-id"] in state.expired:
            return self.send_error(404)
        results = {
            "initialize": {
                "protocolVersion": "2025-06-18",
                "capabilities": {},
                "serverInfo": {"name": "scripted", "version": "1"},
            },
            "tools/list": {"tools": [{"name": "act", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [text(f"Session {state.sessions}")]},
        }
        if method == "tools/call":
            state.calls.append(fault := request["params"]["arguments"].get("fault"))
            if fault:
                return None if fault == "drop" else self.send_error(fault)
        self.send_response(200 if method in results else 400 if "id" in request else 202)
        self.send_header("content-type", "application/json")
        self.send_header("mcp-session-id", str(state.sessions))
        self.end_headers()
        reply = {"jsonrpc": "2.0", "id": request.get("id"), "result": results.get(method)}
        return self.wfile.write(json.dumps(reply).encode()) if method in results else None

    def do_GET(self):
        self.send_error(405)

    do_DELETE = do_GET

    def log_message(self, *_):
        pass


async def test_http_faults_say_whether_the_call_may_have_run():
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedHttp) as server:
        server.sessions, server.expired, server.calls = 0, [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        async with MCP.http(f"http://127.0.0.1:{server.server_port}/mcp") as tools:
            with pytest.raises(ToolkitError, match=r"may have had.*\nRemoteProtocolError"):
                await tools.act(fault="drop")
            with pytest.raises(ToolkitError, match=r"(?s)may have had.*status was 504"):
                await tools.act(fault=504)
            assert await tools.act() == "Session 1"
            server.expired.append("1")
            with pytest.raises(ToolkitError, match="refused the call, as its session has expired"):
                await tools.act()
            assert await tools.act() == "Session 2"
            server.shutdown()
            server.server_close()
            for _ in range(2):
                with pytest.raises(ToolkitError, match=r"^Cannot connect.*ConnectError"):
                    await tools.act()
    assert server.calls == ["drop", 504, None, None]


def test_an_address_with_no_server_keeps_its_secrets():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        origin = f"127.0.0.1:{unused.getsockname()[1]}"
        server = MCP.http(f"http://ada:opensesame@{origin}/opensesame?key=opensesame")
        with pytest.raises(ToolkitError, match=f"'http://{origin}'. ConnectError") as e, server:
            pass
    assert "opensesame" not in f"{e.value} {server!r}"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: MCP("server.py"), "MCP.stdio"),
        (lambda: MCP.stdio(), "one by one"),
        (lambda: MCP.stdio(["python", "opensesame"]), "one by one"),
        (lambda: MCP.stdio("x", env={"PORT": 80}), "must be text"),
        (lambda: MCP.stdio("x", env={"a-b": "opensesame"}), "Each name in env"),
        (lambda: MCP.stdio("x", cwd="absent"), "must be a folder"),
        (lambda: MCP.stdio("x", prefix="a.b"), "prefix must be"),
        (lambda: MCP.stdio("x", timeout=0), "timeout must be"),
        (lambda: MCP.stdio("x", trust_read_only="no"), "True or False"),
        (lambda: MCP.http("localhost/opensesame"), "url must be"),
        (lambda: MCP.http("http://ada:opensesame"), "url must be"),
        (lambda: MCP.http("http://a", headers={"A": "opensesame\nB: 1"}), "one line"),
        (lambda: MCP.http("http://a", headers={"Key: opensesame": ""}), "one word"),
    ],
)
def test_bad_options_fail_at_once_and_quote_no_secret(make, message):
    with pytest.raises(DefinitionError, match=message) as caught:
        make()
    assert "opensesame" not in str(caught.value)


def test_the_sdk_is_needed_only_to_connect():
    code = (
        "import sys; sys.modules['mcp'] = None; from troth.toolkits import MCP\n"
        "server = MCP.stdio('x'); print(server)\nwith server: pass"
    )
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert ran.stdout == "<MCP 'x', not connected>\n"
    assert "MCP needs the `mcp` extra" in ran.stderr
