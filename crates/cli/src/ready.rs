//! `billhook ready`: a readiness probe for a container image that has no other HTTP client.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use billhook_config::Settings;

pub(crate) async fn run(settings: &Settings, mut addresses: Vec<String>) -> anyhow::Result<ExitCode> {
    if addresses.is_empty() {
        addresses.push(settings.health.listen.to_string());
    }
    let client = billhook_runtime::http::build_client(Duration::from_secs(5))?;
    for address in addresses {
        let reply = client.get(format!("http://{address}/readyz")).send().await;
        let reply = reply.with_context(|| format!("{address} does not answer"))?;
        ensure!(reply.status().is_success(), "{address} is not ready: {}", reply.text().await?.trim());
    }
    Ok(ExitCode::SUCCESS)
}
