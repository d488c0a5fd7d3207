//! Why a periodic job failed.

use billhook_domain::Scope;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no API key for {0}")]
    NoApiKey(Scope),
    #[error("the Stripe API key for {scope} belongs to another account: {evidence}; replace it")]
    WrongApiKey { scope: Scope, evidence: String },
    #[error(transparent)]
    Store(#[from] billhook_store::Error),
    #[error(transparent)]
    Stripe(#[from] billhook_stripe::api::ApiError),
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;
