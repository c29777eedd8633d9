"""A suite from a YAML or JSON file."""

import contextlib
import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from troth.core import Budget
from troth.core.loading import load_object
from troth.evals._case import Case
from troth.evals._errors import EvalError
from troth.evals._files.cases import case_from, load_cases
from troth.evals._files.documents import only_document
from troth.evals._files.keys import known_fields, word
from troth.evals._files.specs import connected, evaluators_from
from troth.evals._recorded import recorded_cases
from troth.evals._suite import Suite

FORMAT = 1
_SETTINGS = (*(field.name for field in dataclasses.fields(Suite)), "columns", "format")


def suite_fields(path: str | os.PathLike[str], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of `Suite`. Paths in the file start from its own folder."""
    file = Path(path)
    document = _document(file)
    try:
        if (format := document.get("format", FORMAT)) not in (FORMAT, str(FORMAT)):
            raise EvalError(
                f"It is in format {format!s:.20}, and this Troth reads format {FORMAT}. "
                f"Write `format: {FORMAT}`, or upgrade troth-evals if the file is newer."
            )
        given = known_fields(document, _SETTINGS, "A suite")
        given.pop("format", None)
        if "target" not in {*given, *overrides} and "target" in map(word, document):
            raise EvalError("`target` is empty. Name it, or leave it out to score given outputs.")
        if "cases" not in given and "cases" not in overrides:
            raise EvalError("The suite has no cases. Add a line such as `cases: cases.jsonl`.")
        columns = given.pop("columns", None)
        own = {name: value for name, value in given.items() if name not in overrides}
        fields = {name: _value(name, value, file.parent, columns) for name, value in own.items()}
    except EvalError as error:
        raise EvalError(f"{file}: {error}") from None
    if columns and isinstance(other := overrides.get("cases"), str | os.PathLike):
        overrides = {**overrides, "cases": _in_either_spelling(other, columns)}
    return {"target": None, "name": file.stem} | fields | dict(overrides)


def _in_either_spelling(path: str | os.PathLike[str], columns: Any) -> list[Case]:
    """Another file of cases may have the suite's own column names, or the usual ones."""

    def filled(cases: list[Case]) -> int:
        return sum(getattr(cases[0], word(name)) not in (None, ()) for name in columns)

    readings = []
    with contextlib.suppress(EvalError):
        readings.append(load_cases(path, columns=columns))
    with contextlib.suppress(EvalError):
        readings.append(load_cases(path))
    return max(readings, key=filled) if readings else load_cases(path, columns=columns)


def _document(file: Path) -> Mapping[str, Any]:
    if file.suffix.lower() not in (".yaml", ".yml", ".json"):
        raise EvalError(f"{file} is no suite, which ends in .yaml or .json and names its `cases`.")
    if not isinstance(document := only_document(file, "suite"), Mapping):
        raise EvalError(f"{file} is no suite. Give it the keys `target`, `cases` and `evaluators`.")
    if "cases" not in map(word, document) and {"model", "graph"} & document.keys():
        raise EvalError(
            f"{file} is a spec, and no suite. To test it, write a suite with the lines "
            f"`target: {file.name}`, `cases: cases.jsonl` and `evaluators: [contains]`."
        )
    return document


def _value(name: str, value: Any, folder: Path, columns: Any) -> Any:
    match name, value:
        case "cases", _:
            return _cases(value, folder, columns)
        case "evaluators", _:
            return evaluators_from(value, folder)
        case "judge" | "embedder", _:
            return connected(value, folder, embeds=name == "embedder")
        case "target", str():
            return load_object(value, folder=folder)
        case "select" | "on_question" | "deps", str() if ".py:" in value.lower():
            return load_object(value, folder=folder, factory=name == "deps")
        case "budget", dict():
            return Budget(**known_fields(value, Budget.__struct_fields__, "A budget"))
        case "name" | "select", int() | float():
            return str(value)
    return value


def _cases(given: Any, folder: Path, columns: Any) -> list[Case]:
    """Any mix of files, stores of recorded runs and cases written in place."""
    cases = []
    for number, item in enumerate(given if isinstance(given, list) else [given], 1):
        if isinstance(item, str):
            cases += load_cases(folder / item, columns=columns)
        elif isinstance(item, Mapping) and {"runs", "input"} & set(map(word, item)) == {"runs"}:
            options = known_fields(item, ("runs", "workflow", "status", "last"), "`runs`")
            if options.get("status") == "any":
                options["status"] = None
            cases += recorded_cases(_anchored(str(options.pop("runs", "")), folder), **options)
        else:
            try:
                cases.append(case_from(item, folder=folder))
            except EvalError as error:
                raise EvalError(f"case {number}: {error}") from None
    return cases


def _anchored(url: str, folder: Path) -> str:
    scheme, is_sqlite, file = url.partition(":///")
    if not (is_sqlite and scheme.lower() == "sqlite"):
        return url
    return f"sqlite:///{folder / os.path.expanduser(file)}"
