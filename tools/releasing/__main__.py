"""Checks and builds a release. docs/releasing.md has the steps."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from . import api, api_fronts, building, lowest, sbom, versions, workflows
from .installs import Installs
from .programs import ROOT, ReleaseError
from .wheelhouse import Wheelhouse
from .workspace import Workspace

Check = tuple[str, Callable[[], str]]
COMMANDS = {
    "check": "all of the below but lowest-suite, as CI does",
    "versions": "check versions, ranges, bounds and imports",
    "api": "fail on a change that breaks the last release",
    "workflows": "lint .github/workflows",
    "build": "build every sdist and wheel",
    "sbom": "build, and write a CycloneDX 1.6 SBOM for each package",
    "installs": "install each package alone, and run its job",
    "lowest": "run the jobs with each dependency at its lower bound",
    "lowest-suite": "run pytest at the lower bounds; other arguments go to it",
}


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="tools/release", description=__doc__)
    top.set_defaults(jobs=1, only="", tag=None, accept=False, out=None)
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose in COMMANDS.items():
        add = commands.add_parser(name, help=purpose, description=purpose).add_argument
        if name in ("check", "installs", "lowest"):
            cores = min(os.cpu_count() or 1, 4)
            add("--jobs", type=_count, default=cores, help="how many checks run at once")
            add("--only", default="", metavar="TEXT", help="only checks with this in their name")
        if name in ("check", "versions"):
            add("--tag", help="a git tag that must match the version")
        if name in ("check", "build", "sbom"):
            kept = None if name == "check" else ROOT / "dist"
            add("--out", type=Path, default=kept, help="the folder to keep the built files in")
        if name == "api":
            add("--accept", action="store_true", help="make today's API the baseline")
    return top


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"give a whole number of 1 or more, not {text!r}")
    return int(text)


def main() -> int:
    options, rest = parser().parse_known_args()
    if rest and options.command != "lowest-suite":
        parser().error(f"unrecognized arguments: {' '.join(rest)}")
    try:
        with tempfile.TemporaryDirectory(prefix="troth-release-") as scratch:
            if options.command == "lowest-suite":
                return lowest.run_suite(Workspace.read(ROOT), Path(scratch), rest)
            _perform(options, Path(scratch).resolve())
    except ReleaseError as error:
        print(f"tools/release: {error}", file=sys.stderr)
        return 1
    return 0


def _perform(options: argparse.Namespace, scratch: Path) -> None:
    def wants(*commands: str) -> bool:
        return options.command in ("check", *commands)

    workspace, out = Workspace.read(ROOT), (options.out or scratch / "dist").resolve()
    checks: list[Check] = []
    if wants("versions"):
        checks.append(("versions", partial(versions.check, workspace, options.tag)))
    if wants("api"):
        checks.append(("api", partial(_api, workspace, options.accept)))
    if wants("workflows"):
        checks.append(("workflows", partial(workflows.lint, ROOT)))
    if wants("build", "sbom", "installs", "lowest"):
        workspace = workspace.committed_copy(scratch / "clone")
        _run_all([("build", partial(building.build, workspace, out))], jobs=1)
    if wants("sbom"):
        checks.append(("sbom", partial(sbom.write_all, workspace, out)))
    if wants("lowest"):
        checks += lowest.cases(workspace, out, scratch)
    if wants("installs"):
        house = Wheelhouse.stock(workspace, scratch / "registry")
        checks += Installs(workspace, out, house, scratch).cases()
    chosen = [check for check in checks if options.only in check[0]]
    if checks and not chosen:
        raise ReleaseError(f"No check has {options.only!r} in its name. Try 'uv wheel core'.")
    _run_all(chosen, options.jobs)


def _api(workspace: Workspace, accept: bool) -> str:
    now = api.describe(ROOT, workspace.version, api_fronts.of_troth())
    return (api.accept if accept else api.check)(ROOT, now)


def _run_all(checks: Iterable[Check], jobs: int) -> None:
    with ProcessPoolExecutor(jobs) as pool:
        failed = [name for name in pool.map(_run_one, checks) if name]
    if failed:
        raise ReleaseError(f"These checks failed: {'; '.join(failed)}.")


def _run_one(check: Check) -> str | None:
    (name, perform), start, failure = check, _cpu_seconds(), None
    try:
        said = perform()
    except ReleaseError as error:
        said, failure = f"\n{error}", name
    seconds = _cpu_seconds() - start
    print(
        f"{'FAILED' if failure else 'ok':6} {seconds:5.1f} CPU s  {name}: {said}\n",
        end="",
        flush=True,
    )
    return failure


def _cpu_seconds() -> float:
    return sum(os.times()[:4])


if __name__ == "__main__":
    sys.exit(main())
