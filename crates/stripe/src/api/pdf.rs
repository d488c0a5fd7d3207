//! Downloads the PDFs of invoices and credit notes. Their URLs need no API key.

use std::time::Duration;

use billhook_config::Settings;
use url::Url;

use super::SetupError;

/// The maximum PDF size in bytes. After base64 encoding, it is still under every provider's message size limit.
const MAX_PDF_SIZE: usize = 5 << 20;

pub struct PdfClient {
    http: reqwest::Client,
    base: Option<Url>,
}

impl PdfClient {
    pub fn new(settings: &Settings) -> Result<Self, SetupError> {
        Ok(Self {
            http: billhook_runtime::http::build_client(Duration::from_secs(20))?,
            base: settings.main_account().stripe_api.pdf_base.clone(),
        })
    }

    /// Downloads the PDF at `link`. The error is a human-readable reason.
    pub async fn download(&self, link: &str) -> Result<Vec<u8>, &'static str> {
        let is_stripe_host = |url: &Url| url.domain().is_some_and(|domain| domain.ends_with(".stripe.com"));
        let mut url = Url::parse(link).ok().filter(is_stripe_host).ok_or("its link does not lead to Stripe")?;
        if let Some(mut base) = self.base.clone() {
            base.set_path(url.path());
            base.set_query(url.query());
            url = base;
        }
        // Stripe redirects the request to its file store.
        for _ in 0..4 {
            let mut reply = self.http.get(url.clone()).send().await.map_err(|_| "Stripe cannot be reached")?;
            if let Some(location) = reply.headers().get("location").filter(|_| reply.status().is_redirection()) {
                let next = location.to_str().ok().and_then(|location| url.join(location).ok());
                url = next.filter(|next| next.scheme() == url.scheme()).ok_or("its link leads somewhere insecure")?;
                continue;
            }
            let mut bytes = Vec::new();
            while let Some(chunk) = reply.chunk().await.map_err(|_| "the download broke off")? {
                bytes.extend_from_slice(&chunk);
                if bytes.len() > MAX_PDF_SIZE {
                    return Err("it is over 5 MiB");
                }
            }
            return Some(bytes).filter(|bytes| bytes.starts_with(b"%PDF-")).ok_or("Stripe did not give a PDF");
        }
        Err("its link redirects too often")
    }
}
