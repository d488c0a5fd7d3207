//! Chooses how the database server's certificate is verified.

use billhook_runtime::get_env_var;
use sqlx::postgres::{PgConnectOptions, PgSslMode};

use crate::Error;

/// Upgrades any request for verification to `verify-full`. sqlx always trusts the system's roots as well as a private
/// CA, so its `verify-ca` would accept every publicly issued certificate. sqlx also ignores a CA under
/// `sslmode=require`, lets `url` override PGSSLMODE, and treats a misspelt PGSSLMODE as unset.
pub(crate) fn configure_tls(options: PgConnectOptions, url: &url::Url) -> Result<PgConnectOptions, &'static str> {
    let mode = get_env_var("PGSSLMODE").map(|mode| mode.parse()).transpose();
    let mode =
        mode.map_err(|_| "cannot be used, since PGSSLMODE is not a valid mode, such as require or verify-full")?;
    let ca_in_url = url.query_pairs().find(|(name, _)| matches!(&**name, "sslrootcert" | "ssl-root-cert" | "ssl-ca"));
    let is_unreadable = |ca: &str| !ca.contains("-----BEGIN") && std::fs::File::open(ca).is_err();
    let ca = match (ca_in_url, get_env_var("PGSSLROOTCERT")) {
        (Some((_, ca)), _) if is_unreadable(&ca) => return Err("names a file in `sslrootcert` that cannot be read"),
        (None, Some(ca)) if is_unreadable(&ca) => {
            return Err("cannot be used, since the file in PGSSLROOTCERT cannot be read");
        }
        (in_url, in_variable) => in_url.map(|(_, ca)| ca.into_owned()).or(in_variable),
    };
    let is_verifying = |mode| matches!(mode, PgSslMode::VerifyCa | PgSslMode::VerifyFull);
    let must_verify = ca.is_some() || mode.is_some_and(is_verifying) || is_verifying(options.get_ssl_mode());
    Ok(if must_verify { options.ssl_mode(PgSslMode::VerifyFull) } else { options })
}

/// Converts a rejected certificate to `Error::Certificate`. rustls reports it as an I/O error, which would be retried
/// as if the server were down.
pub(crate) fn classify_connect_error(error: sqlx::Error) -> Error {
    match error {
        sqlx::Error::Io(error) if error.kind() == std::io::ErrorKind::InvalidData => Error::Certificate(error),
        other => other.into(),
    }
}
