//! Creates the spans for publishing and processing a job, following OpenTelemetry's messaging conventions.

use billhook_runtime::trace::TracedStep;
use billhook_store::outbox::Queue;

pub(crate) struct QueueTracer {
    pub system: &'static str,
    pub queue: Queue,
}

impl QueueTracer {
    pub(crate) fn publish(&self, job: i64, parent: &str) -> TracedStep {
        self.start_span("publish", "send", "producer", job, parent)
    }

    pub(crate) fn start_process_span(&self, job: i64, parent: &str) -> TracedStep {
        self.start_span("process", "process", "consumer", job, parent)
    }

    fn start_span(&self, name: &str, operation: &str, kind: &str, job: i64, parent: &str) -> TracedStep {
        let span = tracing::info_span!(
            "job", otel.name = format!("{name} {}", self.queue), otel.kind = kind, messaging.system = self.system,
            messaging.operation.name = name, "messaging.operation.type" = operation,
            messaging.destination.name = self.queue.name(), messaging.message.id = %job,
        );
        TracedStep::begin_after(parent, span)
    }
}
