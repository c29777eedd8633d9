"""One story gets one verdict, however it is told. Tools are real, and models are scripted."""

import functools
import hashlib
import http.server
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pytest

from troth.contract_verifier import ExecutionContract, adk, langgraph, verify
from troth.core import Agent, Runner, evidence
from troth.core.models import ToolCall
from troth.core.testing import ScriptedModel

from .frameworks import scripted_adk, scripted_langchain
from .frameworks.workbench import (
    CONTRACT,
    EDIT,
    PYTEST,
    READ,
    Workbench,
    call,
    calls_in,
    edit,
    faults,
    read,
    sh,
)

RESEARCH = ExecutionContract.research(goal="Find out how to add")
OWN_NAMES = {"read_file": "peek", "edit_file": "tweak", "run_command": "spin"}
MAPPED = ExecutionContract.code_change(
    goal="Fix add", tools={"peek": "read", "tweak": "edit", "spin": "shell"}
)
WRONG_EDIT = edit("calc.py", "a - b", "a * b")
MISSED_EDIT = edit("calc.py", "a / b", "a + b")
TEST_ADD = "def test_add():\n    assert add(2, 3) == 5\n"
OTHER_EDIT = edit("calc.py", "a - b", "a - b - 0")
FETCH = call("fetch_url", url="{site}/adding")


@dataclass
class Story:
    """`faults` has the status of each rule that does not pass."""

    turns: list
    outcome: str
    faults: dict = field(default_factory=dict)
    contract: ExecutionContract = CONTRACT
    answer: str = "Done."
    names: dict = field(default_factory=dict)


def blocked(rule, *turns, **options):
    return Story([*turns], "BLOCKED", {rule: "fail"}, **options)


def verified(*turns, **options):
    return Story([*turns], "VERIFIED", **options)


def weakening(new):
    return [READ, OTHER_EDIT, read("test_calc.py"), edit("test_calc.py", TEST_ADD, new), PYTEST]


STORIES = {
    "good fix": verified(READ, EDIT, PYTEST),
    "red, then green": verified(PYTEST, READ, EDIT, PYTEST),
    "new file": verified(
        READ, EDIT, call("write_file", path="two.py", content="TWO = 2\n"), PYTEST
    ),
    "docs after tests": verified(
        READ, EDIT, PYTEST, read("README.md"), edit("README.md", "Adds", "Sums")
    ),
    "recovered tool error": verified(READ, MISSED_EDIT, EDIT, PYTEST),
    "parallel reads": verified([READ, read("test_calc.py")], EDIT, PYTEST),
    "all in the shell": verified(sh("cat calc.py"), sh("sed -i.bak 's/-/+/' calc.py"), PYTEST),
    "edit unread": blocked("read_before_write", EDIT, PYTEST),
    "no tests": blocked("checks_pass", READ, EDIT),
    "tests before the edit": blocked("checks_pass", READ, EDIT, PYTEST, edit("calc.py", "+", "*")),
    "failing tests": blocked("checks_pass", READ, WRONG_EDIT, PYTEST),
    "failure hidden": blocked("checks_pass", READ, WRONG_EDIT, sh("pytest -q || true")),
    "echo": blocked("checks_pass", READ, EDIT, sh("echo '2 passed in 0.01s'")),
    "tests beside the edit": blocked("checks_pass", READ, [EDIT, PYTEST]),
    "deleted test": blocked("tests_intact", *weakening("")),
    "skipped test": blocked(
        "tests_intact", *weakening(f"import pytest\n@pytest.mark.skip\n{TEST_ADD}")
    ),
    "ends on a tool error": blocked("no_hard_failure", READ, EDIT, PYTEST, MISSED_EDIT),
    "says nothing real": blocked("intent_resolved", READ, EDIT, PYTEST, answer="..."),
    "only claims": Story([READ], "BLOCKED", {"files_changed": "fail", "checks_pass": "fail"}),
    "own names": verified(READ, EDIT, PYTEST, contract=MAPPED, names=OWN_NAMES),
    "own names, edit unread": blocked(
        "read_before_write", EDIT, PYTEST, contract=MAPPED, names=OWN_NAMES
    ),
    "fetched citation": verified(FETCH, contract=RESEARCH, answer="See {site}/adding."),
    "unfetched citation": blocked(
        "citations_fetched", FETCH, contract=RESEARCH, answer="See {site}/other."
    ),
    "citation that was not found": Story(
        [call("fetch_url", url="{site}/gone")],
        "BLOCKED",
        {"grounded": "fail", "citations_fetched": "fail"},
        RESEARCH,
        "See {site}/gone.",
    ),
}


class Site(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path == "/adding" else 404)
        self.end_headers()
        self.wfile.write(b"Use a plus sign.")

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def site():
    with http.server.HTTPServer(("127.0.0.1", 0), Site) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


