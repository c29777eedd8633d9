"""Mutants that cannot change behaviour, each with its reason."""

import json
import tomllib
from collections import defaultdict
from pathlib import Path

from mutation.mutants import Mutant
from mutation.targets import Target


def path_of(target: Target) -> Path:
    return Path(__file__).with_name("excused") / f"{target.name}.toml"


def excused_names(target: Target) -> set[str]:
    """The file has a table for each function, from a reason to the changes that it excuses."""
    tables = tomllib.loads(path_of(target).read_text())
    return {
        f"{place}: {change}"
        for place, reasons in tables.items()
        for changes in reasons.values()
        for change in changes
    }


def listing(mutants: list[Mutant]) -> str:
    """Quoted as in the file, so that a line can be pasted there."""
    places = defaultdict(list)
    for mutant in mutants:
        text = mutant.change
        quoted = json.dumps(text, ensure_ascii=False) if "'" in text else f"'{text}'"
        places[mutant.place].append(f"    {quoted},  # line {mutant.lines[0]}\n")
    return "".join(f'["{place}"]\n{"".join(lines)}' for place, lines in places.items())
