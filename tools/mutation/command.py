"""Changes the code in small ways, and lists each change that no test notices."""

import argparse
import compileall
import fcntl
import os
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from mutation import excuses
from mutation.campaign import Campaign
from mutation.children import ToolError
from mutation.mutants import Mutant, mutants_of
from mutation.results import Results
from mutation.survey import take_survey
from mutation.targets import TARGETS, Target


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("tools/mutate", description=__doc__)
    add = parser.add_argument
    add("target", choices=TARGETS)
    add("only", nargs="*", help="Files, classes or functions: run.py, Run.commit, run.py:Run.")
    add("--fresh", action="store_true", help="Trust no earlier result.")
    add("--quick", type=float, metavar="SECONDS", help="Give a mutant only this much of its tests.")
    add("--tests", default="", metavar="REGEX", help="Try only the tests whose ids match.")
    add("--excused", action="store_true", help="Try excused mutants too, to find needless excuses.")
    return parser


def main() -> int:
    options = _parser().parse_intermixed_args()
    target = TARGETS[options.target]
    target.home.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        open(target.home / "lock", "w") as lock,
        tempfile.TemporaryDirectory(dir=_memory_folder(), ignore_cleanup_errors=True) as scratch,
    ):
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            print(f"Another run of {target.name} is under way. Wait for it.", file=sys.stderr)
            return 2
        try:
            _enter_copy(target, scratch)
            return _run(target, options)
        except ToolError as error:
            print(error, file=sys.stderr)
            return 2
        except KeyboardInterrupt:
            return 130


def _memory_folder() -> str | None:
    """Tests on SQLite spend most of their time in syncing the disk."""
    return "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


def _enter_copy(target: Target, scratch: str) -> None:
    target.refresh_copy()
    os.chdir(target.copy)
    folders = [str(folder) for folder in target.copy.glob("packages/*/src")]
    for folder in folders:
        compileall.compile_dir(folder, quiet=2)
    sys.path[:0] = folders
    # Servers are not used, so that the result is the same on every machine.
    for name in [name for name in os.environ if name == "CI" or name.startswith("TROTH_TEST_")]:
        del os.environ[name]
    os.environ.update(TMPDIR=scratch, PYTHONPATH=os.pathsep.join(folders))
    tempfile.tempdir = scratch


def _run(target: Target, options: argparse.Namespace) -> int:
    began = time.monotonic()
    every = [m for path in target.sources() for m in mutants_of(path, target.home / "mutants")]
    chosen = _chosen(every, options.only)
    excused = excuses.excused_names(target)
    survey = take_survey(target, fresh=options.fresh and not options.only)
    results = Results(target.home / "results.json", survey, every)
    tried = [mutant for mutant in chosen if options.excused or mutant.name not in excused]
    for mutant in tried if options.fresh else ():
        results.forget(mutant)
    try:
        Campaign(target, survey, results, options.quick, options.tests).run(
            [mutant for mutant in tried if not results.is_dead(mutant)]
        )
    finally:
        results.save()
    dead = {mutant.name for mutant in tried if results[mutant].status != "survived"}
    survivors = [m for m in tried if m.name not in dead and m.name not in excused]
    stale = (excused - {mutant.name for mutant in every}) | (excused & dead)
    print(excuses.listing(survivors), end="")
    for name in sorted(stale):
        print(f"Stale excuse: {name}")
    counts = Counter("excused" if m.name in excused else results[m].status for m in chosen)
    shown = ", ".join(f"{counts[s]} {s}" for s in ("killed", "timed out", "survived", "excused"))
    print(
        f"{len(chosen)} mutants: {shown}. {len(survey.tests())} tests, and {len(survey.slow)} "
        f"left out as slow. {time.monotonic() - began:.0f} s."
    )
    return int(bool(survivors or stale))


def _chosen(mutants: list[Mutant], wanted: list[str]) -> list[Mutant]:
    def names(mutant: Mutant) -> set[str]:
        file, parts = Path(mutant.path), mutant.function.split(".")
        within = {mutant.function, parts[0], parts[-1]}
        return {file.name, file.stem, *within, *(f"{file.name}:{name}" for name in within)}

    asked = {Path(name).name for name in wanted}
    if unknown := asked.difference(*map(names, mutants)):
        raise ToolError(f"No mutant is in {min(unknown)!r}. Name a file, a class or a function.")
    return [mutant for mutant in mutants if not asked or asked & names(mutant)]
