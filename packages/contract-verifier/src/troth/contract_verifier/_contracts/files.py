"""Reads contracts and rules from the user's own files. Nothing in a log ever leads here."""

import importlib
import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import yaml

from troth.contract_verifier._errors import VerifierError
from troth.contract_verifier._run_record import Rule

FORMAT = 1
MAX_BYTES = 200_000
MAX_DEPTH = 10


class _Loader(yaml.BaseLoader):
    """Every scalar stays text, so that a tool named `on` or a goal of `1.10` is not converted."""

    _depth = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("it has an alias; put a value that begins with * in quotes")
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise yaml.YAMLError(f"it is nested more than {MAX_DEPTH} deep")
        node = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(node, yaml.MappingNode):
            keys = [str(key.value) for key, _ in node.value]
            if len(set(keys)) < len(keys):
                twice = next(key for key in keys if keys.count(key) > 1)
                raise yaml.YAMLError(f"it sets {twice!r} twice; keep one")
        return node


def fields_in(path: str | os.PathLike[str]) -> dict[str, Any]:
    """A contract file's fields, with its rules loaded."""
    document = _document(Path(path))
    if not isinstance(document, dict):
        raise VerifierError(f"{path} is no contract. Begin it with `profile: code_change`.")
    fields = {_word(key): value for key, value in document.items() if value not in _NOTHING}
    if len({_word(key) for key in document}) < len(document):
        raise VerifierError(f"{path} sets one option under two spellings. Keep one.")
    if (format := fields.pop("format", FORMAT)) not in (FORMAT, str(FORMAT)):
        raise VerifierError(
            f"{path} is in format {format!s:.20}, and this Troth reads format {FORMAT}. "
            f"Write `format: {FORMAT}`, or upgrade troth-contract-verifier if the file is newer."
        )
    for name, example in (("profile", "code_change"), ("goal", "Fix the bug")):
        if name not in fields:
            raise VerifierError(f"{path} has no {name}. Add a line such as `{name}: {example}`.")
    fields["profile"] = _word(fields["profile"])
    folder = Path(path).parent
    match fields.get("rules"):
        case list(targets):
            fields["rules"] = [load_rule(target, folder) for target in targets]
        case dict(named):
            fields["rules"] = {name: load_rule(target, folder) for name, target in named.items()}
    return fields


_NOTHING = ("", "~", "null")


def _word(text: object) -> str:
    return str(text).strip().lower().replace("-", "_")


def _document(path: Path) -> object:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise VerifierError(f"Cannot read the contract {path}: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise VerifierError(f"{path} has over {MAX_BYTES:,} bytes, too many for a contract.")
    # JSON may be indented with tabs, which YAML refuses.
    data = data.replace(b"\t", b" ") if path.suffix.lower() == ".json" else data
    try:
        return yaml.load(data, _Loader)
    except yaml.YAMLError as error:
        cause = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        hint = " Put a value that begins with * in quotes." if "scanning an alias" in cause else ""
        raise VerifierError(f"Cannot read the contract {path}: {cause:.300}.{hint}") from None


def load_rule(target: object, folder: Path) -> Rule:
    """The function that `FILE.py:NAME` or `MODULE:NAME` names."""
    place, _, name = str(target).rpartition(":")
    if not (isinstance(target, str) and place and name):
        raise VerifierError(f"Name a rule as FILE.py:FUNCTION or MODULE:FUNCTION; got {target!r}.")
    function = getattr(load_module(place, folder), name, None)
    if not callable(function):
        raise VerifierError(f"{place} has no function {name!r}. Check the rule's name.")
    return function  # type: ignore[no-any-return]


def load_module(place: str, folder: Path) -> ModuleType:
    try:
        if place.lower().endswith(".py"):
            return _module_at((folder / place).resolve())
        return importlib.import_module(place)
    except (Exception, SystemExit) as error:
        raise VerifierError(
            f"Cannot load rules from {place}: {type(error).__name__}: {error}"
        ) from error


def _module_at(file: Path) -> ModuleType:
    # Under its own name it could take the place of an installed module.
    name = f"troth_rules_{file.stem}"
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None or spec.loader is None:
        raise ImportError("it is no Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(file.parent))
    try:
        spec.loader.exec_module(module)
    finally:
        sys.path.remove(str(file.parent))
    return module
