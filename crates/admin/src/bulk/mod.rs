//! Actions on events and messages, either on one id or on all rows that match a filter.

mod apply;
mod dry_run;
mod verb;

use billhook_domain::{Mailbox, TimeSchema};
use billhook_store::lists::{EventRow, ListQuery, MessageRow};
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::apply::{ActionParameters, Batch};
use self::dry_run::DryRun;
pub use self::verb::Verb;
use crate::audit_log::ActionResult;
use crate::lists::{Filter, Rows};
use crate::roles::Actor;
use crate::tokens::new_secret;
use crate::{Admin, AuditEntry, Error, Result, input};

/// Rows per transaction. Each message takes two advisory locks.
const BATCH_SIZE: usize = 250;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Single")]
pub struct ActionRequest {
    pub id: String,
    pub action: Verb,
    /// For the audit log.
    pub reason: String,
    /// For a resend: a corrected address. By default it goes to the newest one known.
    pub to: Option<String>,
    /// For a resend: a repeat of this request with the same key sends nothing more.
    pub key: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Proposal")]
pub struct BulkPreviewRequest {
    pub action: Verb,
    pub filter: Filter,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Plan")]
pub struct BulkPreview {
    pub action: Verb,
    /// The events or messages that it would change.
    pub rows: usize,
    /// The most emails that it would cause. Each is rechecked before it goes, so there may be fewer.
    pub emails: usize,
    /// Likewise, the most webhooks and messages to the team.
    pub others: usize,
    /// How many of the emails may be a second copy for the customer.
    pub repeats: usize,
    /// The time of the preview. Pass it to the bulk action, which skips rows created or changed later.
    #[schemars(with = "TimeSchema")]
    pub as_of: Timestamp,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Bulk")]
pub struct BulkRequest {
    pub action: Verb,
    pub filter: Filter,
    /// From the preview.
    #[schemars(with = "TimeSchema")]
    pub as_of: Timestamp,
    pub reason: String,
}

/// A bulk action's row limit, and a callback that receives the row count of each finished batch.
pub struct BulkOptions<'a> {
    pub max_row_count: Option<usize>,
    pub progress: &'a (dyn Fn(usize) + Sync),
}

impl Admin {
    fn build_parameters<'a>(
        &'a self,
        verb: Verb,
        actor: &'a Actor,
        to: Option<String>,
        key: String,
    ) -> Result<ActionParameters<'a>> {
        Ok(ActionParameters { verb, actor: &actor.name, policies: self.load_policies()?, to, key })
    }

    /// Loads up to `size` rows of `list_query` and advances its cursor. Returns `None` if no rows remain.
    async fn load_next_batch(
        &self,
        verb: Verb,
        list_query: &mut ListQuery,
        size: usize,
    ) -> Result<Option<(Batch, usize)>> {
        let (last, count, batch) = if verb.get_row_type() == Rows::Events {
            let mut rows = self.store.list_events(list_query, size).await?;
            let (last, count) = (rows.last().map(EventRow::get_cursor), rows.len());
            // Skip dismissed events unless selected by id: they would fail again and block their customer's messages.
            rows.retain(|row| list_query.ids.is_some() || !row.is_dismissed);
            (last, count, Batch::Events(rows))
        } else {
            let rows = self.store.list_messages(list_query, size).await?;
            (rows.last().map(MessageRow::get_cursor), rows.len(), Batch::Messages(rows))
        };
        list_query.after = last;
        Ok(last.map(|_| (batch, count)))
    }

    pub async fn run_action(
        &self,
        actor: &Actor,
        ActionRequest { id, action, reason, to, key }: ActionRequest,
    ) -> Result<ActionResult> {
        let (id, verb) = (input::normalize_identifier(&id), <&str>::from(action));
        let to = to.map(|to| match Mailbox::parse(&input::normalize_identifier(&to)) {
            _ if action != Verb::Resend => Err(Error::Invalid("`to` is valid only for the action `resend`".into())),
            Some(mailbox) if mailbox.address.len() <= 254 && to.matches('@').count() == 1 => Ok(mailbox.address),
            _ => Err(Error::Invalid("`to` must be one email address".into())),
        });
        let to = to.transpose()?;
        let target = to.as_ref().map_or(id.clone(), |to| format!("{id} to {to}"));
        let audit_entry = AuditEntry::new(actor, verb, &target, &reason)?;
        let parameters = self.build_parameters(action, actor, to, key.unwrap_or_else(|| new_secret("")))?;

        let mut list_query = ListQuery { ids: Some(vec![id.clone()]), ..ListQuery::default() };
        let Some((batch, _)) = self.load_next_batch(action, &mut list_query, 1).await? else {
            let noun = if action.get_row_type() == Rows::Events { "event" } else { "message" };
            return Err(Error::NotFound(format!("there is no {noun} {id}")));
        };
        let (work, outcome) = parameters.apply_to_batch(&self.store, &batch).await?;
        if outcome.changed == 0 {
            return Err(Error::Conflict(format!(
                "cannot {}: {}",
                verb.replace('_', " "),
                outcome.refusal.unwrap_or_default()
            )));
        }
        audit_entry.commit_work(work, 1, &outcome.list_subject_ids()).await
    }

