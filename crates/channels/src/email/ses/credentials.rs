//! AWS credentials: an access key from the settings, or else AWS's default credential chain.

use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
use billhook_config::{Error, ProviderSettings, require};
use tokio::sync::Mutex;

use crate::adapter::{CallResult, account_error};

const EXPIRY_MARGIN: Duration = Duration::from_secs(300);

pub(super) enum CredentialSource {
    Given(Credentials),
    Chain { region: String, timeout: Duration, cached: Mutex<Option<(SystemTime, Credentials)>> },
}

impl CredentialSource {
    pub(super) fn new(settings: &ProviderSettings, region: &str, timeout: Duration) -> Result<Self, Error> {
        Ok(match settings.username.clone() {
            Some(id) => {
                Self::Given(Credentials::new(id, require!(settings, password)?.expose(), None, None, "settings"))
            }
            None => Self::Chain { region: region.to_owned(), timeout, cached: Mutex::default() },
        })
    }

    pub(super) async fn get_credentials(&self) -> CallResult<Credentials> {
        let (region, timeout, cached) = match self {
            Self::Given(credentials) => return Ok(credentials.clone()),
            Self::Chain { region, timeout, cached } => (region, *timeout, cached),
        };
        let get = async {
            let (mut cached, now) = (cached.lock().await, SystemTime::now());
            if let Some((_, credentials)) = cached.as_ref().filter(|(until, _)| now < *until) {
                return Some(credentials.clone());
            }
            let credentials = load_from_chain(region).await?;
            // Credentials with no expiry are also reloaded, since their file may have been replaced.
            *cached = Some((
                credentials.expiry().map_or(now + EXPIRY_MARGIN, |expiry| expiry - EXPIRY_MARGIN),
                credentials.clone(),
            ));
            Some(credentials)
        };
        tokio::time::timeout(timeout, get).await.ok().flatten().ok_or_else(|| account_error("no_aws_credentials"))
    }
}

#[cfg(feature = "aws-credential-chain")]
async fn load_from_chain(region: &str) -> Option<Credentials> {
    use aws_config::default_provider::credentials::DefaultCredentialsChain;
    use aws_config::provider_config::ProviderConfig;
    use aws_credential_types::provider::ProvideCredentials;
    use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
    use aws_smithy_http_client::tls::{self};

    let http =
        aws_smithy_http_client::Builder::new().tls_provider(tls::Provider::Rustls(CryptoMode::Ring)).build_https();
    let (region, config) =
        (aws_config::Region::new(region.to_owned()), ProviderConfig::without_region().with_http_client(http));
    let chain = DefaultCredentialsChain::builder().region(region).configure(config).build().await;
    chain
        .provide_credentials()
        .await
        .inspect_err(|error| tracing::warn!(%error, "the default AWS credential chain returned no credentials"))
        .ok()
}

#[cfg(not(feature = "aws-credential-chain"))]
async fn load_from_chain(_region: &str) -> Option<Credentials> {
    tracing::warn!("AWS's credential chain needs a build with the default features");
    None
}
