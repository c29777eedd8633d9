"""Installs every dependency at its declared lower bound, and runs the jobs or the tests there."""

import functools
import subprocess
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from .environments import Environment, job_of, variables_without
from .programs import UV, refuse, run
from .workspace import Package, Workspace, is_ours, lower_bound, name_of


def cases(
    workspace: Workspace, wheels: Path, scratch: Path
) -> Iterator[tuple[str, Callable[[], str]]]:
    """An extra may hold a base dependency above its bound, so extras are installed apart."""
    check = functools.partial(_check, workspace, wheels, scratch)
    everything = list(workspace.packages.values())
    for package in everything:
        if package.extras:
            jobs = [job_of(package, extra) for extra in package.extras]
            needed = workspace.with_siblings(package)
            name = f"lowest {package.folder.name}[{','.join(package.extras)}]"
            yield name, functools.partial(check, needed, package.optional, jobs)
    base = [need for package in everything for need in package.dependencies]
    yield "lowest all", functools.partial(check, everything, base, list(map(job_of, everything)))


def _check(
    workspace: Workspace,
    wheels: Path,
    scratch: Path,
    packages: list[Package],
    tested: Iterable[Requirement],
    jobs: list[str],
) -> str:
    environment = Environment.create(scratch / f"lowest-{jobs[0]}")
    bounded = _third_party(tested)
    others = _third_party(need for package in packages for need in package.dependencies)
    lines = sorted({*map(str, bounded), *map(str, others)})
    _install(workspace, environment, "--resolution=lowest-direct", "--only-binary=:all:", *lines)
    _install(workspace, environment, "--no-index", *(wheels / one.wheel for one in packages))
    refuse(false_bounds(environment, bounded))
    return f"{len({name_of(need) for need in bounded})} bounds" + environment.do(jobs)


def false_bounds(environment: Environment, needs: Iterable[Requirement]) -> list[str]:
    installed = environment.installed()
    found = {str(need): (lower_bound(need), installed[name_of(need)].version) for need in needs}
    return [
        f"{need} is untested: the lowest that installs from a wheel is {version}. Raise it to that."
        for need, (bound, version) in found.items()
        if Version(version) != bound
    ]


def run_suite(workspace: Workspace, scratch: Path, arguments: list[str]) -> int:
    """Run pytest with every bound forced, even where a test's own library asks for more."""
    packages = workspace.packages.values()
    needs = _third_party(need for one in packages for need in (*one.dependencies, *one.optional))
    pins = {
        f"{need.name}{sorted(need.extras) or ''}=={lower_bound(need)}".replace("'", "")
        for need in needs
    }
    (scratch / "pins.txt").write_text("\n".join(pins))
    environment = Environment.create(scratch / "suite")
    groups = workspace.settings["dependency-groups"]
    tools = [one for one in (*groups["dev"], *groups["release"]) if isinstance(one, str)]
    lines = [*pins, *(one for one in tools if not is_ours(Requirement(one).name))]
    _install(workspace, environment, "--override", scratch / "pins.txt", *lines)
    _install(workspace, environment, "--no-deps", *(f"--editable={one.folder}" for one in packages))
    refuse(false_bounds(environment, needs))
    variables = variables_without("PYTHON|VIRTUAL_ENV")
    variables["PATH"] = f"{environment.python.parent}:{variables['PATH']}"
    command = [str(environment.python), "-m", "pytest", *(arguments or ["packages"])]
    return subprocess.run(command, cwd=workspace.root, env=variables).returncode


def _third_party(needs: Iterable[Requirement]) -> list[Requirement]:
    return [need for need in needs if not is_ours(need.name)]


def _install(workspace: Workspace, environment: Environment, *words: str | Path) -> None:
    pinned = f"--exclude-newer={workspace.newest_allowed}"
    # From outside the workspace, whose settings would compile every file.
    run(UV, "pip", "install", "-p", environment.python, pinned, *words, cwd=environment.folder)
