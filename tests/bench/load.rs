//! The load generator, which posts signed events, and a fake Resend. Both are minimal, because they share the CPU with
//! the services under test.

use std::collections::HashSet;
use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use billhook_testkit::story::{DAY, Shape, Story};
use futures_util::future::try_join_all;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use super::median;
use crate::cluster::SECRET;

const CONNECTION_COUNT: usize = 64;
/// A placeholder in each id of the sample event. It is replaced with a random number of the same length.
const ID_PLACEHOLDER: &str = "XXXXXXXXXXXXXXXXXXXX";

/// Builds an `invoice.paid` event of 4.5 KB.
pub(super) fn build_paid_invoice() -> String {
    let mut s = Story::new(Shape::Current, jiff::Timestamp::now().as_second(), ID_PLACEHOLDER);
    let (customer, price) = (s.add_customer(&format!("{ID_PLACEHOLDER}@example.com")), s.add_price("Pro", 4900));
    let subscription = s.add_subscription(&customer, &price, json!({}));
    // Stripe's invoices are mostly fields that are null.
    let unset: serde_json::Value = (0..85).map(|n| (format!("an_optional_field_{n}"), None::<()>)).collect();
    let invoice = s.add_invoice(&subscription, unset);
    format!("{:<4500}", s.pay_invoice(&invoice).event.to_string())
}

/// Builds the events that create a customer and a 30-day trial, one event per line.
pub(super) fn new_trial() -> String {
    let mut s = Story::new(Shape::Current, jiff::Timestamp::now().as_second(), ID_PLACEHOLDER);
    let (customer, price) =
        (s.add_customer(&format!("{ID_PLACEHOLDER}@example.com")), s.add_price_without_event("Pro", 4900));
    let trial = json!({"status": "trialing", "trial_end": s.time(30 * DAY)});
    s.add_subscription(&customer, &price, trial);
    s.deliveries.iter().map(|delivery| format!("{}\n", delivery.event)).collect()
}

/// Returns a copy of `sample` with unique ids.
pub(super) fn randomize_ids(sample: &str) -> String {
    sample.replace(ID_PLACEHOLDER, &format!("{:020}", rand::random::<u64>()))
}

fn header<'a>(head: &'a str, name: &str) -> Option<&'a str> {
    head.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim()))
}

/// Reads one HTTP message into `body`, and returns its start line and headers in lower case. Returns `None` if the peer
/// has disconnected.
async fn read(socket: &mut BufReader<TcpStream>, body: &mut Vec<u8>) -> Option<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        socket.read_line(&mut head).await.ok().filter(|&count| count > 0)?;
    }
    head.make_ascii_lowercase();
    body.resize(header(&head, "content-length")?.parse().ok()?, 0);
    socket.read_exact(body).await.ok()?;
    Some(head)
}

/// The emails that the fake provider has received. Requests with the same idempotency key count as one email.
#[derive(Default)]
struct SentEmails {
    keys: HashSet<String>,
    bytes: usize,
    latest: Option<Instant>,
}

async fn serve_fake_provider(listener: TcpListener, counts: watch::Sender<SentEmails>) {
    while let Ok((socket, _)) = listener.accept().await {
        let (mut socket, mut body, counts) = (BufReader::with_capacity(1 << 15, socket), Vec::new(), counts.clone());
        tokio::spawn(async move {
            while let Some(head) = read(&mut socket, &mut body).await {
                counts.send_modify(|sent| {
                    sent.keys.extend(header(&head, "idempotency-key").map(str::to_owned));
                    (sent.bytes, sent.latest) = (sent.bytes + body.len(), Some(Instant::now()));
                });
                let reply = format!(
                    "HTTP/1.1 200 OK\r\nContent-Length: 19\r\n\r\n{{\"id\":\"{:010}\"}}",
                    counts.borrow().keys.len()
                );
                socket.write_all(reply.as_bytes()).await?;
            }
            std::io::Result::Ok(())
        });
    }
}

/// Builds a signed request for each line of `count` copies of `sample`. Each copy has unique ids.
fn requests(sample: &str, count: usize) -> Vec<String> {
    let request = |body: &str| {
        let signature = billhook_stripe::signature::sign(SECRET, body.as_bytes(), jiff::Timestamp::now().as_second());
        let head = "POST /webhooks/stripe HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json";
        format!("{head}\r\nStripe-Signature: {signature}\r\nContent-Length: {}\r\n\r\n{body}", body.len())
    };
    (0..count).flat_map(|_| Vec::from_iter(randomize_ids(sample).lines().map(request))).collect()
}

