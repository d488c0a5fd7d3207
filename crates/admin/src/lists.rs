//! Filters, and the lists of events, messages and actions.

use billhook_domain::{Channel, EventState, Kind, MessageState};
use billhook_store::lists::{self as store_lists, Cursor, ListQuery};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{IntoEnumIterator, VariantNames};

use crate::api::{ActionRow, EventRow, MessageRow, convert_rows};
use crate::input::{self, TimeBound};
use crate::{Admin, Error, Result};

const DEFAULT_PAGE_SIZE: usize = 50;
const MAX_PAGE_SIZE: usize = 500;

/// Chooses events or messages. Each field that is given narrows it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    /// Ids of events or of messages, separated by commas
    #[arg(skip)]
    pub id: Option<String>,
    /// An event's type, such as invoice.paid, or a message's kind, such as receipt
    #[arg(long = "type", visible_alias = "kind")]
    #[serde(rename = "type")]
    pub name: Option<String>,
    /// The id of a Stripe object
    #[arg(long)]
    pub object: Option<String>,
    /// The id of a Stripe customer
    #[arg(long)]
    pub customer: Option<String>,
    /// "main", a name in the settings, or a Stripe account id
    #[arg(long)]
    pub account: Option<String>,
    /// "live" or "test"
    #[arg(long)]
    pub mode: Option<String>,
    /// For messages: email, draft, sms, webhook, slack or staff
    #[arg(long)]
    pub channel: Option<String>,
    /// States, separated by commas
    #[arg(long)]
    pub state: Option<String>,
    /// At least this many attempts at a message, or failures of an event
    #[arg(long, value_name = "N")]
    pub attempts: Option<u16>,
    /// Received or raised from then on: 2027-03-01, 2027-03-01T09:30 (UTC), or a time ago such as 3d
    #[arg(long, value_name = "TIME")]
    pub since: Option<String>,
    /// Received or raised by then. A date takes in its whole day
    #[arg(long, value_name = "TIME")]
    pub until: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Paging")]
pub struct PageRequest {
    /// The `next` of the page before
    #[arg(long)]
    pub cursor: Option<String>,
    /// Rows to a page, up to 500 [default: 50]
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
}

/// Some rows, newest first.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The cursor of the next page. Absent on the last.
    pub next: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rows {
    Events,
    Messages,
}

impl Rows {
    pub fn list_states(self) -> Vec<&'static str> {
        match self {
            Self::Events => EventState::iter().map(Into::into).collect(),
            Self::Messages => MessageState::all().map(MessageState::name).collect(),
        }
    }
}

fn require_one_of(name: &str, value: &str, choices: &[&str]) -> Result<()> {
    if choices.contains(&value) {
        return Ok(());
    }
    Err(Error::Invalid(format!("`{name}` must be one of: {}", choices.join(", "))))
}

impl PageRequest {
    fn get_limit(&self) -> Result<usize> {
        let limit = Some(self.limit.unwrap_or(DEFAULT_PAGE_SIZE)).filter(|limit| (1..=MAX_PAGE_SIZE).contains(limit));
        limit.ok_or_else(|| Error::Invalid(format!("`limit` must be from 1 to {MAX_PAGE_SIZE}")))
    }

    fn parse_cursor(&self) -> Result<Option<Cursor>> {
        let read = |cursor: &str| {
            let (time, id) = cursor.split_once('-')?;
            let time = Timestamp::from_microsecond(i64::from_str_radix(time, 16).ok()?).ok()?;
            Some(Cursor(time, u128::from_str_radix(id, 16).ok()?))
        };
        let invalid_cursor_error = || Error::Invalid("`cursor` must be the `next` of an earlier page".into());
        self.cursor.as_deref().map(|cursor| read(cursor).ok_or_else(invalid_cursor_error)).transpose()
    }
}

/// Builds a page of up to `limit` rows. `items` must be queried with `limit + 1`: the extra row shows whether there is
/// a next page.
fn build_page<Row, T: From<Row>>(mut items: Vec<Row>, limit: usize, cursor: impl Fn(&Row) -> Cursor) -> Page<T> {
    let has_more = items.len() > limit;
    items.truncate(limit);
    let last = items.last().filter(|_| has_more).map(cursor);
    Page {
        next: last.map(|Cursor(time, id)| format!("{:x}-{id:x}", time.as_microsecond())),
        items: convert_rows(items),
    }
}