    /// Returns the query for the rows that match `filter` and that `verb` applies to, as of `as_of`.
    async fn resolve_selection(
        &self,
        verb: Verb,
        filter: &Filter,
        as_of: Timestamp,
        options: &BulkOptions<'_>,
    ) -> Result<ListQuery> {
        let mut list_query =
            ListQuery { as_of: Some(as_of), ..self.resolve_filter(verb.get_row_type(), filter, as_of).await? };
        if verb == Verb::Resend && list_query.ids.is_none() {
            // Without a state filter, exclude messages that were cancelled, skipped or left to Stripe.
            list_query.states.get_or_insert(vec!["sent".into(), "reconciled_sent".into()]);
        }
        let is_requested = |state: &String| list_query.states.as_ref().is_none_or(|states| states.contains(state));
        list_query.states = Some(verb.list_states().into_iter().map(str::to_owned).filter(is_requested).collect());
        if let Some(max_row_count) = options.max_row_count
            && self
                .load_next_batch(verb, &mut list_query.clone(), max_row_count + 1)
                .await?
                .is_some_and(|(_, count)| count > max_row_count)
        {
            return Err(Error::Invalid(format!(
                "`filter` matches more than {max_row_count} rows; narrow the filter, or use the command line, which has no limit"
            )));
        }
        Ok(list_query)
    }

    /// Computes what a bulk action would do, without changing anything.
    pub async fn preview_bulk(
        &self,
        actor: &Actor,
        BulkPreviewRequest { action, filter }: BulkPreviewRequest,
        options: BulkOptions<'_>,
    ) -> Result<BulkPreview> {
        let as_of = self.store.now().await?;
        let mut list_query = self.resolve_selection(action, &filter, as_of, &options).await?;
        let parameters = self.build_parameters(action, actor, None, as_of.to_string())?;
        let mut dry_run = DryRun::new(self, &parameters, as_of).await?;
        while let Some((batch, count)) = self.load_next_batch(action, &mut list_query, BATCH_SIZE).await? {
            dry_run.add_batch(&batch).await?;
            (options.progress)(count);
        }
        Ok(dry_run.into_plan())
    }

    /// Runs a bulk action, one transaction per batch. If it is interrupted, running it again completes it.
    pub async fn run_bulk(
        &self,
        actor: &Actor,
        BulkRequest { action, filter, as_of, reason }: BulkRequest,
        options: BulkOptions<'_>,
    ) -> Result<ActionResult> {
        if !(SignedDuration::ZERO..SignedDuration::from_hours(48))
            .contains(&self.store.now().await?.duration_since(as_of))
        {
            return Err(Error::Invalid(format!(
                "`as_of` must be the time of a preview from the last two days, but is {as_of}"
            )));
        }
        let query_string =
            serde_urlencoded::to_string(&filter).unwrap_or_default().replace("%2C", ",").replace("%3A", ":");
        let target = format!("all:{query_string}");
        let audit_entry = AuditEntry::new(actor, action.into(), &target, &reason)?;
        let mut list_query = self.resolve_selection(action, &filter, as_of, &options).await?;
        let parameters = self.build_parameters(action, actor, None, as_of.to_string())?;
        let mut action_result = audit_entry.commit(self.store.begin().await?, 0, &[]).await?;
        while let Some((batch, count)) = self.load_next_batch(action, &mut list_query, BATCH_SIZE).await? {
            let (mut work, outcome) = parameters.apply_to_batch(&self.store, &batch).await?;
            work.transaction()
                .extend_action(action_result.action, outcome.changed, &outcome.list_subject_ids())
                .await?;
            work.commit().await?;
            action_result.changed += outcome.changed;
            (options.progress)(count);
        }
        Ok(action_result)
    }
}
