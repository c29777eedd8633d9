"""How spans reach the SDK. The model is scripted."""

import functools
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from msgspec.structs import replace
from opentelemetry import trace as otel
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF

from troth.core import Agent, Runner
from troth.core.testing import ScriptedModel
from troth.trace import Span, Trace, TraceError, export_to_otel


@pytest.fixture(scope="module")
def trace():
    with Runner() as runner:
        runner.run_sync(Agent(ScriptedModel(["Hej då"])), "Hi", run_id="r")
        return Trace.from_journal(runner.journal_sync("r"))


def with_steps(trace, count, output=None):
    """Each step is inside the one before it."""
    spans, times = (), {"started_at": trace.started_at, "ended_at": trace.ended_at}
    for n in reversed(range(count)):
        place = {"id": str(n), "parent_id": str(n - 1) if n else None, "children": spans}
        spans = (Span(kind="step", name="s", status="done", output=output, **place, **times),)
    return replace(trace, spans=spans)


def ids(spans):
    return {(span.context.trace_id, span.context.span_id) for span in spans}


def test_a_run_is_a_root_unless_it_is_given_a_parent(backend, trace):
    with backend.provider.get_tracer("app").start_as_current_span("request") as current:
        outer = current.get_span_context()
        root = backend.export(trace)[-1]
        assert (root.parent, otel.get_current_span()) == (None, current)
        assert int(backend.trace_id, 16) == root.context.trace_id != outer.trace_id
    for parent in (current, outer, otel.set_span_in_context(current)):
        chat, root = backend.export(trace, parent=parent)
        assert (root.parent.span_id, chat.context.trace_id) == (outer.span_id, outer.trace_id)


def test_a_run_has_the_same_ids_at_every_export(backend, make_backend, trace):
    first = ids(backend.export(trace))
    assert len(first) == 2
    assert ids(make_backend().export(Trace.from_json(trace.to_json()), content=True)) == first
    for other in (replace(trace, run_id="s"), replace(trace, started_at=trace.started_at - 1)):
        assert not {n for pair in ids(backend.export(other)) for n in pair} & set(sum(first, ()))
    shared = backend.provider.get_tracer(
        "troth.trace", schema_url=backend.export(trace)[0].instrumentation_scope.schema_url
    )
    assert shared.id_generator is backend.provider.id_generator


def test_a_users_own_ids_are_kept(make_backend, trace):
    class Fixed(RandomIdGenerator):
        def generate_trace_id(self):
            return 7

    assert make_backend(id_generator=Fixed()).export(trace)[0].context.trace_id == 7


@pytest.mark.parametrize(("queue", "count"), [(1, 20), (16, 200), (2048, 2100)])
def test_a_trace_larger_than_the_queue_loses_no_span(make_backend, trace, queue, count):
    class Slow(BatchSpanProcessor):
        """Its worker is never woken, like one that is waiting for a collector."""

        def __init__(self, exporter):
            super().__init__(exporter, max_queue_size=queue, max_export_batch_size=queue)
            self._batch_processor._max_export_batch_size = queue + 1

    backend = make_backend(Slow)
    try:
        assert len(ids(backend.export(with_steps(trace, count)))) == count + 1
    finally:
        backend.provider.shutdown()


def test_a_run_that_is_left_out_on_purpose_gives_no_id(make_backend, trace, monkeypatch):
    unsampled = make_backend(sampler=ALWAYS_OFF)
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    for backend in (unsampled, make_backend()):
        assert (backend.export(trace), backend.trace_id) == ([], None)


def test_what_would_be_silence_is_an_error(backend, make_backend, trace):
    closed = make_backend(BatchSpanProcessor).provider
    closed.shutdown()
    export = functools.partial(export_to_otel, trace)
    for attempt, message in [
        (lambda: export(otel.NoOpTracerProvider()), "No OpenTelemetry tracer provider"),
        (lambda: export(TracerProvider(shutdown_on_exit=False)), "no span processor"),
        (lambda: export(backend.exporter), "got InMemorySpanExporter"),
        (lambda: export(closed), "shut down"),
        (lambda: export(backend.provider, parent="00-ab"), "`parent` takes"),
        (lambda: export(backend.provider, content="false"), "True or False"),
        (lambda: export_to_otel("r", backend.provider), "Expected a trace"),
    ]:
        with pytest.raises(TraceError, match=message):
            attempt()
    assert backend.exporter.get_finished_spans() == ()


def test_a_new_process_is_told_of_the_extra_then_of_the_provider(trace, unmeasured):
    code = """
import sys
from troth.trace import Trace, TraceError, export_to_otel
def attempt():
    try:
        print(export_to_otel(Trace.from_json(sys.argv[1])))
    except TraceError as error:
        print(error)
assert not {"opentelemetry", "sqlite3"} & sys.modules.keys()
sys.modules["opentelemetry"] = None
attempt()
del sys.modules["opentelemetry"]
attempt()
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider, trace_api
trace_api.set_tracer_provider(provider := TracerProvider())
provider.add_span_processor(SpanProcessor())
attempt()
"""
    ran = subprocess.check_output([sys.executable, "-c", code, trace.to_json()], text=True)
    missing, not_set_up, trace_id = ran.splitlines()
    assert 'Run: pip install "opentelemetry-api>=' in missing
    assert not_set_up.startswith("No OpenTelemetry tracer provider is set up")
    assert len(bytes.fromhex(trace_id)) == 16


@pytest.fixture
def collector(monkeypatch):
    """A provider that sends OTLP over HTTP to a server of our own, and what that received."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            received.append(ExportTraceServiceRequest.FromString(body))
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        exporter = OTLPSpanExporter(f"http://127.0.0.1:{server.server_port}/v1/traces")
        provider = TracerProvider()
        provider.add_span_processor(BatchSpanProcessor(exporter))
        yield provider, received
        provider.shutdown()
        server.shutdown()


def test_otlp_over_http(collector, trace):
    provider, received = collector
    trace_id = export_to_otel(trace, provider, content=True)
    chat, root = received.pop().resource_spans[0].scope_spans[0].spans
    values = {attribute.key: attribute.value for attribute in chat.attributes}
    assert (root.name, root.kind) == ("invoke_agent agent", root.SPAN_KIND_INTERNAL)
    assert (chat.name, chat.kind) == ("chat scripted", chat.SPAN_KIND_CLIENT)
    assert (chat.trace_id.hex(), chat.parent_span_id) == (trace_id, root.span_id)
    assert abs(root.start_time_unix_nano / 1e9 - trace.started_at) < 1e-6
    assert values["gen_ai.usage.input_tokens"].int_value == trace.usage.input_tokens == 10
    assert "Hej då" in values["gen_ai.output.messages"].string_value

    export_to_otel(with_steps(trace, 30, output="x" * 100_000), provider, content=True)
    assert sum(len(one.resource_spans[0].scope_spans[0].spans) for one in received) == 31
    assert max(one.ByteSize() for one in received) < 1_200_000