impl Admin {
    /// Validates `filter` and converts it to a `ListQuery`. Durations in it count back from `now`.
    pub(crate) async fn resolve_filter(&self, rows: Rows, filter: &Filter, now: Timestamp) -> Result<ListQuery> {
        let text = |field: &Option<String>| field.as_deref().map(input::normalize_identifier);
        let (name, mode, states) =
            (text(&filter.name), text(&filter.mode), filter.state.as_deref().map(input::split_list));
        states.iter().flatten().try_for_each(|state| require_one_of("state", state, &rows.list_states()))?;
        mode.iter().try_for_each(|mode| require_one_of("mode", mode, &["live", "test"]))?;
        if let (Rows::Messages, Some(kind)) = (rows, &name) {
            require_one_of("type", kind, &Vec::from_iter(Kind::all().map(Kind::name)))?;
        }
        let channel = text(&filter.channel);
        channel.iter().try_for_each(|channel| require_one_of("channel", channel, Channel::VARIANTS))?;
        if rows == Rows::Events && channel.is_some() {
            return Err(Error::Invalid("only messages have a `channel`".into()));
        }
        let related_ids = match text(&filter.customer) {
            Some(customer) => Some(self.store.list_related_object_ids(&[customer]).await?),
            None => None,
        };
        let about = match (text(&filter.object), related_ids) {
            (Some(object), related_ids) => {
                Some(Vec::from_iter(related_ids.is_none_or(|ids| ids.contains(&object)).then_some(object)))
            }
            (None, related_ids) => related_ids,
        };
        let time = |name, text: &Option<String>, bound| {
            text.as_deref().map(|text| input::parse_time(name, text, bound, now)).transpose()
        };
        Ok(ListQuery {
            ids: filter.id.as_deref().map(input::split_list),
            name,
            about,
            states,
            channel,
            scopes: text(&filter.account).map(|account| self.list_scopes(&account)).transpose()?,
            mode,
            attempts: filter.attempts.map(i32::from),
            since: time("since", &filter.since, TimeBound::Since)?,
            until: time("until", &filter.until, TimeBound::Until)?,
            ..ListQuery::default()
        })
    }

    pub(crate) fn list_scopes(&self, name: &str) -> Result<Vec<String>> {
        let accounts = &self.settings.accounts;
        let known = accounts
            .iter()
            .find(|account| account.label() == name || account.stripe.account_id.as_deref() == Some(name));
        let account = known.map(|account| account.id.clone()).or(name.starts_with("acct_").then(|| name.into()));
        let account = account.ok_or_else(|| {
            Error::Invalid("`account` must be \"main\", a name under [accounts], or a Stripe account id".into())
        })?;
        Ok([true, false]
            .map(|livemode| billhook_domain::Scope { account: account.clone(), livemode }.to_string())
            .into())
    }

    pub async fn list_events(&self, filter: &Filter, paging: &PageRequest) -> Result<Page<EventRow>> {
        let list_query = self.resolve_filter(Rows::Events, filter, self.store.now().await?).await?;
        let (list_query, limit) = (ListQuery { after: paging.parse_cursor()?, ..list_query }, paging.get_limit()?);
        Ok(build_page(self.store.list_events(&list_query, limit + 1).await?, limit, store_lists::EventRow::get_cursor))
    }

    pub async fn list_messages(&self, filter: &Filter, paging: &PageRequest) -> Result<Page<MessageRow>> {
        let list_query = self.resolve_filter(Rows::Messages, filter, self.store.now().await?).await?;
        let (list_query, limit) = (ListQuery { after: paging.parse_cursor()?, ..list_query }, paging.get_limit()?);
        Ok(build_page(
            self.store.list_messages(&list_query, limit + 1).await?,
            limit,
            store_lists::MessageRow::get_cursor,
        ))
    }

    pub async fn list_actions(&self, paging: &PageRequest) -> Result<Page<ActionRow>> {
        let (before, limit) = (paging.parse_cursor()?.map(|cursor| cursor.1 as i64), paging.get_limit()?);
        let cursor = |action: &billhook_store::actions::ActionRow| Cursor(action.at.0, action.id.unsigned_abs().into());
        Ok(build_page(self.store.list_actions(None, before, limit + 1).await?, limit, cursor))
    }
}
