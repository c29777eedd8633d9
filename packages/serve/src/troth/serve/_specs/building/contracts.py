"""`contract`: a profile, a file, or a contract written in place."""

from collections.abc import Iterable

from troth.contract_verifier import ExecutionContract, Gate
from troth.core import Tool
from troth.core.diagnostics import choices_hint
from troth.serve._specs.building.approvals import no_such_tool, with_inner_ones
from troth.serve._specs.building.code import function_at
from troth.serve._specs.format.agent_keys import PROFILES
from troth.serve._specs.format.source import Part

_LISTS = ("checks", "artifacts", "allowed_paths", "forbidden_paths", "advisory")


def contract_of(part: Part, name: str) -> ExecutionContract:
    # Not the description, an edit of which during a pause would make this another contract.
    goal = part.get("goal", f"Do what {name} is asked")
    with part.blamed():
        if "profile" not in part and part.value not in PROFILES:
            return _from_file(part.main("file"))
        options = part.options("tool_order", "tools", "runners")
        options |= {key: part[key].listed() for key in _LISTS}
        if isinstance(part.get("rules"), dict):
            options["rules"] = {id: function_at(rule) for id, rule in part["rules"].items()}
        else:
            options["rules"] = [function_at(rule) for rule in part["rules"].each()]
        return ExecutionContract(profile=part.main("profile").value, goal=goal, **options)


def check_tool_names(contract: Part, tools: Iterable[Tool]) -> None:
    """A rule on a misspelt tool would hold in every run."""
    found = list(with_inner_ones(tools))
    names = [one.name for one in found]
    known = {*names, *(alias for one in found for alias in one.aliases)}
    ordered = [name for order in contract["tool_order"].each() for name in order.each()]
    named = [*((part.value, part) for part in ordered), *contract["tools"].items()]
    unknown = [(name, part) for name, part in named if name not in known]
    contract.source.refuse((part.route, no_such_tool(name, names)) for name, part in unknown)


def gate_of(part: Part, contract: ExecutionContract) -> Gate:
    return Gate(contract, **part.options("max_blocks"))


def _from_file(file: Part) -> ExecutionContract:
    if not (file.path.suffix or file.path.is_file()):
        raise file.fault(
            f"{file.shown} is no profile or file. {choices_hint(file.value, PROFILES)}"
        )
    return ExecutionContract.load(file.path)
