"""Cases from JSON Lines, JSON, CSV, YAML and Python files."""

import contextlib
import dataclasses
import difflib
import functools
import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from troth.core import beta
from troth.core.diagnostics import choices_hint
from troth.core.errors import UsageError
from troth.core.loading import load_object
from troth.evals._case import Case
from troth.evals._errors import EvalError
from troth.evals._files.documents import json_document, yaml_documents
from troth.evals._files.keys import word
from troth.evals._files.specs import evaluators_from
from troth.evals._files.tables import rows_of
from troth.evals._files.text import read_text

FIELDS = tuple(field.name for field in dataclasses.fields(Case) if field.name != "journal")
_LABELS = dict.fromkeys(["true", "yes", "y", "1", "1.0", "pass", "passed", "good"], True)
_LABELS |= dict.fromkeys(["false", "no", "n", "0", "0.0", "fail", "failed", "bad"], False)
_STRUCTURED = ("context", "relevant", "tags", "evaluators", "metadata", "on_question")
Row = tuple[str, Any]  # Where it is in its file, and what it holds.


@beta
def load_cases(
    path: str | os.PathLike[str], *, columns: Mapping[str, str] | None = None
) -> list[Case]:
    """Read `.jsonl`, `.json`, `.csv`, `.tsv` or `.yaml`, or the list `cases` in a `.py` file.

    A key that is no field of `Case` goes into `metadata`. `FILE.py:NAME` names another list.

    Args:
        columns: The file's own name for a field, as in `{"input": "question"}`.
    """
    file, renamed = Path(path), _renames(columns)
    if file.suffix.lower() == ".py" or ".py:" in file.name.lower():
        rows = _python_rows(file)
    else:
        rows = _rows(file, renamed)
    cases = []
    for place, row in rows:
        try:
            cases.append(row if isinstance(row, Case) else case_from(row, renamed=renamed))
        except EvalError as error:
            raise EvalError(f"{file}, {place}: {error}") from None
    if not cases:
        raise EvalError(f"{file} has no cases, so there is nothing to check. Add one.")
    return cases


def case_from(
    row: Any, *, renamed: Mapping[str, str] | None = None, folder: Path | None = None
) -> Case:
    """`folder` is given for a suite's own cases, whose evaluators may name code."""
    if not isinstance(row, Mapping):
        raise EvalError(f"A case is a mapping with the key `input`; got {row!r:.80}.")
    fields, other = _sorted_out(row, renamed or {})
    if "input" not in fields and "output" not in fields:
        raise EvalError(
            f"The case has no `input`, only {', '.join(map(str, row)) or 'nothing':.120}. Add it, "
            "or say which key it is with `columns`, as in {input: question}."
        )
    fields = {name: value for name, value in fields.items() if value is not None}
    if not isinstance(own := fields.get("metadata", {}), Mapping):
        own = {"metadata": own}
    fields["metadata"] = other | dict(own)
    fields["evaluators"] = evaluators_from(fields.get("evaluators", []), folder)
    if "label" in fields:
        if word(label := fields.pop("label")) in _LABELS:
            fields["label"] = _LABELS[word(label)]
        else:  # Data sets also use the key for a class or a grade.
            fields["metadata"]["label"] = label
    if isinstance(fields.get("id"), float):
        raise EvalError(f"The id {fields['id']} reads as a fraction. Put it in quotes.")
    return Case(**fields)


