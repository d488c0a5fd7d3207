//! Tests of ingress's resource limits for unauthenticated clients. The tests run the ingress binary and check its peak
//! memory.

use std::time::Duration;

use billhook_testkit::stripe::Endpoint;
use futures_util::future::join_all;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::harness::*;

/// Half of the memory limit in the Helm chart.
const MEMORY_LIMIT_MB: usize = 128;

/// Sends the partial request `start`, and returns the response status, or an empty string if the connection closes
/// without one.
async fn get_status_after(pod: &Pod, start: &[u8]) -> String {
    let (mut socket, mut status) = (TcpStream::connect(pod.address.unwrap()).await.unwrap(), [0; 12]);
    // Ignore write errors, because ingress may reject the request before it is fully written.
    let _ = socket.write_all(start).await;
    let read = tokio::time::timeout(Duration::from_secs(60), socket.read_exact(&mut status)).await;
    read.expect("ingress neither responded nor closed the connection within 60 seconds")
        .map_or_default(|_| String::from_utf8_lossy(&status[9..]).into())
}

fn build_request_head(length: usize) -> Vec<u8> {
    format!("POST /webhooks/stripe HTTP/1.1\r\nHost: here\r\nContent-Length: {length}\r\n\r\n").into_bytes()
}

async fn assert_accepts_event(env: &TestEnvironment, id: &str) {
    let event = json!({"id": id, "type": "some.thing", "created": START});
    assert_eq!(env.endpoint().deliver(event.to_string()).await.unwrap().0, 200);
}

#[tokio::test]
async fn incomplete_large_bodies_neither_exhaust_memory_nor_block_an_event() {
    let mut env = TestEnvironment::new("resend", "").await;
    let pod = env.start_pod("ingress").await;
    let unfinished = [build_request_head(4 << 20), vec![b' '; (4 << 20) - 1]].concat();
    let mut requests =
        futures_util::stream::FuturesUnordered::from_iter((0..100).map(|_| get_status_after(&pod, &unfinished)));
    let mut statuses = Vec::new();
    while let Some(status) = futures_util::StreamExt::next(&mut requests).await {
        statuses.push(status);
        if statuses.len() == 90 {
            assert_accepts_event(&env, "evt_1").await;
        }
    }
    // At most eight bodies fit in the memory budget, and those time out. The other requests are rejected earlier.
    let timed_out = statuses.iter().filter(|status| *status == "408").count();
    assert!((1..=8).contains(&timed_out) && statuses[..90].iter().all(|status| status != "408"), "{statuses:?}");
    assert!(pod.get_peak_memory() < MEMORY_LIMIT_MB, "{} MB", pod.get_peak_memory());
    let large = json!({"id": "evt_2", "padding": " ".repeat(3 << 20)});
    assert_eq!(env.endpoint().deliver(large.to_string()).await.unwrap().0, 200);
}

#[tokio::test]
async fn neither_a_large_content_length_nor_a_refused_request_holds_a_permit() {
    let mut env = TestEnvironment::new("resend", "").await;
    let (pod, mut idle_sockets) = (env.start_pod("ingress").await, Vec::new());
    for _ in 0..20 {
        let socket = idle_sockets.push_mut(TcpStream::connect(pod.address.unwrap()).await.unwrap());
        socket.write_all(&build_request_head(4 << 20)).await.unwrap();
    }
    let large = json!({"id": "evt_1", "padding": " ".repeat(3 << 20)});
    assert_eq!(env.endpoint().deliver(large.to_string()).await.unwrap().0, 200);

    let (mut socket, mut reply) = (TcpStream::connect(pod.address.unwrap()).await.unwrap(), String::new());
    socket.write_all(b"GET /nothing HTTP/1.1\r\nHost: here\r\n\r\n").await.unwrap();
    socket.read_to_string(&mut reply).await.unwrap();
    assert!(reply.starts_with("HTTP/1.1 404") && reply.contains("connection: close"), "{reply}");
}

#[tokio::test]
async fn slow_clients_time_out_and_delay_no_event() {
    let mut env = TestEnvironment::new("resend", "").await;
    let pod = env.start_pod("ingress").await;
    let starts =
        [b"POST /webhooks/stripe HTTP/1.1\r\nHost: he".to_vec(), [build_request_head(100), b"{".into()].concat()];
    let slow = join_all((0..200).map(|n| get_status_after(&pod, &starts[n % 2])));
    tokio::pin!(slow);
    tokio::select! {
        biased;
        _ = &mut slow => panic!("the slow clients delayed a valid event"),
        () = assert_accepts_event(&env, "evt_1") => {}
    }
    assert_eq!(slow.await, ["408"; 200]);
    assert!(pod.get_peak_memory() < MEMORY_LIMIT_MB, "{} MB", pod.get_peak_memory());
}

#[tokio::test]
async fn connection_above_the_limit_waits_until_another_closes() {
    const MAX_CONNECTIONS: usize = 2048;
    let (files, max_size) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, files.max(max_size.min(10_000)), max_size).unwrap();
    let mut env = TestEnvironment::new("resend", "").await;
    let pod = env.start_pod("ingress").await;
    let mut held = Vec::new();
    for _ in 0..MAX_CONNECTIONS {
        let mut socket = TcpStream::connect(pod.address.unwrap()).await.unwrap();
        socket.write_all(&build_request_head(100)).await.unwrap();
        held.push(socket);
    }
    let event = assert_accepts_event(&env, "evt_1");
    tokio::pin!(event);
    assert!(
        tokio::time::timeout(Duration::from_millis(500), &mut event).await.is_err(),
        "ingress served a connection above the connection limit"
    );
    drop(held);
    event.await;
    assert!(pod.get_peak_memory() < MEMORY_LIMIT_MB, "{} MB", pod.get_peak_memory());
}

#[tokio::test]
async fn deep_or_dense_json_neither_overflows_the_stack_nor_fills_the_memory() {
    // Mailgun's signature is inside its JSON, which therefore has to be read first.
    let mut env = TestEnvironment::new("mailgun", "").await;
    let pod = env.start_pod("ingress").await;
    let mailgun = Endpoint::new(env.url("/webhooks/mailgun"), "").unwrap();
    let (deep, build_wide_json) =
        ("[".repeat(200_000) + &"]".repeat(200_000), |count| format!("[{}0]", "0,".repeat(count)));
    for (body, status) in [(deep.clone(), 401), (build_wide_json(500_000), 401), (build_wide_json(2_000_000), 413)] {
        // Ingress may close the connection during an oversized upload, which counts as a 413.
        let reply = mailgun.post(body.into_bytes(), None).await.map_or(413, |reply| reply.0);
        assert_eq!(reply, status);
    }
    assert_eq!(env.endpoint().deliver(deep.clone()).await.unwrap().0, 400);
    let event =
        format!(r#"{{"id": "evt_1", "type": "invoice.paid", "created": {START}, "data": {{"object": {deep}}}}}"#);
    assert_eq!(env.endpoint().deliver(event).await.unwrap().0, 200);
    let interpreter = env.start_pod("interpreter").await;
    env.wait_until_idle().await;
    assert_eq!(env.query_column("SELECT state FROM events").await, ["dead_letter"]);
    for pod in [pod, interpreter] {
        assert!(pod.get_peak_memory() < MEMORY_LIMIT_MB, "{} MB", pod.get_peak_memory());
    }
}
