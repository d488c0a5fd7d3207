//! Checks the Stripe setup: the API key, the webhook endpoint, and Stripe's own emails.

use billhook_config::{Account, Settings, require};
use billhook_domain::{
    AccountContext, BLOCKING_EVENTS, Delivery, Kind, Owner, Policy, Scope, is_essential_event, list_required_events,
};
use billhook_interpreter::jobs::catch_up::{KeyMatch, compare_api_key};
use billhook_interpreter::jobs::{self};
use billhook_store::Store;
use billhook_stripe::api::{API_VERSION, ApiError, Client, Endpoint, Listing, MissingPermissions, StripeClients};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::{Report, SEE_SETTING};

/// Before this version, Stripe does not send `refund.*` for every refund.
const MIN_REFUND_EVENTS_VERSION: &str = "2024-10-28";

pub(super) async fn check_stripe(report: &mut Report, settings: &Settings, store: Option<&Store>) -> Option<()> {
    let policies = report.require_ok("settings", settings.read_policies(), SEE_SETTING)?.accounts;
    let clients = report.require_ok("API key", StripeClients::new(settings), SEE_SETTING)?;
    for account in &settings.accounts {
        let (policy, label) = (&policies[&account.id], account.label());
        let secrets = require!(account.stripe, webhook_secret);
        report.require_ok(
            &format!("endpoint ({label})"),
            secrets,
            "Copy the endpoint's signing secret from Stripe's Dashboard.",
        );
        check_unreplaced_emails(report, label, policy);
        let account_contexts: Vec<AccountContext> = clients
            .list_origins()
            .into_iter()
            .filter(|account_context| account_context.config_account_id == account.id)
            .collect();
        if account_contexts.is_empty() {
            report.warn(
                &format!("API key ({label})"),
                "there is none, so there is no recheck with Stripe and no catch-up, and the endpoint is not checked",
                "Set STRIPE_API_KEY to a restricted key.",
            );
        }
        for account_context in &account_contexts {
            let account_label = format!("{label}, {}", if account_context.scope.livemode { "live" } else { "test" });
            let client = clients.get(account_context)?;
            if check_key(report, &account_label, client, account_context).await.is_some() {
                if let Some(store) = store {
                    check_key_owner(
                        report,
                        &account_label,
                        compare_api_key(settings, store, client, account_context).await,
                    );
                }
                check_connect_permissions(report, &account_label, client, account_context, policy).await;
                check_endpoint(
                    report,
                    &account_label,
                    client.list_endpoints(account_context).await,
                    account,
                    settings.ingress.public_url.as_ref(),
                    policy,
                    account_context.scope.livemode,
                );
                check_receipts(report, &account_label, client, account_context, policy).await;
            }
        }
    }
    Some(())
}

async fn check_key(
    report: &mut Report,
    account_label: &str,
    client: &Client,
    account_context: &AccountContext,
) -> Option<()> {
    let check = &format!("API key ({account_label})");
    let (missing_permissions, at) = report.require_ok(
        check,
        client.probe_permissions(account_context).await,
        "Check STRIPE_API_KEY, and that Stripe can be reached.",
    )?;
    let MissingPermissions { required, optional } = missing_permissions;
    let describe_fix = |permissions: &[&str]| format!("Give it read access to: {}.", permissions.join(", "));
    if !required.is_empty() {
        report.fail(check, "it lacks permissions", describe_fix(&[required, optional].concat()));
    } else if !optional.is_empty() {
        report.warn(
            check,
            "the key lacks optional permissions, so more next charges are estimates",
            describe_fix(&optional),
        );
    } else {
        report.ok(check, "the key has every read permission that billhook needs");
    }
    at.inspect(|&at| report.check_clock("Stripe", at));
    Some(())
}

fn check_key_owner(report: &mut Report, account_label: &str, result: Result<KeyMatch, jobs::Error>) -> Option<()> {
    let check = &format!("API key ({account_label})");
    match report.require_ok(check, result, "Check that PostgreSQL and Stripe can be reached.")? {
        KeyMatch::Confirmed => report.ok(check, "it belongs to this account"),
        KeyMatch::Unknown => {}
        KeyMatch::Mismatch(evidence) => report.fail(
            check,
            format!("it belongs to another account: {evidence}"),
            "Use a key of the account whose webhooks billhook receives.",
        ),
    }
    Some(())
}

