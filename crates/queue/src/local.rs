//! The in-process transport.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use billhook_store::outbox::Queue;
use tokio::sync::mpsc;

use crate::JobBatch;
use crate::consumer::Delivery;

/// The channel capacity in batches. It fits the relay's whole `MAX_PUBLISHED_JOBS`, even with one job per batch.
const CHANNEL_CAPACITY: usize = 2 * crate::relay::MAX_PUBLISHED_JOBS as usize;

type Channel = (mpsc::Sender<Delivery>, Option<mpsc::Receiver<Delivery>>);

#[derive(Clone, Default)]
pub(crate) struct Queues(Arc<Mutex<HashMap<Queue, Channel>>>);

impl Queues {
    fn with_queue<T>(&self, queue: &Queue, act: impl FnOnce(&mut Channel) -> T) -> T {
        let mut queues = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        act(queues.entry(queue.clone()).or_insert_with(|| {
            let (sender, receiver) = mpsc::channel(CHANNEL_CAPACITY);
            (sender, Some(receiver))
        }))
    }

    pub(crate) fn publish(&self, queue: &Queue, job_batch: JobBatch) {
        // A full queue holds earlier copies of the same jobs, so this batch can be dropped.
        let _ =
            self.with_queue(queue, |(sender, _)| sender.try_send(Delivery { jobs: job_batch.jobs.into(), ack: None }));
    }

    pub(crate) fn consume(&self, queue: &Queue) -> mpsc::Receiver<Delivery> {
        self.with_queue(queue, |(_, receiver)| receiver.take()).expect("a process has one consumer for each queue")
    }
}
