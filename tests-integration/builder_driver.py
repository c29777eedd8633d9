"""Works the graph builder as a person would, and runs what it exports."""

import subprocess
import sys
from pathlib import Path

from troth.core import Runner
from troth.core.loading import load_object
from troth.serve import builder_page, load_spec

# The model is scripted: it says what it was given, so a different prompt gives a different state.
CODE = """
from dataclasses import dataclass

from troth.core import Agent, tool
from troth.core.testing import ScriptedModel
from troth.tool_guard import Policy


def _reply(request):
    said = request.messages[-1].text
    if request.instructions.startswith("Grade."):
        return '{"score": 7}'
    return f"{request.instructions} <{said}> {[tool.name for tool in request.tools]}"


scripted = ScriptedModel(_reply)


@dataclass
class Grade:
    score: int


def refund(request: str, amount: int) -> dict:
    "Pay back."
    return {"paid": amount, "for": request}


def echo(value):
    "Give it back."
    return value


def explode():
    "Fail, once the test has said why."
    with open("pipe") as pipe:
        raise ValueError(pipe.read())


def pick(state):
    return state["way"]


graph = connect = echo
several = [refund]
kit = [tool(refund, idempotent=True, polling=True), [echo]]
guarded = tool(echo, middleware=[Policy(ask=["echo"])])
clerk = Agent(scripted, name="clerk", description="Pays.", tools=[refund])
"""
_RULES = "B,BLE,C4,E,F,I,PIE,PT,RET,RUF,SIM,UP,W"


def write_code(folder: Path) -> str:
    """Gives the file's name, which is this test's own, as Python keeps modules by name."""
    (file := folder / f"{folder.name}.py").write_text(CODE)
    return file.name


def assert_tidy_python(*files: Path) -> None:
    """At ruff's default width and at ours. Look-alike letters are the user's own text."""
    check = ["check", "--select", _RULES, "--ignore", "RUF001,RUF002", "--line-length=100"]
    for words in (check, ["format", "--diff"], ["format", "--diff", "--line-length=100"]):
        command = [sys.executable, "-m", "ruff", *words, "--isolated", "--no-cache", *files]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr


async def outcome(workflow, state, answer="yes"):
    """The final state, and each question that was asked on the way."""
    asked = []
    async with Runner() as runner:
        result = await runner.run(workflow, state)
        while result.status == "paused":
            asked += [(question.prompt, question.payload) for question in result.pending]
            answers = {
                question.id: answer(question) if callable(answer) else answer
                for question in result.pending
            }
            result = await runner.resume(workflow, result.run_id, answers=answers)
    assert result.status == "done", result.error
    return result.output, asked


async def agreed_outcomes(yaml_file: Path, python_file: Path, cases):
    """Runs both forms on each pair of a state and an answer."""
    graph = load_object(f"{python_file}:graph")
    async with load_spec(yaml_file) as spec:
        outcomes = [await outcome(spec, *case) for case in cases]
    assert [await outcome(graph, *case) for case in cases] == outcomes
    return outcomes


class Builder:
    def __init__(self, page, folder: Path):
        from playwright.async_api import expect

        self.page, self.folder = page, folder
        self.expect = expect
        expect.set_options(timeout=15_000)

    async def open(self, text=None):
        file = self.folder / "builder.html"
        file.write_text(builder_page(text), encoding="utf-8")
        return await self.visit(file.as_uri())

    async def visit(self, url):
        await self.page.goto(url)
        await self.page.wait_for_selector('body[aria-busy="false"]')
        return self

    def node(self, name):
        return self.page.locator(f'[data-node="{name}"]')

    def field(self, label):
        return self.page.locator("#form").get_by_label(label, exact=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    async def centre(self, locator):
        box = await locator.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    async def drag(self, start, end):
        mouse = self.page.mouse
        await mouse.move(*start)
        await mouse.down()
        await mouse.move(*end, steps=2)
        await mouse.up()

    async def drop(self, kind, at, **fields):
        await self.drag(await self.centre(self.page.locator(f".kind.{kind}")), at)
        for label, text in fields.items():
            await self.field(label).fill(text)

    async def connect(self, source, port, target):
        dot = self.node(source).locator(f'[data-port="{port}"]')
        await self.drag(await self.centre(dot), await self.centre(self.node(target)))

    async def paste(self, text):
        await self.page.click("#import")
        await self.page.fill("#import-text", text)
        await self.page.click("#import-confirm")

    async def download_both(self):
        await self.page.click("#export")
        files = []
        for form in ("yaml", "python"):
            await self.page.click(f"#export-{form}")
            async with self.page.expect_download() as waiting:
                await self.page.click("#export-download")
            download = await waiting.value
            files.append(self.folder / download.suggested_filename)
            await download.save_as(files[-1])
        await self.page.keyboard.press("Escape")
        return files

    async def yaml(self):
        """What the export dialog would show, read without disturbing the focus."""
        return await self.page.evaluate("yamlExport().text")

    async def spec(self):
        import yaml

        return yaml.safe_load(await self.yaml())

    async def python(self, text, name):
        """Imports `text`, and saves its Python as `name`, without the dialogs."""
        script = "text => { importText(text); return pythonExport().text }"
        (file := self.folder / f"{name}.py").write_text(await self.page.evaluate(script, text))
        return file

    async def problems(self):
        return await self.page.locator("#problem-list button").all_text_contents()
