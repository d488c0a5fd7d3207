//! The RabbitMQ transport. lapin's automatic recovery is disabled: after any error, a new connection is opened.

use std::time::{Duration, Instant};

use billhook_config::{self as settings, Settings, require};
use billhook_runtime::readiness::ReadinessState;
use billhook_runtime::retry::Backoff;
use billhook_store::outbox::Queue;
use futures_util::StreamExt;
use lapin::options::{BasicConsumeOptions, BasicPublishOptions, QueueDeclareOptions};
use lapin::protocol::{AMQPErrorKind, AMQPHardError, AMQPSoftError};
use lapin::tcp::OwnedTLSConfig;
use lapin::types::{AMQPValue, FieldTable, ShortString};
use lapin::uri::{AMQPScheme, AMQPUri};
use lapin::{BasicProperties, Channel, Confirmation, Connection, ConnectionProperties};
use prost::Message;
use tokio::sync::mpsc;

use crate::consumer::Delivery;
use crate::{Job, JobBatch, REPUBLISH_AFTER};

#[allow(unreachable_pub, reason = "generated")]
mod proto {
    include!(concat!(env!("OUT_DIR"), "/billhook.v1.rs"));
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("a RabbitMQ operation failed")]
    Broker(#[from] lapin::Error),
    #[error("RabbitMQ did not respond within 10 seconds; it may be blocked by a memory or disk alarm")]
    Timeout,
    #[error("RabbitMQ did not confirm a published message")]
    NotConfirmed,
    #[error("RabbitMQ closed the connection")]
    Closed,
}

/// The maximum number of unacknowledged batches per consumer. It is low so that replicas share a backlog.
const PREFETCH_COUNT: u16 = 8;

/// How long a queue must be unavailable before it is replaced. A queue that another connection is still creating is
/// also unavailable, and deleting it then leaves a name that RabbitMQ cannot declare again.
const MAX_QUEUE_UNAVAILABLE_TIME: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) struct Broker {
    uri: AMQPUri,
    prefix: String,
    /// The certificate of a private CA, in PEM.
    ca: Option<String>,
}

/// A dedicated connection and channel. On a shared connection, a RabbitMQ alarm that blocks a publisher would also
/// block a consumer's acks.
pub(crate) struct AmqpConnection {
    broker: Broker,
    channel: Channel,
    _connection: Connection,
}

async fn with_timeout<T>(work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    tokio::time::timeout(Duration::from_secs(10), work).await.unwrap_or(Err(Error::Timeout))
}

/// Returns whether `error` from `basic.consume` means that the quorum queue is unavailable. With no leader the call
/// times out, and with no member left it fails immediately.
fn is_queue_unavailable(error: &Error) -> bool {
    let Error::Broker(error) = error else { return matches!(error, Error::Timeout) };
    let lapin::ErrorKind::ProtocolError(error) = error.kind() else { return false };
    matches!(
        error.kind(),
        AMQPErrorKind::Hard(AMQPHardError::INTERNALERROR) | AMQPErrorKind::Soft(AMQPSoftError::NOTFOUND)
    )
}

impl Broker {
    pub(crate) fn from_settings(settings: &Settings) -> Result<Self, settings::Error> {
        let broker = &settings.broker;
        let uri = require!(broker, url)?.expose().parse::<AMQPUri>();
        let mut uri =
            uri.map_err(|_| broker.source.invalid_value_error("url", "must be like amqp://user:password@host/%2f"))?;
        uri.query.heartbeat.get_or_insert(10);
        if uri.vhost.is_empty() {
            // By the AMQP URI specification a trailing slash names the empty virtual host, but users mean the default.
            uri.vhost = "/".into();
        }
        let read = |path| std::fs::read_to_string(path).ok().filter(|pem| pem.contains("BEGIN CERTIFICATE"));
        let ca = broker.ca.as_ref().map(read);
        if ca.is_some() && uri.scheme != AMQPScheme::AMQPS {
            return Err(broker
                .source
                .invalid_value_error("ca", "has no effect unless the address starts with amqps://"));
        }
        Ok(Self {
            uri,
            ca: ca
                .map(|pem| {
                    pem.ok_or_else(|| broker.source.invalid_value_error("ca", "must name a readable PEM certificate"))
                })
                .transpose()?,
            prefix: broker.prefix.clone(),
        })
    }

    fn name(&self, queue: &Queue) -> ShortString {
        format!("{}.{queue}", self.prefix).into()
    }

    pub(crate) async fn open(&self, queues: &[Queue]) -> Result<AmqpConnection, Error> {
        billhook_runtime::http::choose_tls_provider();
        let mut arguments = FieldTable::default();
        arguments.insert("x-queue-type".into(), AMQPValue::LongString("quorum".into()));
        // The relay republishes a job before this TTL expires, so a queue with no consumer does not grow. For the same
        // reason there is no dead-letter queue: dead letters are database rows.
        arguments.insert("x-message-ttl".into(), AMQPValue::LongLongInt(2 * REPUBLISH_AFTER.as_millis() as i64));
        let amqp_connection = with_timeout(async {
            let properties = ConnectionProperties::default().with_connection_name("billhook".into());
            let (tls, runtime) =
                (OwnedTLSConfig { cert_chain: self.ca.clone(), identity: None }, lapin::runtime::default_runtime()?);
            let connection = Connection::connect_uri_with_config(self.uri.clone(), properties, tls, runtime).await?;
            let channel = connection.create_channel().await?;
            channel.confirm_select(Default::default()).await?;
            for queue in queues {
                let durable = QueueDeclareOptions { durable: true, ..Default::default() };
                channel.queue_declare(self.name(queue), durable, arguments.clone()).await?;
            }
            Ok(AmqpConnection { broker: self.clone(), channel, _connection: connection })
        })
        .await;
        metrics::gauge!("billhook_broker_up").set(u8::from(amqp_connection.is_ok()));
        amqp_connection
    }