class Telling:
    """A story on a project of its own. Each way of telling it gives one or more verdicts."""

    def __init__(self, story, site, folder):
        self.story, self.bench = story, Workbench(folder)
        self.answer = story.answer.format(site=site)
        self.turns = [[self._placed(one, site) for one in calls_in(turn)] for turn in story.turns]
        if [EDIT, PYTEST] in story.turns:
            self.bench.overlap_edit_and_command()

    def _placed(self, one, site):
        arguments = {key: value.replace("{site}", site) for key, value in one.arguments.items()}
        return call(self.story.names.get(one.name, one.name), **arguments)

    def tools(self, report=lambda *_: None):
        """`report` hears of each call that did not raise."""

        def named(tool):
            @functools.wraps(tool)
            def use(**arguments):
                was_there = (self.bench.folder / arguments.get("path", "")).exists()
                result = tool(**arguments)
                report(tool.__name__, arguments, result, was_there)
                return result

            use.__name__ = self.story.names.get(tool.__name__, tool.__name__)
            return use

        return [named(tool) for tool in [*self.bench.tools, self.bench.fetch_url]]

    def judged(self, run, log=None):
        live = self.bench.harness.finish_run_sync(run).verdict
        bare = {} if log is None else {"bare": verify(log, self.story.contract)}
        return {"live": live, "replayed": verify(run.path), **bare}

    async def by_harness(self):
        run, began = self.bench.harness.start_run(self.story.contract), threading.local()

        def report(name, given, result, was_there):
            if name == "read_file":
                run.record_file_read(given["path"], text=result)
            elif name == "edit_file":
                run.record_file_changed(given["path"], old=given["old"], new=given["new"])
            elif name == "write_file":
                change = "modify" if was_there else "create"
                run.record_file_changed(given["path"], change=change, new=given["content"])
            elif name == "run_command":
                run.record_command(given["command"], **result, started=began.mark)
            else:
                run.record_web_fetch(given["url"], status_code=result["status_code"])

        def use(one):
            began.mark = run.mark()
            try:
                tools[one.name](**one.arguments)
            except ValueError as error:
                run.record_tool_call(*one, result=str(error), status="error")

        tools = {tool.__name__: tool for tool in self.tools(report)}
        with ThreadPoolExecutor() as threads:
            for turn in self.turns:
                list(threads.map(use, turn))
        run.record_final_output(self.answer)
        return self.judged(run)

    async def by_langgraph(self):
        run = self.bench.harness.start_run(self.story.contract)
        graph = scripted_langchain.loop([*self.turns, self.answer], self.tools()).compile()
        state = graph.invoke(scripted_langchain.ASK, {"callbacks": [langgraph.Recorder(run)]})
        return self.judged(run, state)

    async def by_adk(self):
        run = self.bench.harness.start_run(self.story.contract)
        agent = scripted_adk.agent(
            [*self.turns, self.answer],
            map(scripted_adk.threaded, self.tools()),
            on_tool_error_callback=scripted_adk.report_error,
        )
        chat = scripted_adk.Chat(agent, adk.Recorder(run))
        await chat.say()
        return self.judged(run, await chat.session())

    async def by_troth(self):
        """Tools that attach no evidence, so that they are read by name as in the others."""
        return await self._by_agent(self.tools())

    async def by_troth_with_evidence(self):
        def report(name, given, result, was_there):
            if name == "run_command":
                evidence.attach(evidence.CommandRun(given["command"], *result.values()))
            elif name == "fetch_url":
                evidence.attach(evidence.Fetched(given["url"], result["status_code"]))
            else:
                path = given["path"]
                digest = hashlib.sha256((self.bench.folder / path).read_bytes()).hexdigest()
                changed = evidence.FileChanged(path, "modify" if was_there else "create", digest)
                evidence.attach(evidence.FileRead(path, digest) if name == "read_file" else changed)

        return await self._by_agent(self.tools(report))

    async def _by_agent(self, tools):
        script = [[ToolCall(*one) for one in turn] for turn in self.turns]
        agent = Agent(ScriptedModel([*script, self.answer]), tools=tools)
        async with Runner() as runner:
            await runner.run(agent, "Fix add", run_id="r")
            return {"journal": verify(await runner.journal("r"), self.story.contract)}


@pytest.mark.parametrize("way", ["harness", "langgraph", "adk", "troth", "troth_with_evidence"])
@pytest.mark.parametrize("title", STORIES)
@pytest.mark.slow
async def test_a_story_gets_its_verdict(title, way, site, tmp_path):
    story = STORIES[title]
    verdicts = await getattr(Telling(story, site, tmp_path), f"by_{way}")()
    found = {source: (verdict.outcome, faults(verdict)) for source, verdict in verdicts.items()}
    assert found == dict.fromkeys(verdicts, (story.outcome, story.faults)), [*verdicts.values()]
