//! Consumes jobs from a queue, in batches whose maximum size the caller chooses.

use std::collections::VecDeque;

use billhook_runtime::trace::TracedStep;
use futures_util::future::BoxFuture;
use tokio::sync::mpsc;

use crate::{Job, QueueTracer};

pub(crate) struct Delivery {
    pub jobs: VecDeque<Job>,
    /// Acknowledges the delivery when it is polled.
    pub ack: Option<BoxFuture<'static, ()>>,
}

/// A job returned by [`Consumer::next`]. Its span ends when the `Task` is dropped.
pub struct Task {
    pub job: i64,
    pub step: TracedStep,
}

pub struct Consumer {
    tracer: QueueTracer,
    deliveries: mpsc::Receiver<Delivery>,
    /// A delivery whose remaining jobs did not fit in the previous batch.
    open: Option<Delivery>,
    pending_acks: Vec<BoxFuture<'static, ()>>,
}

impl Consumer {
    pub(crate) fn new(tracer: QueueTracer, deliveries: mpsc::Receiver<Delivery>) -> Self {
        Self { tracer, deliveries, open: None, pending_acks: Vec::new() }
    }

    /// Waits for at least one job, and returns up to `max_job_count` received jobs. Each call acknowledges the deliveries that
    /// earlier calls returned in full. Cancel-safe.
    pub async fn next(&mut self, max_job_count: usize) -> Vec<Task> {
        for ack in self.pending_acks.drain(..) {
            // A lost acknowledgement only causes one redelivery of jobs that are already finished.
            tokio::spawn(ack);
        }
        if self.open.is_none() {
            self.open = self.deliveries.recv().await;
        }
        if self.open.is_none() {
            return std::future::pending().await;
        }
        let mut jobs = Vec::new();
        while jobs.len() < max_job_count
            && let Some(mut delivery) = self.open.take().or_else(|| self.deliveries.try_recv().ok())
        {
            jobs.extend(delivery.jobs.drain(..delivery.jobs.len().min(max_job_count - jobs.len())));
            if delivery.jobs.is_empty() {
                self.pending_acks.extend(delivery.ack);
            } else {
                self.open = Some(delivery);
            }
        }
        jobs.into_iter()
            .map(|job| Task { job: job.id, step: self.tracer.start_process_span(job.id, &job.traceparent) })
            .collect()
    }
}
