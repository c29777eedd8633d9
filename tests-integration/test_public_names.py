"""Over all packages: a public name is marked, has one home, and means one thing."""

import importlib
import inspect
from collections import defaultdict
from pathlib import Path

import click
import pytest

ROOT = Path(__file__).parent.parent
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def exports():
    """Each module without an underscore in its path must say what it exports."""
    files = ROOT.glob("packages/*/src/troth/**/*.py")
    dotted = (".".join(file.with_suffix("").relative_to(ROOT).parts[3:]) for file in files)
    names = {name.removesuffix(".__init__") for name in dotted}
    modules = [importlib.import_module(name) for name in sorted(names) if "._" not in name]
    return [(one.__name__, name, getattr(one, name)) for one in modules for name in one.__all__]


def is_defined_here(value):
    """A constant or a type alias cannot carry a mark."""
    return inspect.isclass(value) or inspect.isfunction(value) or isinstance(value, click.Command)


def test_every_class_and_function_is_marked(exports):
    defined = [(module, name, value) for module, name, value in exports if is_defined_here(value)]
    assert len(defined) > 300
    assert [f"{m}.{n}" for m, n, value in defined if "__stability__" not in vars(value)] == []


def test_a_name_has_one_home(exports):
    homes = defaultdict(list)
    for module, name, _ in exports:
        homes[name].append(module)
    assert {name: len(found) for name, found in homes.items() if len(found) > 1} == {
        "Gate": 4,  # One for each framework.
        "Recorder": 3,
        "PlanAndExecute": 3,  # Supervisors and patterns both take it as an option.
        "main": 2,
    }
