import sys
import textwrap
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from troth.core import Runner
from troth.core.loading import load_object
from troth.serve import SpecError, load_spec, spec_schema
from troth.serve._specs.format.reading import parse

PUBLISHED = Draft202012Validator(spec_schema())
SHOP = '''
from troth.core import tool

paid, looked_up = [], []


@tool
def get_order(number: int) -> dict:
    """Look up an order."""
    looked_up.append(number)
    return {"id": number, "euros": 80}


@tool(idempotent=True)
def refund(order: int, euros: float | str = 0) -> str:
    """Pay a customer back."""
    paid.append(euros)
    return f"Refunded {order}."
'''


class Project:
    """A folder with a spec, which is not the working directory. Its models are scripted."""

    HEAD = "name: helper\nmodel: {python: models.py:model}\n"

    def __init__(self, folder):
        self.folder, self.path, self.opened = folder, folder / "agent.yaml", []
        self.write("shop.py", SHOP)
        self.script(model='["Hello."]')

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(textwrap.dedent(text).lstrip("\n"))

    def script(self, **scripts):
        lines = [f"{name} = ScriptedModel({script})" for name, script in scripts.items()]
        imports = "from troth.core.models import ToolCall as Call"
        imports += "\nfrom troth.core.testing import ScriptedModel"
        self.write("models.py", "\n".join([imports, *lines]))

    def get(self, reference):
        return load_object(reference, folder=self.folder)

    def load(self, text="", head=HEAD):
        self.path.write_text(head + textwrap.dedent(text).lstrip("\n"))
        self.opened.append(spec := load_spec(self.path))
        PUBLISHED.validate(parse(self.path, spec.text).data)  # Whatever loads, an editor accepts.
        return spec

    def faults(self, text, head=HEAD):
        with pytest.raises(SpecError) as caught:
            self.load(text, head)
        return str(caught.value).replace(f"{self.path}:", "")


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    made, before = Project(tmp_path), set(sys.modules)
    yield made
    for spec in made.opened:
        spec.close()
    for name in set(sys.modules) - before:  # The next test has other files by the same names.
        if Path(getattr(sys.modules[name], "__file__", None) or "").is_relative_to(tmp_path):
            del sys.modules[name]


@pytest.fixture
def runner():
    with Runner() as opened:
        yield opened
