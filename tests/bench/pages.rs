//! Measures console and API latency on a database loaded from `million.sql`.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use billhook_testkit::allocate_port;

use super::{Bench, MILLION_ROW_DATABASE, median};
use crate::cluster::wait_for_port;

const TOKEN: &str = "a-token-for-the-trials";

/// USUAL stands for a customer with 10 invoices, LARGE for one with 5,000, and MESSAGE for a message.
const PAGES: [&str; 26] = [
    "/",
    "/?period=month",
    "/queue",
    "/search?q=person77@example.com",
    "/search?q=kim",
    "/search?q=s",
    "/search?q=ACME-500",
    "/search?q=nobody",
    "/customers/USUAL",
    "/customers/LARGE",
    "/events",
    "/events?state=dead_letter",
    "/events?type=never.sent",
    "/events?mode=test",
    "/events?customer=LARGE",
    "/messages",
    "/messages/MESSAGE",
    "/messages?type=receipt&state=suppressed_stale",
    "/messages?type=refund_issued",
    "/messages?state=captured",
    "/messages?state=pending",
    "/messages?attempts=2",
    "/messages?mode=test",
    "/messages?customer=LARGE",
    "/api/v1/customers/USUAL/access",
    "/api/v1/customers/LARGE/access",
];

pub(super) async fn run(bench: &mut Bench) -> anyhow::Result<()> {
    println!("Latency with a million events and messages stored: the first request, and the median of five more");
    let (mut run, port) = (bench.begin(MILLION_ROW_DATABASE).await?, allocate_port());
    let ids = "SELECT 'cus_' || left(md5('c77'), 14), 'cus_' || left(md5('c0'), 14), md5('m77')::uuid::text";
    let (typical, large, message): (String, String, String) = sqlx::query_as(ids).fetch_one(&mut run.db).await?;
    // The interpreter computes the per-minute statistics that the overview page shows.
    let _interpreter = bench.start(&run, "interpreter").await?;
    run.wait_until_zero(
        "SELECT WHERE (SELECT count(*) FILTER (WHERE done_at IS NULL) > 0 OR count(*) = 0 FROM chores)",
    )
    .await?;
    bench.cluster.set([("console.listen", &*format!("127.0.0.1:{port}")), ("admin_token", TOKEN)]);
    let mut console = bench.start(&run, "console").await?;
    wait_for_port(&mut console, port).await?;

    let (http, base) =
        (billhook_runtime::http::build_client(Duration::from_secs(60))?, format!("http://127.0.0.1:{port}"));
    let form = http.post(format!("{base}/sign-in")).header("Content-Type", "application/x-www-form-urlencoded");
    let signed_in = form.body(format!("token={TOKEN}")).send().await?;
    let cookie = signed_in.headers().get("set-cookie").context("cannot sign in")?.to_str()?;
    for page in PAGES {
        let path = page.replace("USUAL", &typical).replace("LARGE", &large).replace("MESSAGE", &message);
        let mut times = Vec::new();
        for _ in 0..6 {
            let (request, started_at) = (http.get(format!("{base}{path}")), Instant::now());
            let request =
                if page.starts_with("/api") { request.bearer_auth(TOKEN) } else { request.header("Cookie", cookie) };
            let reply = request.send().await?.error_for_status()?;
            // A search with exactly one result redirects to that result.
            ensure!(reply.status() == 200 || page.starts_with("/search"), "{path} answered {}", reply.status());
            reply.bytes().await?;
            times.push(started_at.elapsed());
        }
        println!("  {:>8.1?} {:>8.1?}  {page}", times.remove(0), median(times));
    }
    for (name, customer) in [("USUAL", typical), ("LARGE", large)] {
        println!(
            "  {:>8.1?} {:8}  billhook erase {name}",
            bench.cluster.run_billhook(&format!("erase {customer} -y -m timing")).await?,
            ""
        );
    }
    Ok(())
}
