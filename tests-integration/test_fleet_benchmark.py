"""Troth's side of the fleet's benchmark still runs, at a tiny size. No time is judged."""

import importlib
import sys
from pathlib import Path

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc."),
    # The servers are ended by their ids, and not through `Popen`.
    pytest.mark.filterwarnings(r"ignore:subprocess \d+ is still running:ResourceWarning"),
]


@pytest.fixture
def part(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "tools")
    return lambda name: importlib.import_module(f"benchmarks.fleet.{name}")


def test_every_part_checks_its_runs_and_gives_figures(part, server_setting):
    """One test, so that the servers start once."""
    server_setting("TROTH_TEST_TEMPORAL_ADDRESS")  # Where it is set, they are installed.
    steps, sizing = part("steps"), part("sizing")
    with part("servers").own_servers() as servers:
        shape, setups = steps.Shape("Three", runs=3, steps=2, rounds=1), steps.TROTH[:2]
        assert list(steps.measure(servers, setups, [shape])[shape]) == setups
        growth = part("workers").report(
            servers, most_workers=1, slots=2, waves=1, wait_seconds=0.01
        )
        assert "\n| 1 | " in growth
        assert "| WAL, KB a run | " in sizing.costs(servers, runs=2, trivial_runs=1)
        assert "| With one pause | " in sizing.histories(servers)
        assert "| 1 paused | 2 paused |" in sizing.memory(servers, together=2, paused=(1, 2))
        assert "| 3 runs | And 50 more |" in part("large_store").report(servers, runs=3, filler=50)


@pytest.mark.parametrize(
    ("result", "stored", "error"), [(1, [1, 2], "should count to 2"), (2, [1], r"stored \[1\]")]
)
async def test_a_wrong_result_or_a_lost_step_stops_it(part, result, stored, error):
    class Faulty:
        async def count(self, run_id, steps):
            return result

        async def stored(self, run_id):
            return stored

    with pytest.raises(RuntimeError, match=error):
        await part("side").seconds_for(Faulty(), runs=1, steps=2)
