from dataclasses import replace

import pytest

import troth.toolkits
from troth.core import Agent, Middleware
from troth.core.errors import DefinitionError
from troth.core.testing import ScriptedModel
from troth.toolkits import Files, Shell

EXPORTS = "MCP SQL Brave Files SearXNG SearchResult Shell Toolkit ToolkitError Web load_tools"


def test_exports_are_pinned_and_marked():
    assert troth.toolkits.__all__ == EXPORTS.split()
    for name in troth.toolkits.__all__:
        assert vars(getattr(troth.toolkits, name))["__stability__"] == "stable"


def test_an_agent_takes_toolkits_and_only_reads_are_idempotent(tmp_path):
    agent = Agent(ScriptedModel([]), tools=[Files(tmp_path), Shell(tmp_path)])
    assert {t.name: (t.schema.parameters["required"], t.idempotent) for t in agent.tools} == {
        "read_file": (["path"], True),
        "list_files": ([], True),
        "search_files": (["text"], True),
        "write_file": (["path", "content"], False),
        "edit_file": (["path", "old", "new"], False),
        "run_command": (["command"], False),
    }


def test_a_tool_assigned_to_its_attribute_is_what_agents_get(tmp_path):
    files = Files(tmp_path, read_only=True)
    files.read_file = replace(files.read_file, name="read_note")
    assert [tool.name for tool in files] == ["read_note", "list_files", "search_files"]


def test_narrowing_and_guarding_give_copies_and_refuse_a_wrong_name(tmp_path):
    files, guard = Files(tmp_path), Middleware()
    changed = files.only("read_file", "edit_file").with_middleware(guard, on="edit_file")
    assert {t.name: t.middleware for t in changed} == {"read_file": (), "edit_file": (guard,)}
    assert [t.middleware for t in files] == [()] * 5
    assert [t.middleware for t in files.with_middleware(guard)] == [(guard,)] * 5
    with pytest.raises(DefinitionError, match="Did you mean 'edit_file'"):
        files.with_middleware(guard, on=["edit"])


@pytest.mark.parametrize(
    ("toolkit", "options", "message"),
    [
        (Files, {"read_only": "no"}, "read_only must be True or False"),
        (Files, {"max_file_bytes": 0}, "max_file_bytes must be a whole number"),
        (Files, {"legacy_encoding": "klingon"}, "legacy_encoding must name"),
        (Shell, {"ask": None}, "ask must be True or False"),
        (Shell, {"timeout": float("nan")}, "timeout must be"),
        (Shell, {"timeout": "5"}, "timeout must be"),
        (Shell, {"env": {"PORT": 80}}, "PORT.*must be text"),
        (Shell, {"env": ["A=1"]}, "env must be a dict"),
    ],
)
def test_bad_options_fail_at_construction(tmp_path, toolkit, options, message):
    with pytest.raises(DefinitionError, match=message):
        toolkit(tmp_path, **options)


@pytest.mark.parametrize("toolkit", [Files, Shell])
def test_the_folder_must_exist(tmp_path, toolkit):
    for folder in (tmp_path / "absent", "", None):
        with pytest.raises(DefinitionError, match="must be a folder"):
            toolkit(folder)
