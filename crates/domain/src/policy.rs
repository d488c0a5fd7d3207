//! The settings that the rules use. Their defaults are in `billhook-config`'s `defaults.toml` and each kind's descriptor.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use strum::{EnumString, IntoStaticStr, VariantNames};

use crate::object::{Metadata, ProductAttributes};
use crate::{AccessRules, AccountContext, Channel, Id, Kind, Money, Scope, WhenAmbiguous};

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Delivery {
    Live,
    /// Messages are processed and rendered, but not sent.
    Shadow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Owner {
    Billhook,
    Stripe,
    None,
}

#[derive(Clone, Debug)]
pub struct KindPolicy {
    pub owner: Owner,
    /// The cut-over time. Facts dated earlier are left to the previous sender of this kind.
    pub from: Option<Timestamp>,
    pub hold: SignedDuration,
    pub max_age: SignedDuration,
    /// If `None`, the limit is 100, or 2% of the known subscriptions if that is more.
    pub flood_limit: Option<usize>,
    pub when_ambiguous: WhenAmbiguous,
    /// For a kind raised by timers: each timer's offset from the kind's date. Negative is before the date.
    pub offsets: Vec<SignedDuration>,
    /// Whether every message becomes a Gmail draft for review. If false, only those above a `draft_above` amount do.
    pub draft: bool,
    pub draft_above: Vec<Money>,
}

/// A webhook destination. Only the mailer has its URL and secrets.
#[derive(Clone, Debug)]
pub struct Destination {
    pub name: Id,
    /// Names of transitions, or `*`.
    pub events: Vec<String>,
    /// True if the destination receives live-mode facts, false if it receives test-mode facts.
    pub livemode: bool,
}

impl Destination {
    pub fn accepts_transition(&self, fact: &str, scope: &Scope) -> bool {
        self.livemode == scope.livemode && self.events.iter().any(|event| event == fact || event == "*")
    }
}

/// One account's policy.
#[derive(Clone, Debug)]
pub struct Policy {
    pub delivery: Delivery,
    /// When the account last left shadow mode. Loaded from the database, not from the settings.
    pub live_since: Option<Timestamp>,
    /// Indexed by [`Kind`].
    pub kinds: Vec<KindPolicy>,
    pub max_notices: usize,
    pub min_gap: SignedDuration,
    /// If not empty, the payment attempt numbers that get a notice, overriding `max_notices` and `min_gap`.
    pub notice_attempts: Vec<u32>,
    pub min_renewal_period: SignedDuration,
    /// Whole addresses, `*@domain`, or `*@*` for everybody.
    pub test_recipients: Vec<String>,
    /// Account ids, or `*`.
    pub connected_accounts: Vec<Id>,
    /// The product filter: if not empty, only sales of these products get messages.
    pub products: Vec<Id>,
    pub brands: Vec<BrandRule>,
    /// How long a past-due subscription still grants access.
    pub grace: SignedDuration,
    pub destinations: Vec<Destination>,
    pub sms_kinds: Vec<Kind>,
    /// The start (inclusive) and end (exclusive) hours for sending SMS, in the recipient's time zone.
    pub sms_hours: (i8, i8),
    pub console_url: Option<String>,
}

/// Selects `brand` for a sale that matches any entry of `products`, `prices` or `metadata`.
#[derive(Clone, Debug)]
pub struct BrandRule {
    pub brand: String,
    pub products: Vec<Id>,
    pub prices: Vec<Id>,
    pub metadata: Metadata,
}

impl BrandRule {
    pub(crate) fn matches(&self, product_attributes: &ProductAttributes) -> bool {
        product_attributes.products.iter().any(|product| self.products.contains(product))
            || product_attributes.prices.iter().any(|price| self.prices.contains(price))
            || self.metadata.iter().any(|(key, value)| product_attributes.metadata.get(key) == Some(value))
    }
}

impl Policy {
    pub fn get_kind_policy(&self, kind: Kind) -> &KindPolicy {
        &self.kinds[kind as usize]
    }

    pub fn get_access_rules(&self) -> AccessRules<'_> {
        AccessRules { grace: self.grace, products: &self.products }
    }

    pub fn accepts_scope(&self, account_context: &AccountContext) -> bool {
        !account_context.is_connected()
            || self.connected_accounts.iter().any(|id| &**id == "*" || *id == account_context.scope.account)
    }

    pub(crate) fn is_test_recipient(&self, address: &str) -> bool {
        self.test_recipients.iter().any(|pattern| match pattern.strip_prefix("*@") {
            Some("*") => true,
            Some(domain) => address.rsplit_once('@').is_some_and(|(_, host)| host.eq_ignore_ascii_case(domain)),
            None => address.eq_ignore_ascii_case(pattern),
        })
    }
}

/// Every account's policy, by Stripe account id. The main account's id is empty.
#[derive(Clone, Debug)]
pub struct Policies {
    pub accounts: BTreeMap<Id, Policy>,
    pub team: Team,
}

impl Policies {
    /// Returns the channels in use other than `Channel::Email`. Each webhook entry has its destination's name.
    pub fn list_side_channels(&self) -> Vec<(Channel, Option<Id>)> {
        let any = |uses: fn(&Policy) -> bool| self.accounts.values().any(uses);
        let team = &self.team;
        let plain = [
            (Channel::Draft, any(|policy| policy.kinds.iter().any(|kind| kind.draft || !kind.draft_above.is_empty()))),
            (Channel::Sms, any(|policy| !policy.sms_kinds.is_empty())),
            (Channel::Slack, team.alerts_in_slack),
            (Channel::Staff, !team.alert_addresses.is_empty() || !team.finance_addresses.is_empty()),
        ];
        let plain = plain.into_iter().filter(|(_, is_used)| *is_used).map(|(channel, _)| (channel, None));
        // Every account has the same destinations.
        let destinations = self.accounts.values().take(1).flat_map(|policy| &policy.destinations);
        plain.chain(destinations.map(|destination| (Channel::Webhook, Some(destination.name.clone())))).collect()
    }
}

impl AccountContext {
    /// Resolves an event's origin. `endpoint` is the account whose endpoint received the event, `account` and `context`
    /// are the event's fields, and `own` maps a Stripe account id to a configured account.
    pub fn resolve(
        endpoint: &Id,
        livemode: bool,
        account: Option<&str>,
        context: Option<&str>,
        own: impl Fn(&str) -> Option<Id>,
    ) -> Self {
        let mut path = context.into_iter().flat_map(|context| context.split('/'));
        let platform = path.next();
        let (config_account_id, account) = match account.or(path.next_back()).or(platform) {
            None => (endpoint.clone(), endpoint.clone()),
            Some(named) => match own(named) {
                Some(ours) => (ours.clone(), ours),
                None => (platform.and_then(&own).unwrap_or_else(|| endpoint.clone()), named.into()),
            },
        };
        Self { scope: Scope { account, livemode }, config_account_id }
    }
}

/// The recipients of team alerts and finance summaries.
#[derive(Clone, Debug)]
pub struct Team {
    pub alert_addresses: Vec<String>,
    pub alerts_in_slack: bool,
    pub finance_addresses: Vec<String>,
}
