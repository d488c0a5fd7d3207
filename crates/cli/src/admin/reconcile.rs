//! `billhook reconcile`: runs the interpreter's catch-up in this process.

use billhook_admin::Admin;
use billhook_admin::input::{TimeBound, parse_time};
use billhook_admin::overview::Finding;
use billhook_admin::roles::Actor;
use billhook_config::Settings;
use billhook_interpreter::jobs::catch_up::{StripeSync, SyncReport};
use billhook_store::SecretKeys;
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Reconciliation {
    pub scopes: Vec<SyncReport>,
    pub findings: Vec<Finding>,
}

/// Fetches missed events and compares objects in every scope. Unless `before_first_start`, it fetches no event from
/// before billhook's first start, since another sender has notified customers of those.
pub(super) async fn run(
    settings: &Settings,
    admin: &Admin,
    actor: &Actor,
    since: Option<&str>,
    before_first_start: bool,
    progress: &(dyn Fn(usize) + Sync),
) -> anyhow::Result<Reconciliation> {
    let (store, policies) = (&admin.store, &settings.read_policies()?);
    let (now, keyring) = (store.now().await?, &store.load_keyring(&SecretKeys::from_settings(settings)?).await?);
    let since = since.map(|since| parse_time("since", since, TimeBound::Since, now)).transpose()?;
    let sync = StripeSync { settings, policies, store, keyring, clients: &admin.clients };
    let (account_contexts, mut scopes) = (sync.list_origins().await?, Vec::new());
    anyhow::ensure!(!account_contexts.is_empty(), "the catch-up reads from Stripe's API; set STRIPE_API_KEY");
    admin.record_catch_up(actor, since).await?;
    for account_context in &account_contexts {
        let mut catch_up = sync.start_catch_up(account_context, progress).await?;
        catch_up.fetch_missed_events(since, before_first_start).await?;
        catch_up.compare_objects(since).await?;
        scopes.push(catch_up.sync_report);
    }
    store.run_health_checks().await?;
    Ok(Reconciliation { scopes, findings: admin.list_findings().await? })
}
