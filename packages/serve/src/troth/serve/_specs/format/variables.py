"""`${NAME}` from the environment."""

import re
from collections.abc import Mapping
from typing import Any

from troth.core.diagnostics import choices_hint
from troth.serve._specs.format.source import MOST_SHOWN, Fault, Part, Source

_VARIABLE = re.compile(
    r"(?P<escaped>\$\$\{)|\$\{(?:(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^{}]*))?\})?", re.ASCII
)


def expand(source: Source, environment: Mapping[str, str]) -> list[Fault]:
    """Fill in the variables of every text value. What they hold is not looked at again."""
    faults: list[Fault] = []

    def filled(part: Part) -> Any:
        if isinstance(part.value, list):
            return [filled(item) for item in part.each()]
        if isinstance(part.value, dict):
            return {key: filled(item) for key, item in part.items()}
        if isinstance(part.value, str):
            return _VARIABLE.sub(lambda found: value_of(part, found), part.value)
        return part.value

    def value_of(part: Part, found: re.Match[str]) -> str:
        name, default = found["name"], found["default"]
        if found["escaped"]:
            return "${"
        if name is None:
            fault = "Write a variable as ${NAME} or ${NAME:-default}, and a literal ${ as $${."
        elif default is not None and not environment.get(name):
            return default
        elif name in environment:
            source.variables[environment[name]] = name
            return environment[name]
        else:
            hint = choices_hint(name, environment) if len(faults) < MOST_SHOWN else ""
            hint = f" {hint}" if hint.startswith("Did you mean") else ""
            fault = f"The variable {name} is not set.{hint} Set it, or write ${{{name}:-DEFAULT}}."
        faults.append((part.route, fault))
        return found[0]

    source.data = filled(source.root)
    return faults


def without_variables(written: str) -> str:
    """What the file itself holds of a value: its literal parts and its defaults."""
    return _VARIABLE.sub(lambda found: found["default"] or "", written)
