"""The public function, which imports the SDK only when it is called."""

from typing import TYPE_CHECKING

from troth.core import beta
from troth.core.diagnostics import missing_extra
from troth.core.journal import Journal
from troth.trace._errors import TraceError
from troth.trace._otel.conventions import Describer
from troth.trace._trace import Trace, as_trace

if TYPE_CHECKING:
    from opentelemetry.context import Context
    from opentelemetry.trace import Span, SpanContext, TracerProvider


@beta
def export_to_otel(
    trace: Trace | Journal,
    tracer_provider: "TracerProvider | None" = None,
    *,
    content: bool = False,
    parent: "Context | Span | SpanContext | None" = None,
) -> str | None:
    """Send a run as OpenTelemetry spans with its recorded times, and wait until they are flushed.

    Gives the trace's id in hex, or None if the provider's sampler or `OTEL_SDK_DISABLED` left the
    run out. The SDK logs an exporter's failure, and does not report it here. From async code,
    call this through `asyncio.to_thread`.

    Args:
        tracer_provider: The global one, if left out. `TraceError` is raised if none is set up.
        content: Whether to send prompts, replies, arguments, results, questions and the messages
            of errors. Secrets are masked, even in a trace that was made with `mask=False`.
        parent: What to put the run under. Without it the run is a root, whatever span is current.
    """
    trace = as_trace(trace)
    if not isinstance(content, bool):  # The text "false" must not switch it on.
        raise TraceError(f"`content` is True or False; got {content!r}.")
    try:
        from troth.trace._otel.sending import send
    except ModuleNotFoundError as error:
        message = missing_extra("Exporting to OpenTelemetry", "troth-trace", "otel", error)
        raise TraceError(message) from error
    spans = Describer(trace, content=content).spans()
    return send(spans, f"{trace.run_id}\0{trace.started_at!r}", tracer_provider, parent)
