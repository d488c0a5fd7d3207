//! The operations for the user's application: access checks, contacts, and reports that a customer is provisioned.

use billhook_domain::{
    Access, AccountContext, Contact, Id, Input, Mailbox, Record, Scope, StateSnapshot, TimeSchema, interpret,
    is_e164_number,
};
use billhook_runtime::trace;
use billhook_store::{LockSet, UnitOfWork};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::roles::Actor;
use crate::{Admin, AuditEntry, Error, Result};

const MAX_CONTACTS: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Live,
    Test,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Customer {
    /// Stripe's id for the customer.
    pub id: String,
    /// "main", a name in the settings, or a Stripe account id. Needed only for a customer whom no event has shown yet.
    pub account: Option<String>,
    /// Live by default.
    pub mode: Option<Mode>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Registration {
    pub id: String,
    pub account: Option<String>,
    pub mode: Option<Mode>,
    /// Your own id for the customer's account. Webhooks carry it, and the console's search finds it.
    pub account_id: Option<String>,
    /// They replace the earlier ones. With none, account messages go to the customer's address in Stripe.
    pub contacts: Vec<Contact>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Profile")]
pub struct ProfileResponse {
    pub customer: String,
    pub livemode: bool,
    pub account_id: Option<String>,
    pub contacts: Vec<Contact>,
    pub provisioned: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "AccessAnswer")]
pub struct AccessResponse {
    #[serde(flatten)]
    pub access: Access,
    pub livemode: bool,
    /// When the subscriptions behind it were last known to match Stripe, by an event or by the catch-up.
    #[schemars(with = "Option<TimeSchema>")]
    pub confirmed_at: Option<Timestamp>,
}

fn build_profile(account_context: &AccountContext, id: &Id, record: Option<&Record>) -> ProfileResponse {
    let record = record.cloned().unwrap_or_default();
    let (customer, livemode, provisioned) = (id.to_string(), account_context.scope.livemode, record.is_provisioned());
    ProfileResponse {
        customer,
        livemode,
        provisioned,
        account_id: record.profile.account_id,
        contacts: record.profile.contacts,
    }
}

fn is_valid_single_line(text: &str) -> bool {
    (1..=200).contains(&text.chars().count()) && !text.contains(char::is_control)
}

/// Returns the normalized `contact`, or an error that names the invalid field and its required format.
fn validate_contact(mut contact: Contact) -> Result<Contact, &'static str> {
    let trim_field = |field: &mut Option<String>| {
        *field = field.take().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
    };
    [&mut contact.name, &mut contact.language, &mut contact.time_zone, &mut contact.phone]
        .into_iter()
        .for_each(trim_field);
    contact.email = contact.email.trim().to_owned();
    contact.phone = contact.phone.map(|phone| phone.replace([' ', '-', '.'], ""));
    contact.language = contact.language.map(|language| language.replace('_', "-"));
    let is_language = |language: &str| {
        language.len() <= 35
            && language.split('-').all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric()))
    };
    let checks = [
        (contact.receives.is_empty(), "receives` must have \"account\", \"payments\" or both"),
        (!is_valid_single_line(&contact.id), "id` must be one line of at most 200 characters"),
        (
            contact.email.len() > 254
                || Mailbox::parse(&contact.email).is_none_or(|mailbox| mailbox.address != contact.email),
            "email` must be one email address",
        ),
        (
            contact.name.as_deref().is_some_and(|name| !is_valid_single_line(name)),
            "name` must be one line of at most 200 characters",
        ),
        (
            contact.language.as_deref().is_some_and(|language| !is_language(language)),
            "language` must be like de or pt-BR",
        ),
        (
            contact.time_zone.as_deref().is_some_and(|zone| jiff::tz::TimeZone::get(zone).is_err()),
            "time_zone` must be like Europe/Berlin",
        ),
        (
            contact.phone.as_deref().is_some_and(|phone| !is_e164_number(phone)),
            "phone` must have its country code, like +14155550123",
        ),
        (
            contact.sms_consent && (contact.phone.is_none() || contact.time_zone.is_none()),
            "sms_consent` requires `phone` and `time_zone`, so that no SMS is sent at night",
        ),
    ];
    checks.into_iter().find(|(is_invalid, _)| *is_invalid).map_or(Ok(contact), |(_, problem)| Err(problem))
}

fn require_not_erased(is_erased: bool, id: &Id) -> Result<()> {
    if is_erased {
        Err(Error::NotFound(format!("customer {id} was erased, so billhook has no data about them")))
    } else {
        Ok(())
    }
}

impl Admin {
    /// Returns the customer's `AccountContext` and id. `mode` defaults to live, so a test subscription never grants
    /// real access.
    async fn resolve_customer(&self, Customer { id, account, mode }: &Customer) -> Result<(AccountContext, Id)> {
        if !id.starts_with("cus_") || !is_valid_single_line(id) {
            return Err(Error::Invalid("`id` must be a Stripe customer's id, which starts with cus_".into()));
        }
        let livemode = *mode != Some(Mode::Test);
        let scopes = match account {
            Some(account) => self.list_scopes(account)?,
            None => self.store.list_object_scopes(id).await?,
        };
        let scope = scopes.iter().map(|scope| Scope::parse(scope)).find(|scope| scope.livemode == livemode);
        let scope = scope.unwrap_or(Scope { account: Id::default(), livemode });
        let account_context = self
            .find_account_context(&scope)?
            .ok_or_else(|| Error::Invalid(format!("account {} is not enabled in the settings", scope.account)))?;
        Ok((account_context, id.as_str().into()))
    }

