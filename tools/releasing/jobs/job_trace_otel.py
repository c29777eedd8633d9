from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter  # noqa: F401
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from troth.core import Runner, step
from troth.trace import Trace, export_to_otel


@step
def double(n: int) -> int:
    return 2 * n


with Runner() as runner:
    runner.run_sync(double, 21, run_id="r1")
    trace = Trace.from_journal(runner.journal_sync("r1"))
exporter, provider = InMemorySpanExporter(), TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(exporter))
export_to_otel(trace, provider)
assert any("double" in span.name for span in exporter.get_finished_spans())
