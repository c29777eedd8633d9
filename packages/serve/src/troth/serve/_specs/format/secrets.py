"""Finds secrets in the settings of connections. A spec is shared, committed and served."""

import re
from collections.abc import Iterator

from troth.core.journal import masked_copy
from troth.serve._specs.format.source import Fault, Part, Route, Source
from troth.serve._specs.format.variables import without_variables

_CONNECTIONS = {"model", "executor", "embedder", "mcp", "toolkits"}
_SCHEME = re.compile(r"(?i)^\s*(bearer|basic|token)\s")
_PLACEHOLDER = 7  # The longest key that is taken for one, as a local server's `none` is.
_TOKEN = re.compile(r"(?!/)\S{20,}")
_KEY_IN_URL = re.compile(r"(?i)[?&][\w-]*(?:key|token|secret|sig)=[\w.~%-]{16}")
_SHELL_VARIABLE = re.compile(r"\$([A-Za-z_]\w*)")
_ADVICE = 'Put it in the environment, and write "${NAME}" here.'


def written_secrets(source: Source) -> Iterator[Fault]:
    """What is surely a secret is a fault. What may be one gets a warning."""
    for route, written in source.written.items():
        if _CONNECTIONS.isdisjoint(route) or "options" in route or "arguments" in route:
            continue
        bare = _SCHEME.sub("", without_variables(written)).strip()
        is_named = len(bare) > _PLACEHOLDER and _has_a_secrets_name(route, bare)
        has_the_form = "${" not in written and masked_copy(bare) != bare
        if variable := _SHELL_VARIABLE.fullmatch(bare):
            yield route, f'This would be sent as it stands. Write "${{{variable[1]}}}".'
        elif has_the_form or _KEY_IN_URL.search(bare) or (is_named and _TOKEN.fullmatch(bare)):
            yield route, f"A secret does not belong in a spec. {_ADVICE}"
        elif is_named:
            Part(source, route, written).warn(f"This may be a secret. {_ADVICE}")


def _has_a_secrets_name(route: Route, value: str) -> bool:
    if route[-1] != "api_key" and {"headers", "env"}.isdisjoint(route[-3:-1]):
        return False
    pair = {str(route[-1]): value}
    return bool(masked_copy(pair, by_shape=True) != pair)


def without_secrets(text: str) -> str:
    """A spec's text for other people to see. A comment or a constant may hold a secret too."""
    return "\n".join(
        line if masked_copy(bare := without_variables(line)) == bare else masked_copy(line)
        for line in text.split("\n")
    )