/// Posts `requests` sequentially, and returns the start time and duration of each.
async fn post(port: u16, requests: &[String]) -> anyhow::Result<Vec<(Instant, Duration)>> {
    let mut socket = BufReader::new(TcpStream::connect(("127.0.0.1", port)).await?);
    let (mut times, mut reply) = (Vec::new(), Vec::new());
    for request in requests {
        let started_at = Instant::now();
        socket.write_all(request.as_bytes()).await?;
        let status =
            read(&mut socket, &mut reply).await.context("ingress sent no response with a Content-Length header")?;
        ensure!(status.starts_with("http/1.1 2"), "ingress answered {status}");
        times.push((started_at, started_at.elapsed()));
    }
    Ok(times)
}

pub(super) struct LoadGenerator {
    pub port: u16,
    pub provider: String,
    counts: watch::Receiver<SentEmails>,
}

pub(super) struct Measurement {
    pub rate: f64,
    pub email_bytes: usize,
    p99: Duration,
}

impl fmt::Display for Measurement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>6.0}; 99% acknowledged in {:.1?}", self.rate, self.p99)?;
        if self.email_bytes > 0 { write!(f, "; emails of {} bytes", self.email_bytes) } else { Ok(()) }
    }
}

impl LoadGenerator {
    pub(super) async fn new(port: u16) -> std::io::Result<Self> {
        let (listener, (counter, counts)) =
            (TcpListener::bind("127.0.0.1:0").await?, watch::channel(SentEmails::default()));
        let provider = format!("http://{}", listener.local_addr()?);
        tokio::spawn(serve_fake_provider(listener, counter));
        Ok(Self { port, provider, counts })
    }

    /// Posts a third of `events` as a warm-up before the measurement.
    pub(super) async fn warm_up(&self, events: usize, is_mailed: bool) -> anyhow::Result<()> {
        self.measure(events / 3, is_mailed).await?;
        tokio::time::sleep(Duration::from_secs(1)).await;
        Ok(())
    }

    /// Posts the lines of `sample` at least `events` times, each as soon as a connection is free. All requests are
    /// signed in advance, so ingress must accept them within the 5-minute signature tolerance.
    pub(super) async fn post(&self, sample: &str, events: usize) -> anyhow::Result<Vec<(Instant, Duration)>> {
        let (connections, requests_per_connection) = (CONNECTION_COUNT.min(events), events.div_ceil(CONNECTION_COUNT));
        let all = Vec::from_iter((0..connections).map(|_| requests(sample, requests_per_connection)));
        Ok(try_join_all(all.iter().map(|requests| post(self.port, requests))).await?.concat())
    }

    /// Waits until the provider has received `count` emails in total, and returns their total size in bytes.
    pub(super) async fn await_emails(&self, count: usize) -> anyhow::Result<usize> {
        let mut counts = self.counts.clone();
        let all = tokio::time::timeout(Duration::from_secs(300), counts.wait_for(|sent| sent.keys.len() >= count));
        Ok(all.await.context("the provider did not receive all emails within 300 seconds")??.bytes)
    }

    /// Measures throughput from the first request until the last response or, if `is_mailed`, the last email.
    pub(super) async fn measure(&self, events: usize, is_mailed: bool) -> anyhow::Result<Measurement> {
        let (emails, bytes) = (self.counts.borrow().keys.len(), self.counts.borrow().bytes);
        let mut times = self.post(&build_paid_invoice(), events).await?;
        let all_bytes = if is_mailed { self.await_emails(emails + times.len()).await? } else { bytes };
        let first = times.iter().map(|(started_at, _)| *started_at).min().context("no events were posted")?;
        let last_reply = times.iter().map(|(started_at, duration)| *started_at + *duration).max().unwrap_or(first);
        let duration = last_reply.max(self.counts.borrow().latest.unwrap_or(first)) - first;
        times.sort_by_key(|(_, duration)| *duration);
        Ok(Measurement {
            rate: times.len() as f64 / duration.as_secs_f64(),
            email_bytes: (all_bytes - bytes) / times.len(),
            p99: times[times.len() * 99 / 100].1,
        })
    }

    /// Returns the median latency from event to email, for single events posted 100 to 200 ms apart.
    pub(super) async fn measure_idle_delay(&self) -> anyhow::Result<Duration> {
        let mut delays = Vec::new();
        for _ in 0..31 {
            tokio::time::sleep(Duration::from_millis(rand::random_range(100..200))).await;
            delays.push(Duration::from_secs_f64(self.measure(1, true).await?.rate.recip()));
        }
        Ok(median(delays))
    }
}