    pub(crate) fn consume(&self, queue: Queue, readiness: ReadinessState) -> mpsc::Receiver<Delivery> {
        let (sender, receiver) = mpsc::channel(PREFETCH_COUNT.into());
        let (broker, dependency_name) = (self.clone(), format!("the queue {queue}"));
        readiness.set_status(&dependency_name, false);
        tokio::spawn(async move {
            let (mut backoff, mut unavailable_since) = (Backoff::for_reconnect(), None);
            let supervise = async {
                loop {
                    let on_ready = || {
                        readiness.set_status(&dependency_name, true);
                        backoff.reset();
                    };
                    let Err(error) = broker.forward_deliveries(&queue, &sender, &mut unavailable_since, on_ready).await;
                    readiness.set_status(&dependency_name, false);
                    tracing::warn!(%queue, error = billhook_runtime::format_error_chain(&error), "cannot consume from the queue; will reconnect");
                    tokio::time::sleep(backoff.next_delay()).await;
                }
            };
            tokio::select! {
                () = sender.closed() => {}
                () = supervise => {}
            }
        });
        receiver
    }

    /// Deletes `queue` so that the next connection recreates it. A quorum queue that has lost its log or its majority
    /// can be declared, but never elects a leader again. No job is lost, because each is also in the outbox.
    async fn delete_queue(&self, queue: &Queue) -> Result<(), Error> {
        tracing::warn!(%queue, "the queue does not answer, though RabbitMQ does; replacing it");
        let amqp_connection = self.open(&[]).await?;
        with_timeout(async {
            Ok(amqp_connection.channel.queue_delete(self.name(queue), Default::default()).await.map(drop)?)
        })
        .await
    }

    async fn forward_deliveries(
        &self,
        queue: &Queue,
        sender: &mpsc::Sender<Delivery>,
        unavailable_since: &mut Option<Instant>,
        on_ready: impl FnOnce(),
    ) -> Result<std::convert::Infallible, Error> {
        let amqp_connection = self.open(std::slice::from_ref(queue)).await?;
        let started_at = Instant::now();
        let stream = with_timeout(async {
            amqp_connection.channel.basic_qos(PREFETCH_COUNT, Default::default()).await?;
            Ok(amqp_connection
                .channel
                .basic_consume(self.name(queue), "".into(), BasicConsumeOptions::default(), FieldTable::default())
                .await?)
        })
        .await;
        let is_unavailable = stream.as_ref().is_err_and(is_queue_unavailable);
        *unavailable_since = unavailable_since.or(Some(started_at)).filter(|_| is_unavailable);
        if unavailable_since.take_if(|since| since.elapsed() >= MAX_QUEUE_UNAVAILABLE_TIME).is_some() {
            self.delete_queue(queue).await?;
        }
        let mut stream = stream?;
        on_ready();
        loop {
            // The stream also ends when the broker cancels the consumer.
            let delivery = stream.next().await.ok_or(Error::Closed)??;
            let message = proto::Parcel::decode(delivery.data.as_slice()).unwrap_or_else(|error| {
                tracing::warn!(%queue, %error, "dropped a broker message that is not a batch of jobs");
                proto::Parcel::default()
            });
            let jobs = message.jobs.into_iter().map(|proto::Job { id, traceparent }| Job { id, traceparent }).collect();
            let acker = delivery.acker;
            let ack = async move { _ = acker.ack(Default::default()).await };
            sender.send(Delivery { jobs, ack: Some(Box::pin(ack)) }).await.map_err(|_| Error::Closed)?;
        }
    }
}

impl AmqpConnection {
    pub(crate) async fn publish(&self, job_batches: Vec<(&Queue, JobBatch)>) -> Result<(), Error> {
        if !self.channel.status().connected() {
            return Err(Error::Closed);
        }
        with_timeout(async {
            let mut confirms = Vec::new();
            for (queue, job_batch) in job_batches {
                let options = BasicPublishOptions { mandatory: true, ..Default::default() };
                let properties = BasicProperties::default()
                    .with_delivery_mode(2)
                    .with_content_type("application/protobuf".into())
                    .with_type("billhook.v1.Parcel".into());
                let jobs = job_batch.jobs.into_iter().map(|Job { id, traceparent }| proto::Job { id, traceparent });
                let body = proto::Parcel { jobs: jobs.collect() }.encode_to_vec();
                confirms.push(
                    self.channel.basic_publish("".into(), self.broker.name(queue), options, &body, properties).await?,
                );
            }
            for confirm in confirms {
                // RabbitMQ also acks an unroutable message, and its `basic.return` can be attached to another message's
                // confirm. So anything but a plain ack fails the whole batch.
                if !matches!(confirm.await?, Confirmation::Ack(None)) {
                    return Err(Error::NotConfirmed);
                }
            }
            Ok(())
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use lapin::protocol::AMQPError;

    use super::*;

    #[test]
    fn a_queue_without_a_leader_or_without_members_is_unavailable() {
        let build_error = |kind| Error::Broker(lapin::ErrorKind::ProtocolError(AMQPError::new(kind, "".into())).into());
        let errors = [
            Error::Timeout,
            build_error(AMQPErrorKind::Hard(AMQPHardError::INTERNALERROR)),
            build_error(AMQPErrorKind::Soft(AMQPSoftError::NOTFOUND)),
            build_error(AMQPErrorKind::Soft(AMQPSoftError::ACCESSREFUSED)),
            Error::Closed,
        ];
        assert_eq!(errors.each_ref().map(is_queue_unavailable), [true, true, true, false, false]);
    }
}
