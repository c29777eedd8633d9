from troth.core import Runner, step
from troth.trace import Trace, export_to_otel, trace_to_html


@step
def double(n: int) -> int:
    return 2 * n


with Runner() as runner:
    runner.run_sync(double, 21, run_id="r1")
    trace = Trace.from_journal(runner.journal_sync("r1"))
assert [(span.name, span.output) for span in trace.walk()] == [("double", 42)]
assert "double" in trace_to_html(trace)


def without_extras(refused):
    refused(lambda: export_to_otel(trace), "trace", "otel")
