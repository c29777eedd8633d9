"""Installs each package alone, by the commands of `docs/install.md`, and runs its job."""

import functools
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .environments import Environment, job_of
from .programs import UV, refuse, run
from .wheelhouse import Wheelhouse, root_extras
from .workspace import Package, Workspace, is_ours

VERIFIER_MOST_MEGABYTES, VERIFIER_MOST_DISTRIBUTIONS = 15, 15
_HTTP_NAMES = """aiohttp django fastapi flask grpcio h11 h2 httpcore httpcore2 httplib2 httpx httpx2
    requests starlette tornado urllib3 uvicorn websockets werkzeug"""


@dataclass(frozen=True)
class Installs:
    workspace: Workspace
    wheels: Path
    house: Wheelhouse
    scratch: Path

    def cases(self) -> Iterator[tuple[str, Callable[[], str]]]:
        """The longest come first, so that a pool ends evenly."""
        for installer, source in (("pip", "folder"), ("uv", "git")):
            yield f"{installer} {source} all", functools.partial(self.root, installer, source)
        packages = self.workspace.packages
        for package in sorted(packages.values(), key=lambda one: len(self._needed(one))):
            for installer in ("pip", "uv"):
                for source in ("git", "wheel"):
                    check = functools.partial(self.alone, installer, source, package)
                    yield f"{installer} {source} {package.folder.name}", check
        for installer in ("pip", "uv"):
            for source in ("git", "wheel", "folder"):
                providers = packages["troth-providers"]
                check = functools.partial(self.alone, installer, source, providers, "socks")
                yield f"{installer} {source} providers[socks]", check

    def alone(self, installer: str, source: str, package: Package, extra: str | None = None) -> str:
        *siblings, _ = needed = self._needed(package)
        words = [self._word(source, one) for one in siblings] + [self._word(source, package, extra)]
        environment = self.install(
            f"{installer}-{source}-{job_of(package, extra)}", installer, words
        )
        refuse(origin_faults(environment, {one.name for one in needed}))
        if package.name == "troth-contract-verifier":
            refuse(verifier_faults(environment))
        return self._finish(environment, [job_of(package, extra)], "--bare")

    def root(self, installer: str, source: str) -> str:
        word = self._git_url if source == "git" else "."
        environment = self.install(f"{installer}-{source}-all", installer, [word])
        refuse(origin_faults(environment, {"troth", *self.workspace.packages}))
        jobs = ["cli", "postgres"]
        if installer == "uv":  # Both get the same third-party wheels.
            for name, extras in root_extras(self.workspace).items():
                jobs += [job_of(self.workspace.packages[name], one) for one in sorted(extras)]
        return self._finish(environment, jobs)

    def install(self, name: str, installer: str, words: list[str]) -> Environment:
        environment = Environment.create(self.scratch / name)
        program = [UV, "pip"] if installer == "uv" else [environment.python, "-m", "pip"]
        variables = self.house.variables(installer) | {"VIRTUAL_ENV": str(environment.folder)}
        in_clone = words[0].startswith((".", "packages/"))
        if in_clone and installer == "uv":  # Or it links a workspace's members to the clone.
            words = ["--no-editable", *words]
        cwd = self.workspace.root if in_clone else self.scratch
        run(*program, "install", *words, cwd=cwd, env=variables)
        return environment

    def _finish(self, environment: Environment, jobs: list[str], *arguments: str) -> str:
        size = f"{len(environment.installed())} distributions, {environment.megabytes():.1f} MB"
        note = environment.do(jobs, *arguments)
        shutil.rmtree(environment.folder)
        return size + note

    def _needed(self, package: Package) -> list[Package]:
        return self.workspace.with_siblings(package)

    @functools.cached_property
    def _git_url(self) -> str:
        """With a commit's hash, pip keeps the wheel that it builds, and so builds each once."""
        commit = run("git", "rev-parse", "HEAD", cwd=self.workspace.root).strip()
        return f"git+{self.workspace.root.as_uri()}@{commit}"

    def _word(self, source: str, package: Package, extra: str | None = None) -> str:
        folder, extras = f"packages/{package.folder.name}", f"[{extra}]" if extra else ""
        if source == "git":
            return f"{package.name}{extras} @ {self._git_url}#subdirectory={folder}"
        return f"{self.wheels / package.wheel if source == 'wheel' else folder}{extras}"


def origin_faults(environment: Environment, wanted: set[str]) -> Iterator[str]:
    ours = {name: one for name, one in environment.installed().items() if is_ours(name)}
    for name, distribution in ours.items():
        if distribution.read_text("direct_url.json") is None:
            yield f"{name} came from the registry, where it is a stranger's. Name its path or URL."
    if ours.keys() != wanted:
        yield f"Expected {', '.join(sorted(wanted))}; got {', '.join(sorted(ours))}."


def verifier_faults(environment: Environment) -> Iterator[str]:
    names, megabytes = environment.installed().keys(), environment.megabytes()
    for name in sorted(names & set(_HTTP_NAMES.split())):
        yield f"The verifier brings in {name}. It must have no HTTP client or web framework."
    if len(names) > VERIFIER_MOST_DISTRIBUTIONS or megabytes > VERIFIER_MOST_MEGABYTES:
        yield (
            f"The verifier installs {len(names)} distributions and {megabytes:.1f} MB; its limits "
            f"are {VERIFIER_MOST_DISTRIBUTIONS} and {VERIFIER_MOST_MEGABYTES} MB. Put what is new "
            f"behind an extra. It has: {', '.join(sorted(names))}."
        )
