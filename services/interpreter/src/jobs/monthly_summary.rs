//! Raises finance's summary of the last month, which is then delivered like any other message.

use std::collections::BTreeMap;

use billhook_domain::{Currency, Fact, Id};
use billhook_ledger::{EntryType, Ledger, build_entry};
use billhook_runtime::trace;
use billhook_store::lists::ListQuery;
use billhook_store::{LockSet, Result, Store};
use jiff::{SignedDuration, Timestamp, ToSpan};

use crate::Context;

/// How long after a month's end its summary is delayed, to include late events.
const LATE_EVENT_DELAY: SignedDuration = SignedDuration::from_hours(6);

/// Raises last month's summary, unless it already exists or billhook was not running then.
pub(super) async fn raise_summary(context: &Context) -> Result<()> {
    let (store, policies, zone) =
        (&context.service_context.store, &context.policies, &context.settings.main_account().brand.time_zone);
    let current_month = (store.now().await? - LATE_EVENT_DELAY).to_zoned_datetime(zone.clone()).date().first_of_month();
    let last_month = current_month.saturating_sub(1.month());
    let [from, until] = [last_month, current_month]
        .map(|day| day.to_zoned_datetime(zone.clone()).map(|start| start.timestamp()).unwrap_or_default());
    let month = last_month.strftime("%Y-%m").to_string();
    let (object, scope) = (Id::from(format!("month_{month}")), policies.get_team_account_context().scope);
    if policies.team.finance_addresses.is_empty()
        || !store.list_transitions(&[object.to_string()], &[]).await?.is_empty()
        || store.list_events(&ListQuery { until: Some(until), ..ListQuery::default() }, 1).await?.is_empty()
    {
        return Ok(());
    }
    let fact = Fact::MonthClosed { month, from, until, lines: format_totals(store, from, until).await? };

    // Check again under the lock: another replica may be raising the same summary.
    let mut work = store.begin_work(LockSet::from_iter([(&scope, &object)])).await?;
    if work.evaluate(&scope, |snapshot| snapshot.get_history(&object).is_empty()).await? {
        let traceparent = trace::get_traceparent(&tracing::info_span!("notify the team", fact = fact.name()));
        work.apply(&scope, policies.notify_team(object, fact, work.now()), None, &traceparent);
    }
    work.commit().await
}

/// Returns one line for each currency and entry type in the ledger between `from` and `until`.
async fn format_totals(store: &Store, from: Timestamp, until: Timestamp) -> Result<Vec<String>> {
    let mut ledger = Ledger::new(store, true, from, until);
    let mut totals = BTreeMap::<(Currency, &str), (EntryType, usize, i64)>::new();
    while let rows @ [_, ..] = &*ledger.load_rows().await? {
        for (entry_type, money) in rows.iter().map(build_entry).filter(|(_, money)| !money.currency.code().is_empty()) {
            let (_, count, sum) = totals.entry((money.currency, entry_type.into())).or_insert((entry_type, 0, 0));
            (*count, *sum) = (*count + 1, sum.saturating_add(money.amount));
        }
    }
    let lines = totals.into_iter().map(|((currency, _), (entry_type, count, sum))| {
        format!("{}: {count}, for {}", get_title(entry_type), currency.with_amount(sum))
    });
    Ok(lines.collect())
}

fn get_title(entry_type: EntryType) -> &'static str {
    match entry_type {
        EntryType::Payment => "Paid at the first try",
        EntryType::Recovery => "Paid after a failure",
        EntryType::Failure => "Failed attempts",
        EntryType::Refund => "Refunds",
        EntryType::RefundCancelled => "Refunds that were cancelled",
        EntryType::RefundFailed => "Refunds that failed",
    }
}
