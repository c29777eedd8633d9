"""`${NAME}` from the environment, and secrets that should have come from there."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from troth.core.journal import mask_secrets
from troth.core.kernel import choices_hint
from troth.serve._specs.format.source import Fault, Part, Source

_VARIABLE = re.compile(
    r"(?P<escaped>\$\$\{)|\$\{(?:(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^{}]*))?\})?", re.ASCII
)
_SCHEME = re.compile(r"(?i)^\s*(bearer|basic|token)\s")
_SHORTEST_SECRET = 8  # A local server's key is a placeholder such as `none`.
_CONNECTIONS = {"model", "executor", "embedder", "mcp", "toolkits"}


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
            hint = choices_hint(name, environment)
            hint = f" {hint}" if hint.startswith("Did you mean") else ""
            fault = f"The variable {name} is not set.{hint} Set it, or write ${{{name}:-DEFAULT}}."
        faults.append((part.route, fault))
        return found[0]

    source.data = filled(source.root)
    return faults


def written_secrets(source: Source) -> Iterator[Fault]:
    """Secrets in the settings of a connection. A spec is shared, committed and served."""
    for route, written in source.written.items():
        if _CONNECTIONS.isdisjoint(route) or "options" in route or "arguments" in route:
            continue
        literal = _VARIABLE.sub(lambda found: found["default"] or "", written)
        key, bare = str(route[-1]), _SCHEME.sub("", literal).strip()
        is_named = key == "api_key" or route[-2:-1] in (("headers",), ("env",))
        is_named |= route[-3:-2] == ("headers",)
        advice = 'Put it in the environment, and write "${NAME}" here.'
        if "${" not in written and mask_secrets(literal) != literal:
            yield route, f"This looks like a secret. {advice}"
        elif is_named and len(bare) >= _SHORTEST_SECRET and _is_secret(key, bare):
            no_key = ' For a server that needs no key, write "".' if key == "api_key" else ""
            yield route, f"A secret does not belong in a spec. {advice}{no_key}"


def _is_secret(name: str, value: str) -> bool:
    return bool(mask_secrets({name: value}, by_shape=True) != {name: value})
