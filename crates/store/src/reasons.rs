//! The stored form of a message's reason: its code and parameters as JSON.

use billhook_domain::Reason;
use sqlx::error::BoxDynError;
use sqlx::postgres::{PgTypeInfo, PgValueRef};
use sqlx::{Decode, Postgres, Type};

/// A value of `messages.reason`.
#[derive(Clone, Debug)]
pub struct StoredReason(pub Reason);

pub(crate) fn encode_reason(reason: &Reason) -> String {
    serde_json::to_string(reason).expect("a reason has only strings, numbers and timestamps")
}

/// Parses `stored` as a JSON reason. Plain text from format version 1 becomes [`Reason::Text`].
pub fn decode_reason(stored: &str) -> Reason {
    serde_json::from_str(stored).unwrap_or_else(|_| Reason::Text { text: stored.to_owned() })
}

impl Type<Postgres> for StoredReason {
    fn type_info() -> PgTypeInfo {
        <&str as Type<Postgres>>::type_info()
    }
}

impl Decode<'_, Postgres> for StoredReason {
    fn decode(value: PgValueRef<'_>) -> Result<Self, BoxDynError> {
        <&str as Decode<Postgres>>::decode(value).map(decode_reason).map(Self)
    }
}
