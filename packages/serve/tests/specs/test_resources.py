"""Toolkits, MCP servers, documents and model clients are real. Models are scripted."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from troth.contract_verifier import verify
from troth.core import Runner
from troth.core.errors import UsageError
from troth.core.sync import block_on

ECHO = "lambda r: r.messages[-1].text if len(r.messages) > 1 else Call({!r}, {!r})"
SERVER = '''
import os, pathlib, sys
from mcp.server import MCPServer

server = MCPServer("shop")
pathlib.Path("pid").write_text(str(os.getpid()))


@server.tool()
def greet() -> str:
    """Say who this is."""
    return f"{os.environ.get('SHOP')} {sys.argv[1]}"


if sys.argv[1] == "http":
    import uvicorn

    uvicorn.run(server.streamable_http_app(), fd=int(sys.argv[2]), log_level="error")
else:
    server.run()
'''
STDIO = f"""
mcp:
  shop:
    command: {json.dumps(sys.executable)}
    args: [server.py, 1.10]
    env: {{SHOP: otters}}
"""


def has_ended(project):
    try:
        os.kill(int((project.folder / "pid").read_text()), 0)
    except ProcessLookupError:
        return True
    return False


def test_toolkits_work_from_the_specs_folder(project, runner):
    project.write("data/sales.csv", "city,euros\nOslo,3\nRome,4\n")
    project.script(model=ECHO.format("sql_query", {"sql": "select sum(euros) * 111 from sales"}))
    spec = project.load("""
        toolkits:
          sql: data/sales.csv
          files: {root: data, only: read_file}
          shell: {cwd: ., timeout: 5}
          web: {allowed_domains: example.com, search: {searxng: "https://example.com"}}
    """)
    names = {tool.name for tool in spec.runnable.tools}
    assert names >= {"read_file", "run_command", "fetch_url", "search_web"}
    assert "write_file" not in names
    assert "777" in runner.run_sync(spec, "Add it up.").output


@pytest.mark.slow
async def test_an_mcp_server_loaded_on_one_loop_serves_another_until_it_is_closed(project):
    project.write("server.py", SERVER)
    project.script(model=ECHO.format("shop__greet", {}))
    async with project.load(STDIO) as spec:
        with Runner() as runner:
            assert runner.run_sync(spec, "Hi").output == "otters 1.10"
            assert not has_ended(project)
    assert has_ended(project)
    async with Runner() as runner:
        assert isinstance((await runner.run(spec, "Hi")).error, UsageError)


@pytest.mark.slow
def test_a_failed_load_ends_the_servers_that_it_started(project):
    project.write("server.py", SERVER)
    assert "Did you mean 'shop__greet'?" in project.faults(STDIO + "approvals: {ask: greet}")
    assert has_ended(project)


@pytest.mark.slow
def test_an_mcp_server_over_http(project, runner):
    project.write("server.py", SERVER)
    project.script(model=ECHO.format("greet", {}))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        url, fd = f"http://127.0.0.1:{listening.getsockname()[1]}/mcp", listening.fileno()
        command = [sys.executable, "server.py", "http", str(fd)]
        with subprocess.Popen(command, cwd=project.folder, pass_fds=[fd]) as child:
            try:
                with project.load(f"mcp: {{shop: {{url: '{url}', prefix: false}}}}") as spec:
                    assert runner.run_sync(spec, "Hi").output == "None http"
            finally:
                child.kill()


@pytest.mark.parametrize("place", ["plain", "in a loop", "in the shared loop"])
def test_documents_are_searched_and_cited_wherever_the_spec_was_loaded(project, place):
    project.write("docs/tea.md", "Brew green tea at 80 degrees.")
    project.script(model=ECHO.format("search_documents", {"query": "tea"}))
    text = "documents: {folders: docs, search: keyword}\ncontract: research"

    async def load():
        return project.load(text)

    async def run():
        async with Runner() as runner:
            result = await runner.run(spec, "How hot?")
            return result.output, verify(await runner.journal(result.run_id)).outcome

    ways = {"in a loop": lambda: asyncio.run(load()), "in the shared loop": lambda: block_on(load)}
    spec = ways[place]() if place in ways else project.load(text)
    output, outcome = asyncio.run(run())
    assert ("[doc:docs/tea.md#L1]" in output, outcome) == (True, "VERIFIED")
    assert list(project.folder.glob(".troth/documents-*.db"))


def test_the_index_follows_the_files_and_the_list_of_folders(project, runner):
    def found(folders):
        with project.load(f"documents: {{folders: {folders}, search: keyword}}") as spec:
            return runner.run_sync(spec, "Which?").output

    project.script(model=ECHO.format("search_documents", {"query": "tea"}))
    project.write("a/docs/one.md", "Green tea.")
    project.write("b/docs/one.md", "Black tea.")
    both = found("[a/docs, b/docs]")
    assert ("doc:a-docs/one.md" in both, "doc:b-docs/one.md" in both) == (True, True)
    assert "Black" not in found("a/docs")
    project.write("a/docs/one.md", "White tea now.")
    assert "White" in found("a/docs")


def test_a_file_that_cannot_be_indexed_is_named(project):
    project.write("docs/tea.md", "Green tea.")
    project.write("docs/broken.json", "{")
    with pytest.warns(UserWarning, match=r"agent\.yaml:3: .*docs/broken\.json could not be"):
        project.load("documents: {folders: docs, search: keyword}")


class ScriptedServer(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append((self.headers, body))
        reply = {"message": {"role": "assistant", "content": "Hi."}, "done": True}
        if self.path == "/api/embed":
            reply = {"embeddings": [[1, int("tea" in t or "drink" in t)] for t in body["input"]]}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"prompt_eval_count": 1000, **reply}).encode() + b"\n")

    def log_message(self, *_):
        pass


@pytest.fixture
def asked(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), ScriptedServer) as server:
        server.asked = []
        monkeypatch.setenv("URL", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        yield server.asked
        server.shutdown()


def test_a_models_options_reach_the_server(project, runner, asked, monkeypatch):
    monkeypatch.setenv("KEY", "from-the-environment")
    spec = project.load(
        """
        model:
          use: ollama:tiny
          base_url: ${URL}
          api_key: ${KEY}
          headers: {X-Team: otters}
          temperature: ${HEAT:-0.5}
          max_tokens: 7
          options: {seed: 3}
          price: {input: 1000, output: 0}
        """,
        head="name: helper\n",
    )
    assert runner.run_sync(spec, "Hi").usage.cost == 1
    [(headers, body)] = asked
    assert (headers["Authorization"], headers["X-Team"]) == (
        "Bearer from-the-environment",
        "otters",
    )
    assert body["options"].items() >= {"temperature": 0.5, "num_predict": 7, "seed": 3}.items()
    assert "from-the-environment" not in spec.text + repr(spec)


def test_an_embedder_that_indexed_on_one_loop_searches_on_another(project, runner, asked):
    project.write("docs/a.md", "Rocks.")
    project.write("docs/b.md", "Green tea.")
    project.script(model=ECHO.format("search_documents", {"query": "drink"}))
    embedder = '{use: "ollama:tiny", base_url: "${URL}"}'
    spec = project.load(f"documents: {{folders: docs, k: 1, embedder: {embedder}}}")
    assert "Green tea." in runner.run_sync(spec, "Which?").output