    pub async fn get_access(&self, customer: Customer) -> Result<AccessResponse> {
        let (account_context, id) = self.resolve_customer(&customer).await?;
        let (now, records) = self.store.load_subscriptions(&account_context.scope, &id).await?;
        let mut state_snapshot = StateSnapshot::new_complete();
        records.iter().for_each(|(id, record, _)| state_snapshot.load_record(id.clone(), record.clone()));
        require_not_erased(state_snapshot.is_erased(&id), &id)?;
        let subscriptions = state_snapshot.find_referencing(&id).filter_map(|id| state_snapshot.get_record(id));
        let access =
            self.load_policies()?.accounts[&account_context.config_account_id].get_access_rules().compute_access(
                state_snapshot.get_record(&id),
                subscriptions,
                |clock| state_snapshot.get_test_clock_time(clock),
                now,
            );
        let times = |is_running| {
            let rows = records.iter().map(|(_, record, at)| (record.get_indexed_fields(), at));
            rows.filter(move |(indexed_fields, _)| {
                indexed_fields.status.is_some() && indexed_fields.is_running == is_running
            })
            .filter_map(|(_, at)| *at)
        };
        Ok(AccessResponse {
            access,
            livemode: account_context.scope.livemode,
            confirmed_at: times(true).min().or(times(false).max()),
        })
    }

    pub async fn get_profile(&self, customer: Customer) -> Result<ProfileResponse> {
        let (account_context, id) = self.resolve_customer(&customer).await?;
        let stored = self.store.load_objects(&[id.to_string()]).await?;
        Ok(build_profile(
            &account_context,
            &id,
            stored.iter().find(|(scope, ..)| *scope == account_context.scope).map(|(.., record)| record),
        ))
    }

    /// Begins a transaction, locks the customer `id` and loads their record. Fails if they were erased.
    async fn lock_customer(&self, account_context: &AccountContext, id: &Id) -> Result<(UnitOfWork, Record)> {
        let mut work = self.store.begin_work(LockSet::from_iter([(&account_context.scope, id)])).await?;
        let record = work.get_record(&account_context.scope, id).await?;
        require_not_erased(record.is_erased(), id)?;
        Ok((work, record))
    }

    pub async fn register_contacts(
        &self,
        actor: &Actor,
        Registration { id, account, mode, account_id, contacts }: Registration,
    ) -> Result<ProfileResponse> {
        if contacts.len() > MAX_CONTACTS {
            return Err(Error::Invalid(format!("a customer can have at most {MAX_CONTACTS} contacts")));
        } else if account_id.as_deref().is_some_and(|id| !is_valid_single_line(id)) {
            return Err(Error::Invalid("`account_id` must be one line of at most 200 characters".into()));
        }
        let mut validated_contacts: Vec<Contact> = Vec::new();
        for (at, contact) in contacts.into_iter().enumerate() {
            let contact = validate_contact(contact).and_then(|new| {
                if validated_contacts.iter().any(|other| other.id == new.id) {
                    Err("id` must differ from the id of every other contact")
                } else {
                    Ok(new)
                }
            });
            validated_contacts.push(contact.map_err(|problem| Error::Invalid(format!("`contacts[{at}].{problem}")))?);
        }
        let (account_context, id) = self.resolve_customer(&Customer { id, account, mode }).await?;
        let (mut work, before) = self.lock_customer(&account_context, &id).await?;
        let mut record = before.clone();
        record.set_contacts(validated_contacts, work.now());
        record.profile.account_id = account_id;
        let registered = build_profile(&account_context, &id, Some(&record));
        // Contacts determine who receives billing mail, so a change is audited. An identical request is not.
        if record != before {
            work.put_record(&account_context.scope, &id, record);
            work.wake_jobs([id.clone()]);
            let reason = format!("{} contacts are registered", registered.contacts.len());
            AuditEntry::new(actor, "set_contacts", &id, &reason)?.commit_work(work, 1, &[&id]).await?;
        }
        Ok(registered)
    }

    /// Records the application's report that it has provisioned `customer`. Idempotent.
    pub async fn mark_provisioned(&self, actor: &Actor, customer: Customer) -> Result<ProfileResponse> {
        let (account_context, id) = self.resolve_customer(&customer).await?;
        let (policy, scope) =
            (&self.load_policies()?.accounts[&account_context.config_account_id], &account_context.scope);
        let (mut work, mut record) = self.lock_customer(&account_context, &id).await?;
        if !record.is_provisioned() {
            let (input, now) = (Input::Provisioned(&account_context, &id), work.now());
            let effects = work.evaluate(scope, |snapshot| interpret(snapshot, policy, input, now)).await?;
            work.apply(scope, effects, None, &trace::get_traceparent(&tracing::Span::current()));
            record = work.get_record(scope, &id).await?;
            AuditEntry::new(actor, "provisioned", &id, "the application has set them up")?
                .commit_work(work, 1, &[&id])
                .await?;
        }
        Ok(build_profile(&account_context, &id, Some(&record)))
    }
}
