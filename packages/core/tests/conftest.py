import pytest

from troth.core import Runner, step


@pytest.fixture
def db_url(tmp_path):
    return f"sqlite:///{tmp_path}/runs.db"


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def any_url(request, db_url):
    if request.param == "postgres":
        return request.getfixturevalue("pg_store_url")
    return "memory:" if request.param == "memory" else db_url


@pytest.fixture
async def runner(any_url):
    async with Runner(any_url) as runner:
        yield runner


@pytest.fixture
async def memory():
    """For logic that no store can change."""
    async with Runner("memory:") as runner:
        yield runner


@pytest.fixture
def done():
    return []


@pytest.fixture
def do(done):
    @step
    async def do(label):
        done.append(label)
        return label

    return do
