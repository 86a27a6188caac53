"""Exports one trace with the OpenTelemetry SDK, with a span for each argument."""

import sys

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor


def export(steps: list[str]) -> None:
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    tracer = provider.get_tracer("shop")
    with tracer.start_as_current_span("order"):
        for step in steps:
            with tracer.start_as_current_span(step, attributes={"items": 2}):
                pass
    provider.shutdown()


export(sys.argv[1:])
