//! Delivers events to the ingress replicas, and retries as Stripe does.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::Duration;

use anyhow::ensure;
use billhook_testkit::stripe::Endpoint;
use futures_util::future::try_join_all;
use jiff::Timestamp;
use tokio::time::{sleep, timeout};

use super::faults::ChaosEnvironment;
use super::stories::WebhookPost;
use crate::cluster::SECRET;

pub(super) const KEYED_SECRET: &str = "whsec_trials_keyed";
const CONCURRENCY: usize = 32;

pub(super) struct Sender<'a> {
    posts: &'a [WebhookPost],
    ports: Vec<u16>,
    pub next: Cell<usize>,
    /// The number of posts that the workers are allowed to start so far.
    pub released: Cell<usize>,
    /// When each event first got a 2xx.
    pub acknowledged: RefCell<HashMap<&'a str, Timestamp>>,
}

impl<'a> Sender<'a> {
    pub(super) fn new(posts: &'a [WebhookPost], environment: &ChaosEnvironment) -> Self {
        let ports = environment.replicas.iter().map(|replica| replica.port).filter(|&port| port > 0).collect();
        Self { posts, ports, next: Cell::new(0), released: Cell::new(0), acknowledged: RefCell::default() }
    }

    /// Raises `released` to `count` in ten equal steps during `over`.
    pub(super) async fn release(&self, count: usize, over: Duration) {
        let from = self.released.get().min(count);
        for step in 1..=10 {
            self.released.set(from + (count - from) * step / 10);
            sleep(over / 10).await;
        }
    }

    /// Returns once every post has been released and acknowledged.
    pub(super) async fn deliver_all(&self) -> anyhow::Result<()> {
        try_join_all((0..CONCURRENCY).map(|index| self.run_worker(index))).await.map(drop)
    }

    async fn run_worker(&self, mut port_index: usize) -> anyhow::Result<()> {
        let mut endpoint = Endpoint::new(String::new(), SECRET)?;
        while let Some(post) = self.posts.get(self.next.get()) {
            if self.next.get() >= self.released.get() {
                sleep(Duration::from_millis(10)).await;
                continue;
            }
            self.next.update(|next| next + 1);
            let (path, secret) = if post.is_keyed { ("/keyed", KEYED_SECRET) } else { ("", SECRET) };
            endpoint.secret = secret.into();
            loop {
                endpoint.url =
                    format!("http://127.0.0.1:{}/webhooks/stripe{path}", self.ports[port_index % self.ports.len()]);
                match timeout(Duration::from_secs(2), endpoint.deliver(post.body.clone())).await {
                    Ok(Ok((200, _))) => break,
                    Ok(Ok((status @ 400..500, reply))) => ensure!(status == 408, "ingress answered {status}: {reply}"),
                    _ => {}
                }
                port_index += 1;
                sleep(Duration::from_millis(100)).await;
            }
            self.acknowledged.borrow_mut().entry(&post.id).or_insert_with(Timestamp::now);
        }
        Ok(())
    }
}
