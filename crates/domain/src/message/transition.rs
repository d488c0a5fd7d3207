//! A fact about one object, and the ids that are derived from it.

use jiff::Timestamp;
use uuid::Uuid;

use crate::id::derive_uuid;
use crate::{AccountContext, Fact, Id};

/// A fact, with the object that it is about and its Stripe timestamp.
#[derive(Clone, Debug, PartialEq)]
pub struct Transition {
    pub account_context: AccountContext,
    pub object: Id,
    pub customer: Option<Id>,
    pub at: Timestamp,
    pub fact: Fact,
}

impl Transition {
    /// Builds the business key: transitions with the same key share one message.
    pub fn build_key(&self) -> String {
        self.fact.build_key(&self.object, self.at)
    }

    /// Computes a version that orders the facts about one object by time.
    pub fn compute_version(&self) -> i64 {
        self.at.as_microsecond() + self.fact.get_version_offset()
    }

    /// Builds the fact's webhook id, which is the same for every destination and every retry.
    pub fn build_webhook_id(&self) -> String {
        let fact = derive_uuid(
            format!("hook/{}/{}/{}", self.account_context.scope, self.build_key(), self.fact.name()).as_bytes(),
        );
        format!("msg_{}", fact.simple())
    }

    /// Returns an id that duplicate events share. It includes `at` if the fact can recur under one key.
    pub fn id(&self) -> Uuid {
        let at = if self.fact.can_recur() { self.at.as_second() } else { 0 };
        derive_uuid(
            format!("transition/{}/{}/{}/{at}", self.account_context.scope, self.build_key(), self.fact.name())
                .as_bytes(),
        )
    }
}
