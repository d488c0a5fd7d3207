//! Describes each message kind: its owner, trigger, recipient and stop condition.

use billhook_config::Settings;
use billhook_domain::{Kind, RecipientRule, TimeSchema};
use billhook_render::Renderer;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::Result;

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "Ownership")]
pub struct KindOwnership {
    pub template_version: String,
    pub accounts: Vec<AccountKinds>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct AccountKinds {
    pub account: String,
    pub kinds: Vec<KindSummary>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[schemars(rename = "KindTerms")]
pub struct KindSummary {
    pub kind: &'static str,
    pub trigger: &'static str,
    /// `billhook`, `stripe` or `none`.
    pub owner: &'static str,
    /// billhook sends no message for a transition dated before this time.
    #[schemars(with = "Option<TimeSchema>")]
    pub from: Option<Timestamp>,
    pub recipient: &'static str,
    /// The files for its HTML and its text.
    pub templates: [String; 2],
    pub stops_if: &'static str,
    /// The email of Stripe's that it replaces.
    pub replaces: Option<&'static str>,
}

pub fn describe_recipient(rule: RecipientRule) -> &'static str {
    match rule {
        RecipientRule::Payer => "The address given with the payment, else the customer's",
        RecipientRule::Contacts => "Each billing contact, else the customer",
        RecipientRule::Requester => "The recipient of the email that it was requested from",
        RecipientRule::Internal => "The team or the application",
    }
}

/// Returns the summary of every kind in every account. It compiles the templates, so a frequent caller should cache the
/// result.
pub fn get_ownership(settings: &Settings) -> Result<KindOwnership> {
    let (policies, renderer) = (settings.read_policies()?, Renderer::new(settings)?);
    let accounts = settings.accounts.iter().map(|account| {
        let kinds = Kind::customer_kinds().map(|kind| {
            let (policy, descriptor) = (policies.accounts[&account.id].get_kind_policy(kind), kind.descriptor());
            KindSummary {
                kind: kind.name(),
                trigger: descriptor.trigger,
                owner: policy.owner.into(),
                from: policy.from,
                recipient: describe_recipient(descriptor.recipient),
                templates: renderer.list_template_names(kind),
                stops_if: descriptor.stops_if,
                replaces: descriptor.replaces,
            }
        });
        AccountKinds { account: account.label().to_owned(), kinds: kinds.collect() }
    });
    Ok(KindOwnership { template_version: renderer.version().to_owned(), accounts: accounts.collect() })
}
