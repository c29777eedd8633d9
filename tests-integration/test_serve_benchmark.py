"""The server's benchmark still runs, at a small size. No time is judged."""

import importlib
import sys
from pathlib import Path

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc."),
]


@pytest.fixture
def compare(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "tools")
    return importlib.import_module("benchmarks.serve.compare")


def test_500_runs_stream_at_once_and_none_is_lost(compare):
    figures = compare.crowd(compare.TROTH, compare.client.by_chat, 500, gap_ms=0)
    assert figures["Streams lost or incomplete"] == 0


def test_the_other_parts_check_their_streams_and_give_figures(compare):
    assert compare.beside_a_flood(5, stalled=2, pieces=50)["Peak memory, MB"] > 0
    assert "| After runs | 40 | 80 |" in compare.memory_table(80, marks=2)
    assert not compare.client.Heard([0, 2], has_ended=True).is_whole(compare.Script(3))
