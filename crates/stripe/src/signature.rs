//! The `Stripe-Signature` header.

use ring::hmac;
use subtle::ConstantTimeEq;

/// The maximum difference between a signature's timestamp and the local time, in seconds.
const TOLERANCE_SECONDS: u64 = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SignatureError {
    #[error("the Stripe-Signature header is missing")]
    Missing,
    #[error("the Stripe-Signature header has no `t` or no `v1`")]
    Malformed,
    #[error("no signature matches; check the endpoint's signing secret, and that no proxy changes the body")]
    Mismatch,
    #[error("the signature's timestamp is more than 5 minutes from this server's time; check its clock")]
    Expired,
}

impl SignatureError {
    pub fn label(self) -> &'static str {
        match self {
            Self::Missing => "missing",
            Self::Malformed => "malformed",
            Self::Mismatch => "mismatch",
            Self::Expired => "expired",
        }
    }
}

/// One endpoint's signing secrets.
pub struct Verifier {
    keys: Vec<hmac::Key>,
}

fn build_key(secret: &str) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes())
}

fn compute_tag(key: &hmac::Key, time: &str, body: &[u8]) -> hmac::Tag {
    let mut context = hmac::Context::with_key(key);
    for part in [time.as_bytes(), b".", body] {
        context.update(part);
    }
    context.sign()
}

impl Verifier {
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Self {
        Self { keys: secrets.into_iter().map(build_key).collect() }
    }

    /// Returns the index of the secret under which any `v1` in `header` is the signature of `body`.
    pub fn verify(&self, header: Option<&[u8]>, body: &[u8], now: i64) -> Result<usize, SignatureError> {
        let header =
            std::str::from_utf8(header.ok_or(SignatureError::Missing)?).map_err(|_| SignatureError::Malformed)?;
        let values = |name| header.split(',').filter_map(move |item| item.trim().strip_prefix(name));
        let time = values("t=").next().ok_or(SignatureError::Malformed)?;
        let signed_at: i64 = time.parse().map_err(|_| SignatureError::Malformed)?;
        let offered = Vec::from_iter(values("v1=").map(|value| hex::decode(value).unwrap_or_default()));
        if offered.is_empty() {
            return Err(SignatureError::Malformed);
        }
        let is_offered = |tag: hmac::Tag| offered.iter().any(|v1| tag.as_ref().ct_eq(v1).into());
        let index = self
            .keys
            .iter()
            .position(|key| is_offered(compute_tag(key, time, body)))
            .ok_or(SignatureError::Mismatch)?;
        if now.abs_diff(signed_at) > TOLERANCE_SECONDS { Err(SignatureError::Expired) } else { Ok(index) }
    }
}

/// Returns the `Stripe-Signature` header value that Stripe would send for `body` at `now`.
pub fn sign(secret: &str, body: &[u8], now: i64) -> String {
    format!("t={now},v1={}", hex::encode(compute_tag(&build_key(secret), &now.to_string(), body)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: i64 = 1_772_445_600;
    const BODY: &[u8] = r#"{"id": "evt_1", "name": "Zoë"}"#.as_bytes();

    fn verify(header: &str, body: &[u8], now: i64) -> Result<(), SignatureError> {
        Verifier::new(["whsec_old", "whsec_new"]).verify(Some(header.as_bytes()), body, now).map(drop)
    }

    #[test]
    fn a_header_made_by_stripes_own_library_verifies() {
        // From stripe-node's `generateTestHeaderString`, for this body, time and "whsec_new".
        let header = "t=1772445600,v1=8335d43489cbc8c3af4e808761a352ca9a6272898572fdb25d386a439445b02b";
        assert_eq!(verify(header, BODY, NOW), Ok(()));
    }

    #[test]
    fn any_secret_and_any_v1_will_do() {
        let v1 = |secret| sign(secret, BODY, NOW).split_once(',').unwrap().1.to_owned();
        for (first, second) in [("whsec_old", "whsec_other"), ("whsec_other", "whsec_new")] {
            assert_eq!(verify(&format!("t={NOW},v0=00,{},v1=zz,{}", v1(first), v1(second)), BODY, NOW), Ok(()));
        }
    }

    #[test]
    fn the_tolerance_is_five_minutes_either_way() {
        let header = sign("whsec_new", BODY, NOW);
        for (skew, expected) in
            [(300, Ok(())), (-300, Ok(())), (301, Err(SignatureError::Expired)), (-301, Err(SignatureError::Expired))]
        {
            assert_eq!(verify(&header, BODY, NOW + skew), expected);
        }
    }

    #[test]
    fn anything_else_is_refused() {
        let good = sign("whsec_new", BODY, NOW);
        assert_eq!(Verifier::new(["whsec_new"]).verify(None, BODY, NOW), Err(SignatureError::Missing));
        assert_eq!(verify(&good, b"{}", NOW), Err(SignatureError::Mismatch));
        assert_eq!(verify(&good[..good.len() - 2], BODY, NOW), Err(SignatureError::Mismatch));
        assert_eq!(verify(&sign("whsec_other", BODY, NOW), BODY, NOW), Err(SignatureError::Mismatch));
        assert_eq!(verify(&good.replace("t=1", "t=01"), BODY, NOW), Err(SignatureError::Mismatch));
        for header in ["", "t=1", "v1=00", "t=x,v1=00", &good.replace("v1", "v0")] {
            assert_eq!(verify(header, BODY, NOW), Err(SignatureError::Malformed), "{header}");
        }
    }
}