/// Checks the key's permissions in one connected account, because a restricted key has separate permissions for
/// connected accounts.
async fn check_connect_permissions(
    report: &mut Report,
    account_label: &str,
    client: &Client,
    account_context: &AccountContext,
    policy: &Policy,
) -> Option<()> {
    let account = match policy.connected_accounts.iter().find(|id| &***id != "*") {
        Some(id) => id.clone(),
        None if policy.connected_accounts.is_empty() => return None,
        None => match client.find_connected_account(account_context).await {
            Ok(id) => id?,
            Err(error) => {
                let finding = format!("its Connect permissions are not checked: {error}");
                report.warn(
                    &format!("API key ({account_label})"),
                    finding,
                    "List one account's id in stripe.connected_accounts, beside \"*\".",
                );
                return None;
            }
        },
    };
    let account_label = format!("{account_label}, Connect permissions in {account}");
    check_key(
        report,
        &account_label,
        client,
        &AccountContext {
            scope: Scope { account, ..account_context.scope },
            config_account_id: account_context.config_account_id.clone(),
        },
    )
    .await
}

fn check_endpoint(
    report: &mut Report,
    account_label: &str,
    all: Result<Vec<Endpoint>, ApiError>,
    account: &Account,
    public_url: Option<&url::Url>,
    policy: &Policy,
    livemode: bool,
) {
    let (check, required_events) = (&format!("endpoint ({account_label})"), list_required_events(policy, livemode));
    let all = match all {
        Ok(all) => all,
        Err(error) => {
            return report.warn(
                check,
                format!("it is not checked: {error}"),
                "Run this once with a key that can read Webhook Endpoints.",
            );
        }
    };
    let path = account.webhook_path();
    let has_webhook_path = |endpoint: &Endpoint| endpoint.url.split('?').next().is_some_and(|url| url.ends_with(&path));
    let mut matching_endpoints: Vec<Endpoint> =
        all.into_iter().filter(|endpoint| has_webhook_path(endpoint) && endpoint.status == "enabled").collect();
    // The user's application may have an endpoint with the same path, so prefer those identified as billhook's.
    let is_named = |endpoint: &Endpoint| {
        endpoint.description.as_deref().is_some_and(|text| text.to_lowercase().contains("billhook"))
            || public_url.is_some_and(|url| endpoint.url.starts_with(url.as_str()))
    };
    if matching_endpoints.iter().any(is_named) {
        matching_endpoints.retain(is_named);
    } else if let Some(first) = matching_endpoints.first() {
        report.warn(
            check,
            format!("{} is taken to be billhook's, by its path alone", first.url),
            "Put \"billhook\" in the description of the right one.",
        );
    }
    if matching_endpoints.is_empty() {
        let fix = "Enable it in Stripe's Dashboard, or make one with `billhook init --endpoint URL`.";
        report.fail(check, format!("no enabled endpoint's address ends in {path}"), fix);
    } else if !policy.connected_accounts.is_empty()
        && matching_endpoints.iter().all(|endpoint| endpoint.application.is_none())
    {
        let fix = "Add a second endpoint at this address for \"Connected accounts\", and list its secret too.";
        report.fail(check, "stripe.connected_accounts is set, and no endpoint takes their events", fix);
    } else if matching_endpoints.iter().all(|endpoint| endpoint.application.is_some()) {
        let (finding, fix) = (
            "only a Connect endpoint leads here, so this account's own events never arrive",
            "Add a second endpoint at this address for \"Your account\", and list its secret too.",
        );
        if policy.connected_accounts.is_empty() {
            report.fail(check, finding, fix)
        } else {
            report.warn(check, finding, fix)
        }
    }
    for Endpoint { id, url, api_version, enabled_events, .. } in matching_endpoints {
        let id = format!("{id} ({url})");
        let (has, found) = (|event: &str| enabled_events.iter().any(|enabled| enabled == event), report.0.len());
        if let Some(event) = BLOCKING_EVENTS.into_iter().find(|event| has(event)) {
            let finding =
                format!("{id} takes `{event}`, so an outage of billhook delays your billing by up to 72 hours");
            report.fail(check, finding, format!("Remove `{event}` from it, and list the events by name."));
        }
        let missing: Vec<&str> = required_events.iter().copied().filter(|event| !has(event) && !has("*")).collect();
        let (finding, fix) = (format!("{id} lacks {} events", missing.len()), format!("Add: {}.", missing.join(", ")));
        if missing.iter().any(|event| is_essential_event(event)) {
            report.fail(check, finding, fix);
        } else if !missing.is_empty() {
            report.warn(check, finding, fix);
        }
        let fix = format!("Move to a new endpoint pinned to {API_VERSION}, with both running for a while.");
        match api_version {
            None => {
                report.warn(check, format!("{id} is not pinned, so its events change with your account's version"), fix)
            }
            Some(version) if *version < *MIN_REFUND_EVENTS_VERSION => {
                report.warn(check, format!("{id} is on {version}, which may not report every refund"), fix)
            }
            Some(version) if report.0.len() == found => {
                report.ok(check, format!("{id} has the events that are needed, on {version}"))
            }
            Some(_) => {}
        }
    }
}

