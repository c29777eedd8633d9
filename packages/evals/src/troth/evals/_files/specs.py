"""Evaluators and models, as files describe them."""

import dataclasses
import difflib
import inspect
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from troth.core.diagnostics import choices_hint
from troth.core.errors import TrothError
from troth.core.loading import load_object
from troth.core.models import Price
from troth.evals._catalog import classes
from troth.evals._errors import EvalError
from troth.evals._evaluator import Evaluator, as_evaluators
from troth.evals._files.documents import only_document
from troth.evals._files.keys import known_fields, word

_CODE = re.compile(r".+\.py:[\w.]+|[\w.]+:[\w.]+", re.IGNORECASE)
_CONNECTION = ("use", "base_url", "retries", "timeout", "price", "options")
_FILES = ("contract", "schema")  # The arguments that may be a file's path.
_ONLY_IN_A_SUITE = "A file of cases is data, so it cannot name {}. Put that in the suite."


def evaluators_from(given: Any, folder: Path | None) -> list[Evaluator]:
    """With no `folder`, they come from data, which may name no code, file or server."""
    if isinstance(given, Mapping):
        given = [{name: arguments} for name, arguments in given.items()]
    specs = given if isinstance(given, list | tuple) else [given]
    return [evaluator for spec in specs for evaluator in _from_spec(spec, folder)]


def _from_spec(spec: Any, folder: Path | None) -> tuple[Evaluator, ...]:
    if isinstance(spec, str) and _CODE.fullmatch(spec) and not _class_named(spec.split(":")[0]):
        if folder is None:
            raise EvalError(_ONLY_IN_A_SUITE.format(f"the code {spec!r}"))
        return as_evaluators(load_object(spec, folder=folder))
    if isinstance(spec, str):
        spec = {spec: None}
    if not isinstance(spec, Mapping):
        return as_evaluators([spec])
    if len(spec) != 1:
        raise EvalError(
            f"One evaluator is written with the keys {list(spec)!r:.120}. Start each with its own "
            "dash, and indent its settings under its name."
        )
    ((name, arguments),) = spec.items()
    if (cls := _class_named(name)) is None:
        hint = choices_hint(word(name), classes(), most=5)
        raise EvalError(f"There is no evaluator {name!r}. {hint} `troth eval --list` shows all.")
    return (_built(cls, word(name), arguments, folder),)


def _class_named(name: str) -> type[Evaluator] | None:
    bare = word(name).replace("_", "")
    return next((cls for own, cls in classes().items() if own.replace("_", "") == bare), None)


def _built(cls: type[Evaluator], name: str, arguments: Any, folder: Path | None) -> Evaluator:
    fields = [field for field in dataclasses.fields(cls) if field.init]
    main = next((field.name for field in fields if not field.kw_only), None)
    if isinstance(arguments, Mapping) and not _is_main_argument(arguments, fields):
        options = known_fields(arguments, [field.name for field in fields], f"The evaluator {name}")
    elif arguments is not None and main is None:
        settings = ", ".join(field.name for field in fields)
        raise EvalError(f"The evaluator {name} takes only named settings: {settings}.")
    else:
        options = {} if arguments is None or main is None else {main: arguments}
    options = {key: _resolved(key, value, folder) for key, value in options.items()}
    try:
        inspect.signature(cls).bind(**options)
    except TypeError as error:
        raise EvalError(f"The evaluator {name} is {error}. Add it under its name.") from None
    return cls(**options)


def _is_main_argument(given: Mapping[str, Any], fields: list[dataclasses.Field[Any]]) -> bool:
    """Whether a mapping is the evaluator's one argument, such as a schema, and not its settings."""
    main = next((field for field in fields if not field.kw_only), None)
    if main is None or "Mapping" not in str(main.type) or main.default is not dataclasses.MISSING:
        return False
    return not difflib.get_close_matches(main.name, list(map(word, given)), cutoff=0.9)


def _resolved(key: str, value: Any, folder: Path | None) -> Any:
    is_file = key in _FILES and isinstance(value, str)
    is_server = key in ("model", "embedder") and isinstance(value, str | Mapping)
    if not (is_file or is_server):
        return value
    if folder is None:
        raise EvalError(_ONLY_IN_A_SUITE.format(f"the {key} {value!r:.80}"))
    if is_server:
        return connected(value, folder, embeds=key == "embedder")
    return only_document(folder / value, "schema") if key == "schema" else str(folder / value)


def connected(spec: Any, folder: Path, *, embeds: bool = False) -> Any:
    """From `PREFIX:NAME`, `FILE.py:OBJECT`, or a mapping with `use` and connection settings."""
    from troth.providers import connect, connect_embedder

    if isinstance(spec, str) and ".py:" in spec.lower():
        return load_object(spec, folder=folder)
    if not isinstance(spec, str | Mapping):
        return spec
    if isinstance(spec, Mapping) and list(spec) == ["python"]:  # As a spec writes it.
        return load_object(str(spec["python"]), folder=folder)
    if "${" in str(spec) or (isinstance(spec, Mapping) and "api_key" in spec):
        raise EvalError(
            "A suite has no variables and holds no key. Set the provider's own variable, such as "
            "OPENAI_API_KEY, or connect in Python and name the model as FILE.py:OBJECT."
        )
    settings = known_fields(
        {"use": spec} if isinstance(spec, str) else spec, _CONNECTION, "A model"
    )
    if not isinstance(use := settings.pop("use", None), str):
        raise EvalError("A model needs a name, as in `use: ollama:qwen3`.")
    try:
        if "price" in settings:
            settings["price"] = msgspec.convert(settings["price"], Price)
        return (connect_embedder if embeds else connect)(use, **settings)
    except (msgspec.ValidationError, TrothError) as error:
        raise EvalError(f"The model {use!r} cannot be used: {error}") from None
