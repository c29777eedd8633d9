"""Runs on workers: the queue is a gap, a sleep is running time, and neither is a crash."""

from troth.core import journal as j
from troth.trace import Trace


def test_a_sleep_counts_and_the_wait_for_a_worker_does_not():
    records = [
        j.RunStarted(0, 1, "flow"),
        j.RunQueued(0, "flow"),
        j.RunResumed(5, "flow"),
        j.CallStarted(5, "n", "", "node", "nap"),
        j.ValueRecorded(6, "v", "n", "sleep", 106.0),
        j.CallSuspended(6, "n", has_more=True),
        j.RunQueued(6, "flow", wake_at=106),
        j.RunResumed(150, "flow"),
        j.CallStarted(150, "n", "", "node", "nap"),
        j.CallFinished(151, "n"),
        j.RunStopped(151, "done"),
    ]
    trace = Trace.from_journal(journal := j.Journal("r", records))
    assert [(span.kind, span.seconds) for span in trace.spans] == [("node", 102)]
    assert trace.seconds == journal.seconds == 102
