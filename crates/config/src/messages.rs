//! `[messages]` and its table for each kind.

use billhook_domain::{Kind, KindPolicy, Money, Owner, RecipientRule, WhenAmbiguous};
use jiff::{SignedDuration, Timestamp};

use crate::Error;
use crate::section::{SettingLayers, section};

section! {
    KindSettings {
        owner: Owner,
        hold: SignedDuration,
        max_age: SignedDuration,
        when_ambiguous: WhenAmbiguous,
        draft: bool,
        draft_above: Vec<Money>,
    } optional {
        from: Timestamp,
        flood_limit: usize,
        lead: SignedDuration,
        after: Vec<SignedDuration>,
    }
}

section! {
    /// The keys that only `[messages.payment_failed]` has.
    DunningSettings {
        max_notices: usize,
        min_gap: SignedDuration,
        attempts: Vec<u32>,
    }
}

section! {
    /// The keys that only `[messages.renewal_reminder]` has.
    RenewalSettings {
        min_period: SignedDuration,
    }
}

#[derive(Clone, Debug)]
pub(crate) struct MessageSettings {
    /// Indexed by [`Kind`].
    pub kinds: Vec<KindPolicy>,
    pub dunning: DunningSettings,
    pub renewal: RenewalSettings,
}

impl MessageSettings {
    pub(crate) fn parse(messages: &SettingLayers<'_>) -> Result<Self, Error> {
        Ok(Self {
            kinds: Kind::all().map(|kind| parse_kind_policy(messages, kind)).collect::<Result<_, _>>()?,
            dunning: messages.enter_section(Kind::PaymentFailed.name()).parse()?,
            renewal: messages.enter_section(Kind::RenewalReminder.name()).parse()?,
        })
    }
}

/// Parses the policy of `kind`. The kind's own default overrides a value in `[messages]`, so that such a value enables
/// no kind.
fn parse_kind_policy(messages: &SettingLayers<'_>, kind: Kind) -> Result<KindPolicy, Error> {
    let settings: KindSettings = messages.enter_section(kind.name()).with_fallback(messages.clone()).parse()?;
    let KindSettings {
        owner,
        hold,
        max_age,
        when_ambiguous,
        draft,
        draft_above,
        from,
        flood_limit,
        lead,
        after,
        source,
    } = settings;
    let offsets = lead.map(|lead| -lead).into_iter().chain(after.unwrap_or_default()).collect();
    let mut policy =
        KindPolicy { owner, from, hold, max_age, flood_limit, when_ambiguous, offsets, draft, draft_above };
    match kind.descriptor().recipient {
        RecipientRule::Internal => {
            // An ambiguous alert is resent, since a duplicate is better than none.
            policy.when_ambiguous = if kind == Kind::TeamAlert { WhenAmbiguous::Resend } else { WhenAmbiguous::Hold };
            (policy.draft, policy.draft_above) = (false, Vec::new());
        }
        // The recipient has requested this message, so billhook always owns it and sends it without delay.
        RecipientRule::Requester => {
            (policy.owner, policy.from, policy.hold) = (Owner::Billhook, None, SignedDuration::ZERO);
            (policy.draft, policy.draft_above) = (false, Vec::new());
        }
        RecipientRule::Payer | RecipientRule::Contacts => {}
    }
    if kind == Kind::PaymentRecovered {
        // `PaymentRecovered` is created as a `Receipt`, and replaces that kind only at send time.
        let receipt = parse_kind_policy(messages, Kind::Receipt)?;
        let differences =
            [("owner", owner != receipt.owner), ("from", from != receipt.from), ("hold", hold != receipt.hold)];
        let is_own = |key| source.get_full_name(key).is_some_and(|name| name.contains(kind.name()));
        if let Some((key, _)) = differences.into_iter().find(|&(key, differs)| differs && is_own(key)) {
            return Err(source.invalid_value_error(key, "is inherited from `receipt`; set it in [messages.receipt]"));
        }
        (policy.owner, policy.from, policy.hold) = (receipt.owner, receipt.from, receipt.hold);
    }
    Ok(policy)
}
