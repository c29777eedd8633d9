"""Prints each package's coverage from coverage.py's JSON, whose own total blends in the lines."""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

LEAST = 0.9

totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
for path, file in json.loads(Path(sys.argv[1]).read_text())["files"].items():
    counts = {name: n for name, n in file["summary"].items() if isinstance(n, int)}
    totals[Path(path).parts[1]].update(counts)

print("| Package | Branches | Lines |\n|---|---|---|")
shares = {name: of["covered_branches"] / of["num_branches"] for name, of in totals.items()}
for name, of in sorted(totals.items()):
    print(f"| {name} | {shares[name]:.1%} | {of['covered_lines'] / of['num_statements']:.1%} |")
if low := [name for name, share in shares.items() if share < LEAST]:
    sys.exit(f"Under {LEAST:.0%} of branches: {', '.join(low)}.")