def _sorted_out(
    row: Mapping[str, Any], renamed: Mapping[str, str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fields, and the other keys. `input.city` is the key `city` of the input."""
    fields: dict[str, Any] = {}
    nested: dict[str, dict[str, Any]] = {}
    other: dict[str, Any] = {}
    for key, value in row.items():
        head, _, inner = str(key).partition(".")
        if (name := _field_of(key, renamed)) is not None:
            if name in fields:
                raise EvalError(f"The case is given {name!r} under two names. Keep one.")
            fields[name] = value
        elif inner and word(head) in ("input", "expected", "output", "metadata"):
            nested.setdefault(word(head), {})[inner.strip()] = value
        else:
            other[key] = value
    for name in nested.keys() & fields.keys():
        raise EvalError(f"The case has both `{name}` and `{name}.…`. Keep one.")
    for key in other:
        if (meant := _misspelt(word(key))) and meant not in (*fields, *renamed.values()):
            raise EvalError(
                f"A case has no field {key!r}. Did you mean {meant!r}? If not, name it "
                f"`metadata.{key}`."
            )
    return fields | nested, other


def _field_of(key: str, renamed: Mapping[str, str]) -> str | None:
    name = word(key)
    return renamed.get(name) or (name if name in FIELDS and name not in renamed.values() else None)


@functools.lru_cache(maxsize=256)
def _misspelt(name: str) -> str | None:
    """A misspelt `evaluators` that went into metadata would let its case pass unchecked."""
    if name in ("question", "content", "relevance", "idx", "uid"):
        return None
    return next(iter(difflib.get_close_matches(name, FIELDS, n=1, cutoff=0.8)), None)


def _renames(columns: Any) -> dict[str, str]:
    """Each field by the file's name for it."""
    if not isinstance(columns, Mapping | None):
        raise EvalError(f"`columns` is a mapping, as in {{input: question}}; got {columns!r:.80}.")
    for name in columns or ():
        if word(name) not in FIELDS:
            raise EvalError(f"`columns` names no field {name!r}. {choices_hint(name, FIELDS)}")
    renamed = {word(own): word(name) for name, own in (columns or {}).items()}
    if len(renamed) < len(columns or ()):
        raise EvalError("`columns` gives one column to two fields. Give each its own.")
    return renamed


def _rows(path: Path, renamed: Mapping[str, str]) -> Iterator[Row]:
    suffix = path.suffix.lower()
    if suffix not in (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".yaml", ".yml"):
        raise EvalError(f"{path} must end in .jsonl, .json, .csv, .tsv, .yaml or .py.")
    if not (text := read_text(path, "file of cases")).strip():
        return
    if suffix in (".csv", ".tsv"):
        yield from _table_rows(text, path, renamed)
    elif suffix in (".yaml", ".yml"):
        documents = yaml_documents(text, path)
        yield from _listed(documents[0] if len(documents) == 1 else documents, path)
    else:
        yield from _json_rows(text, path)


def _python_rows(path: Path) -> Iterator[Row]:
    found = load_object(os.fspath(path), default="cases")
    try:
        return iter(list(_listed(found() if callable(found) else found, path)))
    except EvalError:
        raise
    except Exception as error:
        raise UsageError(f"Loading {path} failed: {type(error).__name__}: {error}") from error


def _listed(found: Any, path: Path) -> Iterator[Row]:
    if isinstance(found, Mapping):
        found = next((cases for key, cases in found.items() if word(key) == "cases"), [found])
    if isinstance(found, str) or not hasattr(found, "__iter__"):
        raise EvalError(f"{path} holds {found!r:.80}, and not a list of cases.")
    return ((f"case {number}", row) for number, row in enumerate(found, 1))


def _json_rows(text: str, path: Path) -> Iterator[Row]:
    """Either kind of content under either suffix."""
    try:
        yield from _listed(json_document(text), path)
        return
    except ValueError as error:
        is_lines = isinstance(error, json.JSONDecodeError) and error.msg == "Extra data"
        if not is_lines and path.suffix.lower() == ".json":
            raise EvalError(f"{path} is not valid JSON: {error}. Correct it.") from None
    for number, line in enumerate(text.split("\n"), 1):
        if line := line.removeprefix("\ufeff").strip():  # Joined files have a mark each.
            try:
                row = json_document(line)
            except ValueError as error:
                cause = re.sub(r": line 1 (column \d+).*", r" at \1", str(error))
                raise EvalError(
                    f"{path}, line {number}: {cause}. Write each case as JSON on one line."
                ) from None
            yield f"line {number}", row


def _table_rows(text: str, path: Path, renamed: Mapping[str, str]) -> Iterator[Row]:
    def is_header(row: list[str]) -> bool:
        names = (_field_of(cell, renamed) or word(cell.partition(".")[0]) for cell in row)
        return not {"input", "output"}.isdisjoint(names)

    for line, row in rows_of(text, path, is_header):
        try:
            cells = {key: _cell(_field_of(key, renamed), cell) for key, cell in row.items()}
        except EvalError as error:
            raise EvalError(f"{path}, line {line}: {error}") from None
        yield f"line {line}", cells


def _cell(name: str | None, cell: str) -> Any:
    """A cell is text, unless its field has parts. Those are JSON, or words between commas."""
    text = cell.strip()
    if name in _STRUCTURED and text.startswith(("[", "{")):
        with contextlib.suppress(ValueError):
            return json_document(text)
        if name != "context":
            raise EvalError(f"The {name} {text!r:.80} is not valid JSON. Use double quotes.")
    if name in ("tags", "relevant", "evaluators"):
        return [part.strip() for part in text.split(",") if part.strip()]
    return text