#[derive(Deserialize)]
struct Charge {
    /// Stripe sets this only when it emails a receipt for the charge.
    receipt_number: Option<String>,
}

/// Checks whether Stripe also emails receipts. The API does not expose the Dashboard's email settings, so they are
/// inferred from recent charges.
async fn check_receipts(
    report: &mut Report,
    account_label: &str,
    client: &Client,
    account_context: &AccountContext,
    policy: &Policy,
) -> Option<()> {
    let check = &format!("Stripe's receipts ({account_label})");
    let page = client
        .list(account_context, Listing::Charges(Timestamp::now() - SignedDuration::from_hours(72)))
        .next()
        .await
        .ok()??;
    let is_mailed = |body: &&bytes::Bytes| {
        serde_json::from_slice::<Charge>(body).is_ok_and(|charge| charge.receipt_number.is_some())
    };
    let (mailed, all) = (page.items.iter().filter(is_mailed).count(), page.items.len());
    let finding = format!("Stripe has mailed a receipt for {mailed} of the latest {all} charges");
    let switch = "\"Successful payments\" under Settings, Customer emails";
    let sends_receipts =
        [Kind::Receipt, Kind::ChargeReceipt].iter().any(|&kind| policy.get_kind_policy(kind).owner == Owner::Billhook);
    match (sends_receipts, mailed > 0, policy.delivery) {
        (true, true, Delivery::Live) => report.warn(
            check,
            format!("{finding}, so customers may get two"),
            format!("Switch off {switch}, and stop setting receipt_email on payments."),
        ),
        (true, true, Delivery::Shadow) => report.warn(check, finding, format!("Switch off {switch} when you go live.")),
        (false, false, _) if all > 0 => report.warn(
            check,
            format!("{finding}, and billhook sends none"),
            format!("Switch on {switch}, or let billhook own `receipt`."),
        ),
        _ => report.ok(check, finding),
    }
    Some(())
}

fn check_unreplaced_emails(report: &mut Report, label: &str, policy: &Policy) {
    let check = &format!("Stripe's emails ({label})");
    let off = Kind::customer_kinds().filter(|&kind| policy.get_kind_policy(kind).owner == Owner::None);
    let mut unreplaced = Vec::new();
    let finding_count = report.0.len();
    for (kind, switch) in off.filter_map(|kind| Some((kind, kind.descriptor().replaces?))) {
        // One Stripe setting covers several kinds, so keeping it on for `kind` may duplicate billhook's `other`.
        match Kind::customer_kinds().find(|&other| {
            other.descriptor().replaces == Some(switch) && policy.get_kind_policy(other).owner == Owner::Billhook
        }) {
            Some(other) => report.warn(
                check,
                format!("nothing sends {kind}, and Stripe's \"{switch}\" would also duplicate billhook's {other}"),
                format!(
                    "Keep that off in Stripe. If you need these, set owner = \"billhook\" under [messages.{kind}]."
                ),
            ),
            None => unreplaced.push(format!("\"{switch}\" ({kind})")),
        }
    }
    if unreplaced.is_empty() {
        if report.0.len() == finding_count {
            report.ok(check, "every email that Stripe can send has an owner");
        }
        return;
    }
    report.warn(
        check,
        format!("nothing here replaces {}", unreplaced.join(", ")),
        "If you use these, keep them on in Stripe and set the kind's owner = \"stripe\", or switch the kind on with owner = \"billhook\".",
    );
}
