"""What every test folder shares. `CONTRIBUTING.md` lists how CI differs."""

import compileall
import gc
import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent
IN_CI = os.environ.get("CI", "").lower() in ("true", "1")


@pytest.fixture(scope="session")
def server_setting():
    """A contributor may have no servers, but CI must not pass without them."""

    def read(variable):
        if value := os.environ.get(variable):
            return value
        reason = f'{variable} is not set. Run `eval "$(tools/servers start)"` first.'
        if IN_CI:
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)

    return read


@pytest.fixture
def pg_store_url(server_setting):
    """The URL of a store that starts empty, in a schema that is dropped afterwards."""
    server, schema = server_setting("TROTH_TEST_POSTGRES_URL"), f"test_{os.urandom(8).hex()}"
    yield f"{server}{'&' if '?' in server else '?'}schema={schema}"
    import psycopg

    with psycopg.connect(server, autocommit=True) as db:
        db.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE")


@pytest.fixture
def temporal_address(server_setting, monkeypatch):
    """A contributor's own key or namespace must not reach the test server."""
    for name in [name for name in os.environ if name.startswith("TEMPORAL_")]:
        monkeypatch.delenv(name)
    return server_setting("TROTH_TEST_TEMPORAL_ADDRESS")


@pytest.fixture(params=["sqlite", "postgres"])
def store_url(request, tmp_path):
    """Each kind of store that outlasts a process."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/runs.db"
    return request.getfixturevalue("pg_store_url")


@pytest.fixture(scope="session")
def needs():
    """`needs("git")` skips on a machine that has only Python, and fails in CI."""

    def check(*programs):
        for program in programs:
            if not shutil.which(program):
                (pytest.fail if IN_CI else pytest.skip)(f"It needs {program}. Install that first.")

    return check


@pytest.fixture
def unmeasured(monkeypatch):
    """For a test of what a new process imports, as coverage would import sqlite3 there."""
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="Also run the tests marked slow.")


def pytest_collection_modifyitems(config, items):
    if not (IN_CI or config.getoption("--slow")):
        for item in items:
            if item.get_closest_marker("slow"):
                item.add_marker(pytest.mark.skip(reason="It is slow. CI and --slow run it."))
    if workers := getattr(config, "workerinput", {}).get("workercount"):
        items[:] = _longest_lanes_first(items, share=len(items) // workers)


def _longest_lanes_first(items, share):
    """Each worker starts on its own share of the list, and idle ones steal from the ends.

    The model server takes one request at a time, so its tests go to one worker. Another starts on
    the tests that wait for browsers and servers. Quick ones then fill the gaps, and come last.
    """
    lanes = {"model": [], "waiting": [], "quick": []}
    for item in items:
        waits = item.nodeid.startswith("tests-integration")
        uses_model = "ollama" in getattr(item, "fixturenames", ())
        lanes["model" if uses_model else "waiting" if waits else "quick"].append(item)
    model, waiting, quick = lanes.values()
    room = max(0, share - len(model))
    return [*model, *quick[:room], *waiting, *quick[room:]]


def pytest_configure(config):
    if hasattr(config, "workerinput"):
        return
    # Many tests start Python, and under PYTHONDONTWRITEBYTECODE each would compile Troth anew.
    for source in ROOT.glob("packages/*/src"):
        compileall.compile_dir(source, quiet=2)


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """A spare worker uses the time that others spend waiting."""
    workers = yield
    return workers if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ else workers + 1


def pytest_ignore_collect(collection_path):
    """A source file with no doctest has no tests, and some import a whole framework."""
    if not collection_path.is_relative_to(ROOT):
        return None
    is_source = collection_path.relative_to(ROOT).parts[2:3] == ("src",)
    if is_source and collection_path.suffix == ".py" and b">>>" not in collection_path.read_bytes():
        return True
    return None


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The frameworks that tests import are a large heap, which the collector need never scan.

    Rewritten asserts are cached even under PYTHONDONTWRITEBYTECODE, or each worker redoes them.
    """
    gc.disable()
    setting, sys.dont_write_bytecode = sys.dont_write_bytecode, False
    try:
        return (yield)
    finally:
        sys.dont_write_bytecode = setting
        gc.freeze()
        gc.enable()
