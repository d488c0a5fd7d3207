//! Carries a trace through rows, queues and batches, as a W3C `traceparent`.

use std::collections::HashMap;

use opentelemetry::Context;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::TraceContextExt;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::telemetry::exports_spans;

const TRACEPARENT: &str = "traceparent";

/// A span, which ends when its last clone is dropped, and the `traceparent` that makes the next step its child.
#[derive(Clone)]
pub struct TracedStep {
    pub span: Span,
    pub traceparent: String,
}

impl TracedStep {
    pub fn begin(span: Span) -> Self {
        Self { traceparent: get_traceparent(&span), span }
    }

    /// Makes `span` a child of the traceparent `parent`. If spans are not exported, `parent` is propagated unchanged.
    pub fn begin_after(parent: &str, span: Span) -> Self {
        if !exports_spans() {
            return Self { span, traceparent: parent.to_owned() };
        }
        // `set_parent` fails only for a span that is filtered out.
        let _ = span.set_parent(parse_context(parent));
        Self::begin(span)
    }
}

fn parse_context(traceparent: &str) -> Context {
    let carrier = HashMap::from([(TRACEPARENT.to_owned(), traceparent.to_owned())]);
    TraceContextPropagator::new().extract_with_context(&Context::new(), &carrier)
}

/// Returns the traceparent of `span`. If spans are not exported, returns that of a new, unsampled trace, whose id still
/// correlates the logs of one webhook.
pub fn get_traceparent(span: &Span) -> String {
    let mut carrier = HashMap::new();
    if exports_spans() {
        TraceContextPropagator::new().inject_context(&span.context(), &mut carrier);
    }
    let new = || format!("00-{:032x}-{:016x}-00", rand::random::<u128>() | 1, rand::random::<u64>() | 1);
    carrier.remove(TRACEPARENT).unwrap_or_else(new)
}

pub fn get_trace_id(traceparent: &str) -> &str {
    traceparent.split('-').nth(1).unwrap_or_default()
}

pub fn link_span<'a>(span: Span, others: impl IntoIterator<Item = &'a str>) -> Span {
    for other in others.into_iter().take_while(|_| exports_spans()) {
        span.add_link(parse_context(other).span().span_context().clone());
    }
    span
}

/// Starts the span of one transaction. It is the child of a single traceparent in `jobs`, and links to several.
pub fn start_database_span<'a>(summary: &'static str, mut jobs: impl ExactSizeIterator<Item = &'a str>) -> Span {
    let size = jobs.len();
    if size == 0 {
        return Span::none();
    }
    let span = tracing::info_span!(
        parent: None, "database", otel.name = summary, otel.kind = "client", db.system.name = "postgresql",
        db.query.summary = summary, db.operation.batch.size = (size > 1).then_some(size as i64),
    );
    if size == 1 { TracedStep::begin_after(jobs.next().unwrap_or_default(), span).span } else { link_span(span, jobs) }
}

/// Marks `span` as failed. It must have been created with `error.type` and `otel.status_code` as `Empty` fields.
pub fn mark_failed(span: &Span, cause: &str) {
    span.record("error.type", cause).record("otel.status_code", "ERROR");
}
