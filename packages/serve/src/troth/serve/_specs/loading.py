"""`load_spec`."""

import os
from pathlib import Path

from troth.core import Agent, AgentGraph, Budget, stable
from troth.core.teams import TeamAgent
from troth.serve._specs.building.resources import Resources
from troth.serve._specs.format.checking import check
from troth.serve._specs.format.reading import parse, read_text
from troth.serve._specs.format.source import Part
from troth.serve._specs.spec import Spec


@stable
def load_spec(path: str | os.PathLike[str], *, text: str | None = None) -> Spec:
    """Read a spec, run the Python files that it names, connect its servers and index its folders.

    Load only a spec that you would run as a program. No model is called.

    >>> with load_spec("agent.yaml", text="{name: helper, model: ollama:qwen3}") as spec:
    ...     spec.runnable.name
    'helper'

    Args:
        text: Read as if it were that file, which then need not exist.

    Raises:
        SpecError: With the file and line of each fault. Nothing is left open.
    """
    file = Path(path)
    source = parse(file, read_text(file) if text is None else text)
    check(source, os.environ)
    resources = Resources()
    try:
        with source.root.blamed():
            return _built(source.root, resources)
    except BaseException:
        resources.close()
        raise


def _built(root: Part, resources: Resources) -> Spec:
    # Each of these brings in a package, which a spec that does not use it should not wait for.
    from troth.serve._specs.building.agents import Setting, agent_of
    from troth.serve._specs.building.models import model_of

    name, contract = root.get("name"), None
    version = root["version"].text if "version" in root else None
    for part, label in ((root["name"], name), (root["version"], version)):
        if label is not None and not (0 < len(label) <= 200 and label.isprintable()):
            raise part.fault(f"Expected one line of up to 200 characters; got {part.shown}.")
    if "contract" in root:
        from troth.serve._specs.building.contracts import check_tool_names, contract_of

        contract = contract_of(root["contract"], name)
    model = model_of(root["model"], resources) if "model" in root else None
    setting = Setting(resources=resources, model=model, version=version, contract=contract)
    runnable: Agent | TeamAgent | AgentGraph
    if "graph" in root:
        from troth.serve._specs.building.graphs import graph_of

        runnable = graph_of(root, setting)
    elif "team" in root:
        from troth.serve._specs.building.teams import team_of

        runnable = team_of(root, setting)
    else:
        runnable = agent_of(root, name, setting)
    if contract is not None:
        check_tool_names(root["contract"], setting.tools)
    budget = root["limits"].get("budget")
    return Spec(
        name=name,
        description=root.get("description", ""),
        examples=tuple(root["examples"].listed()),
        text=root.source.text,
        path=root.source.path,
        runnable=runnable,
        model=model,
        budget=Budget(**budget) if budget else None,
        contract=contract,
        _resources=resources,
    )
