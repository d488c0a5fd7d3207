//! Distributes the jobs stored in PostgreSQL: the outbox relay, and its RabbitMQ and in-process transports.
//!
//! A transport carries only row ids, and needs no delivery guarantee. A lost job is republished, and a duplicate is
//! ignored because its row is already finished.

#[cfg(feature = "rabbitmq")]
mod amqp;
mod consumer;
mod local;
mod relay;
mod relay_notifier;
mod tracer;

use std::time::Duration;

use billhook_config::{self as settings, Settings};
use billhook_runtime::readiness::ReadinessState;
use billhook_store::outbox::Queue;

pub use self::consumer::{Consumer, Task};
pub use self::relay::Relay;
pub use self::relay_notifier::{PublishPermit, RelayNotifier};
use self::tracer::QueueTracer;

/// How long a published job may stay unfinished before it is published again.
const REPUBLISH_AFTER: Duration = Duration::from_secs(30);

/// A job as a transport carries it.
#[derive(Clone)]
struct Job {
    id: i64,
    traceparent: String,
}

/// One message of a transport.
#[derive(Default)]
struct JobBatch {
    jobs: Vec<Job>,
}

#[cfg(feature = "rabbitmq")]
use self::amqp::Error;
/// The in-process transport cannot fail.
#[cfg(not(feature = "rabbitmq"))]
type Error = std::convert::Infallible;

#[derive(Clone)]
pub struct QueueClient(Transport);

#[derive(Clone)]
enum Transport {
    #[cfg(feature = "rabbitmq")]
    Amqp(amqp::Broker),
    Local(local::Queues),
}

impl QueueClient {
    /// Creates a RabbitMQ client, which services in separate processes require.
    pub fn new_rabbitmq(settings: &Settings) -> Result<Self, settings::Error> {
        cfg_select! {
        feature = "rabbitmq" => amqp::Broker::from_settings(settings).map(|broker| Self(Transport::Amqp(broker))),
        _ => Err(settings.broker.source.invalid_value_error("url", "needs a build with the default features")),
        }
    }

    pub fn new_local() -> Self {
        Self(Transport::Local(local::Queues::default()))
    }

    /// Creates a RabbitMQ client if `broker.url` is set, and otherwise an in-process client.
    pub fn for_one_process(settings: &Settings) -> Result<Self, settings::Error> {
        match settings.broker.url {
            Some(_) => Self::new_rabbitmq(settings),
            None => Ok(Self::new_local()),
        }
    }

    /// Opens one test connection. Returns the formatted error chain if that fails.
    pub async fn check_connection(&self) -> Result<(), String> {
        self.open_publisher(&[]).await.map(drop).map_err(|error| billhook_runtime::format_error_chain(&error))
    }

    /// Consumes `queue` until the returned `Consumer` is dropped, reconnecting after every outage.
    #[cfg_attr(not(feature = "rabbitmq"), allow(unused_variables))]
    pub fn consume(&self, queue: &Queue, readiness: &ReadinessState) -> Consumer {
        Consumer::new(
            self.create_tracer(queue),
            match &self.0 {
                #[cfg(feature = "rabbitmq")]
                Transport::Amqp(broker) => broker.consume(queue.clone(), readiness.clone()),
                Transport::Local(queues) => queues.consume(queue),
            },
        )
    }

    fn create_tracer(&self, queue: &Queue) -> QueueTracer {
        QueueTracer {
            system: if matches!(self.0, Transport::Local(_)) { "in_process" } else { "rabbitmq" },
            queue: queue.clone(),
        }
    }

    #[cfg_attr(not(feature = "rabbitmq"), allow(unused_variables))]
    async fn open_publisher(&self, queues: &[Queue]) -> Result<Publisher, Error> {
        Ok(match &self.0 {
            #[cfg(feature = "rabbitmq")]
            Transport::Amqp(broker) => Publisher::Amqp(Box::new(broker.open(queues).await?)),
            Transport::Local(queues) => Publisher::Local(queues.clone()),
        })
    }
}

enum Publisher {
    #[cfg(feature = "rabbitmq")]
    Amqp(Box<amqp::AmqpConnection>),
    Local(local::Queues),
}

impl Publisher {
    /// Returns once the transport has accepted all `job_batches`. If there are none, only checks the connection.
    async fn publish(&self, job_batches: Vec<(&Queue, JobBatch)>) -> Result<(), Error> {
        match self {
            #[cfg(feature = "rabbitmq")]
            Self::Amqp(link) => link.publish(job_batches).await,
            Self::Local(queues) => {
                job_batches.into_iter().for_each(|(queue, job_batch)| queues.publish(queue, job_batch));
                Ok(())
            }
        }
    }
}
