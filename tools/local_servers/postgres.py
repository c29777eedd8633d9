"""Postgres with pgvector, whose data starts empty each time."""

import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from . import install, processes
from .processes import Command, ServerError

_PACKAGES = ("postgresql=18", "pgvector=0.8")
_GUEST = "nobody"  # Postgres refuses to run as root.
_ENVIRONMENT = {"PATH": os.defpath, "LC_ALL": "C"}


def start(folder: Path) -> dict[str, str]:
    secret = folder / "password"
    if (server := processes.running(folder)) is None:
        secret.touch(mode=0o600)
        secret.write_text(secrets.token_hex(16))
        installed = programs(folder)
        data = new_cluster(installed, _home(folder) / "cluster", secret.read_text())
        server = launch(folder, installed, data, processes.free_port(), {"fsync": "off"})
    return {"TROTH_TEST_POSTGRES_URL": url_of(server.port, secret.read_text())}


def url_of(port: int, password: str) -> str:
    return f"postgresql://troth:{password}@127.0.0.1:{port}/postgres"


def programs(folder: Path) -> Path:
    umask = os.umask(0o022)  # The guest must be able to run what root installs.
    try:
        return install.conda_programs(_home(folder), *_PACKAGES)
    finally:
        os.umask(umask)


def launch(
    folder: Path, programs: Path, data: Path, port: int, settings: Mapping[str, object]
) -> processes.Server:
    options = ["-h", "127.0.0.1", "-p", str(port), "-k", ""]
    options += [f"--{name}={value}" for name, value in settings.items()]
    command = _unprivileged([programs / "postgres", "-D", data, *options])
    server = processes.launch(folder, command, _ENVIRONMENT, port)
    # It listens a moment before it takes connections.
    probe: Command = [programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
    if not processes.wait(lambda: subprocess.run(probe).returncode == 0, seconds=30):
        raise ServerError(f"postgres takes no connections. See {folder / 'server.log'}.")
    return server


def new_cluster(programs: Path, cluster: Path, password: str) -> Path:
    shutil.rmtree(cluster, ignore_errors=True)
    cluster.mkdir(mode=0o700)
    (secret := cluster / "password").write_text(password)
    secret.chmod(0o644)  # Its folder keeps out all but the guest.
    if os.geteuid() == 0:
        shutil.chown(cluster, _GUEST)
    access = ["-U", "troth", "-A", "scram-sha-256", f"--pwfile={secret}"]
    # Real databases sort by a language's rules, which the "C" locale would hide from the tests.
    locale = ["-E", "UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
    initdb: Command = [programs / "initdb", "-D", cluster / "data", "--no-sync", *access, *locale]
    processes.run(_unprivileged(initdb), _ENVIRONMENT)
    return cluster / "data"


def _home(folder: Path) -> Path:
    """Where the programs and data go: a temporary folder, if the guest cannot enter ours."""
    if subprocess.run(_unprivileged(["test", "-x", folder])).returncode == 0:
        return folder
    link = folder / "elsewhere"
    if not link.exists() or link.stat().st_uid != os.geteuid():
        link.unlink(missing_ok=True)
        # TMPDIR may be as private as the checkout.
        link.symlink_to(tempfile.mkdtemp(prefix="troth-postgres-", dir="/tmp"))
        link.chmod(0o755)
    return link.resolve()


def _unprivileged(command: Command) -> Command:
    if os.geteuid() != 0:
        return command
    search = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])
    if (runuser := shutil.which("runuser", path=search)) is None:
        raise ServerError(
            "Postgres will not run as root, and `runuser` is missing. Install util-linux, or run "
            "this as another user."
        )
    return [runuser, "-u", _GUEST, "--", "env", "-C", "/", *command]
