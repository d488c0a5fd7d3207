//! Compares the emails that the provider received with the expected emails. billhook's tables are read only for claim
//! times and for the ambiguous and abandoned messages.

use std::collections::HashMap;

use billhook_testkit::inbox::ReceivedMessage;
use jiff::Timestamp;
use sqlx::PgPool;

use super::stories::{Customer, EmailType};

/// The result of the comparison. Each field lists recipient addresses.
#[derive(Debug, Default)]
pub(super) struct CheckResult {
    /// Emails that were expected, not received, and not marked ambiguous.
    pub lost: Vec<String>,
    pub duplicated: Vec<String>,
    pub stale: Vec<String>,
    pub unexpected: Vec<String>,
    pub ambiguous: Vec<String>,
    /// Ambiguous emails that were expected and not received.
    pub missing: Vec<String>,
    /// Failure notices that were claimed before ingress acknowledged the event that makes them stale.
    pub sent_before_stale: Vec<String>,
    pub abandoned: Vec<String>,
}

pub(super) async fn check_inbox(
    customers: &[Customer],
    acknowledged: &HashMap<&str, Timestamp>,
    emails: &[ReceivedMessage],
    db: &PgPool,
) -> sqlx::Result<CheckResult> {
    let in_state =
        |state| sqlx::query_scalar("SELECT recipient FROM messages WHERE state = $1").bind(state).fetch_all(db);
    let mut check_result = CheckResult {
        ambiguous: in_state("ambiguous").await?,
        abandoned: in_state("abandoned").await?,
        ..CheckResult::default()
    };
    let claims =
        "SELECT message_id::text, (extract(epoch FROM max(started_at)) * 1e6)::bigint FROM attempts GROUP BY 1";
    let claims: HashMap<String, i64> = sqlx::query_as(claims).fetch_all(db).await?.into_iter().collect();
    let ambiguous_query = "SELECT recipient FROM messages WHERE state = 'ambiguous' AND (kind = 'payment_failed') = $1";
    let ambiguous_recipients =
        async |is_failure: bool| sqlx::query_scalar::<_, String>(ambiguous_query).bind(is_failure).fetch_all(db).await;
    let ambiguous_recipients = [ambiguous_recipients(false).await?, ambiguous_recipients(true).await?];

    let mut received: HashMap<&str, Vec<&ReceivedMessage>> = HashMap::new();
    emails.iter().for_each(|email| received.entry(&email.to).or_default().push(email));
    for Customer { address, expected_email, failure_ends_with } in customers {
        let mut received_types = Vec::new();
        for email in received.remove(&**address).unwrap_or_default() {
            let email_type = EmailType::of(&email.subject);
            let end = failure_ends_with
                .as_deref()
                .filter(|_| email_type == EmailType::Failed)
                .map(|event| acknowledged[event]);
            match end {
                _ if received_types.contains(&email_type) => check_result.duplicated.push(address.clone()),
                Some(end) if claims.get(&email.message_id).is_none_or(|&claim| claim > end.as_microsecond()) => {
                    check_result.stale.push(address.clone());
                }
                Some(_) => check_result.sent_before_stale.push(address.clone()),
                None if *expected_email != Some(email_type) => check_result.unexpected.push(address.clone()),
                None => {}
            }
            received_types.push(email_type);
        }
        if let Some(email_type) = expected_email.filter(|email_type| !received_types.contains(email_type)) {
            let is_shown = ambiguous_recipients[usize::from(email_type == EmailType::Failed)].contains(address);
            if is_shown { &mut check_result.missing } else { &mut check_result.lost }.push(address.clone());
        }
    }
    check_result.unexpected.extend(received.into_keys().map(str::to_owned));
    Ok(check_result)
}
