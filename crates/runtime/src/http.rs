//! Builds billhook's HTTP clients and the parts of their URLs.

use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Installs ring as the process-wide crypto provider of rustls, which several libraries use.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is the one cryptography library here")]
pub fn choose_tls_provider() {
    // This fails only if a provider is already installed.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// Builds a client that neither follows redirects nor retries, so that only billhook decides to repeat a request.
pub fn build_client(timeout: Duration) -> reqwest::Result<reqwest::Client> {
    choose_tls_provider();
    reqwest::Client::builder()
        .user_agent(concat!("billhook/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        // The connect timeout is shorter than `timeout`, so that a failure to connect is never mistaken for a lost
        // reply.
        .connect_timeout(timeout / 3)
        .timeout(timeout)
        // The pool's idle timeout is below that of common servers, so that no request uses a connection that is being
        // closed.
        .pool_idle_timeout(Duration::from_secs(4))
        .build()
}

/// Percent-encodes `text` as one URL path segment or query value.
pub fn encode_url_component(text: &str) -> String {
    const RESERVED_CHARACTERS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'*');
    utf8_percent_encode(text, RESERVED_CHARACTERS).to_string()
}
