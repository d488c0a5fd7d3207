//! Resolves a message's recipient and their locales.

use jiff::{SignedDuration, Timestamp};

use crate::object::{Customer, Invoice};
use crate::rules::payment::Payment;
use crate::rules::{DecisionContext, NotSendable};
use crate::{Channel, Contact, ContactTopic, Id, Kind, Mailbox, MessageState, Reason, StripeQuery};

/// How long a message waits for an event that contains its recipient's address.
const RECIPIENT_TIMEOUT: SignedDuration = SignedDuration::from_hours(1);

pub(super) struct Recipient {
    pub address: String,
    pub name: Option<String>,
    pub locales: Vec<String>,
    pub time_zone: Option<String>,
    pub cc: Vec<String>,
    pub customer: Option<Id>,
    /// False if an operator typed `address`, or a portal link was requested for it, and it is not the customer's.
    pub is_verified: bool,
    /// Whether `address` is the customer's own, or that of a contact who gets account messages.
    pub is_account_holder: bool,
}

/// Begins the `audience` of a message to one of several addresses in a Stripe field. The address's index follows it.
const ADDRESS_PREFIX: &str = "address:";

/// Returns the contacts who receive the message's kind, one per address.
pub(super) fn select_contacts<'a>(context: &DecisionContext<'a>) -> Vec<&'a Contact> {
    let topic = if context.message.kind.is_payment_kind() { ContactTopic::Payments } else { ContactTopic::Account };
    let mut selected: Vec<&Contact> = Vec::new();
    for contact in context.state_snapshot.get_contacts(context.message.customer.as_ref()) {
        if contact.receives.contains(&topic)
            && !selected.iter().any(|other| other.email.eq_ignore_ascii_case(&contact.email))
        {
            selected.push(contact);
        }
    }
    selected
}

/// Returns the `audience` and address of each recipient. Contacts get an account message instead of the customer, and a
/// payment message as well as the payer.
pub(super) fn list_recipients(context: &DecisionContext<'_>) -> Vec<(Id, String)> {
    let (contacts, mut addresses) = (select_contacts(context), Vec::new());
    if contacts.is_empty() || context.message.kind.is_payment_kind() {
        let payment = Payment::resolve(context);
        addresses = find_stripe_address(context, &payment).map_or_default(|(field, _)| Mailbox::list_addresses(field));
    }
    // The recipients are fixed once, so wait for the payer's address.
    if addresses.is_empty()
        && context.message.kind.is_payment_kind()
        && context.now < context.message.raised_at + RECIPIENT_TIMEOUT
    {
        return Vec::new();
    }
    let is_new = |contact: &&Contact| !addresses.iter().any(|address| address.eq_ignore_ascii_case(&contact.email));
    let contacts = Vec::from_iter(
        contacts.into_iter().filter(is_new).map(|contact| (contact.id.as_str().into(), contact.email.clone())),
    );
    let audiences = (0..).map(|index: usize| Id::from(format!("{ADDRESS_PREFIX}{index}")));
    audiences.zip(addresses).chain(contacts).collect()
}

fn find_customer_id<'a>(context: &DecisionContext<'a>, payment: &Payment<'a>) -> Option<&'a Id> {
    context.message.customer.as_ref().or(payment.charge.and_then(|charge| charge.customer.as_ref()))
}

/// Returns the address field and name that Stripe has for the message's payer or customer.
fn find_stripe_address<'a>(context: &DecisionContext<'a>, payment: &Payment<'a>) -> Option<AddressAndName<'a>> {
    let on_file = find_customer_id(context, payment).and_then(|id| {
        context.get_or_fetch::<Customer>(id, StripeQuery::Customer);
        resolve_customer_address(context, id)
    });
    let guest_invoice = context.get_cached::<Invoice>(context.object_id()).filter(|invoice| invoice.customer.is_none());
    let on_file = on_file.or(guest_invoice.and_then(|invoice| Some((invoice.email.as_ref()?, invoice.name.as_ref()))));
    if !context.message.kind.is_payment_kind() {
        return on_file;
    }
    let at_checkout = payment.session.and_then(|(_, session)| Some((session.email.as_ref()?, session.name.as_ref())));
    let on_charge = payment.charge.and_then(|charge| {
        Some((charge.receipt_email.as_ref().or(charge.billing_email.as_ref())?, charge.name.as_ref()))
    });
    // An invoice is the customer's, whoever's card paid it.
    if payment.invoice.is_some() {
        at_checkout.or(on_file).or(on_charge)
    } else {
        at_checkout.or(on_charge).or(on_file)
    }
}

pub(super) fn find_recipient(context: &DecisionContext<'_>) -> Result<Recipient, NotSendable> {
    let message = context.message;
    let payment = Payment::resolve(context);
    let invoice = context.get_cached::<Invoice>(context.object_id());
    let customer_id = find_customer_id(context, &payment);
    if customer_id.is_some_and(|id| context.state_snapshot.is_erased(id)) {
        return Err(NotSendable::Drop(MessageState::SkippedNoRecipient, Reason::CustomerErased));
    }
    let customer = customer_id.and_then(|id| context.get_or_fetch::<Customer>(id, StripeQuery::Customer));
    let on_file = customer_id.and_then(|id| resolve_customer_address(context, id));

    let is_payment_kind = message.kind.is_payment_kind();
    if customer.is_some_and(|customer| customer.deleted) && !is_payment_kind {
        return Err(NotSendable::Drop(MessageState::SkippedNoRecipient, Reason::CustomerDeleted));
    }
    let in_stripe = find_stripe_address(context, &payment);
    let stripe_addresses = in_stripe.map_or_default(|(field, _)| Mailbox::list_addresses(field));
    let registered = context.state_snapshot.get_contacts(customer_id);
    let (mut audience, mut cc) = (message.audience.clone(), Vec::new());
    if message.channel == Channel::Draft {
        let mut all = list_recipients(context);
        // If all recipients are suppressed, keep the first, so that the message is skipped as suppressed.
        let first = all.first().cloned();
        all.retain(|(_, address)| context.state_snapshot.get_suppression(address).is_none());
        audience = all.first().cloned().or(first).map(|(audience, _)| audience);
        cc = all.into_iter().skip(1).map(|(_, address)| address).collect();
    }
    let address_index =
        audience.as_ref().and_then(|audience| audience.strip_prefix(ADDRESS_PREFIX)?.parse::<usize>().ok());
    let contact =
        audience.filter(|_| address_index.is_none()).map(|id| find_contact(context, registered, &id)).transpose()?;
    let found = match (contact, address_index) {
        (Some(contact), _) => {
            let phone = contact.phone.as_ref().filter(|_| message.channel == Channel::Sms);
            Some((phone.unwrap_or(&contact.email), contact.name.as_ref()))
        }
        (None, Some(index)) if index >= stripe_addresses.len() && message.recipient.is_none() => {
            return Err(NotSendable::Drop(MessageState::SkippedNoRecipient, Reason::AddressChanged));
        }
        (None, index) => {
            in_stripe.map(|(field, name)| (stripe_addresses.get(index.unwrap_or(0)).unwrap_or(field), name))
        }
    };

    // A draft is readdressed to the current contacts, unless an ambiguous attempt may already have created it.
    let is_fixed = message.channel != Channel::Draft || message.ambiguous_since.is_some();
    let Some(address) = message.recipient.as_ref().filter(|_| is_fixed).or(found.map(|(address, _)| address)) else {
        // Stripe may have the address, so a failed fetch defers the message instead of skipping it.
        if let Some(id) = customer_id.filter(|_| customer.is_none()) {
            context.fetch_existing(id, StripeQuery::Customer)?;
        }
        if let Some(id) = payment.charge_id.filter(|_| payment.charge.is_none()) {
            context.fetch_existing(id, StripeQuery::Charge)?;
        }
        let left = (message.raised_at + RECIPIENT_TIMEOUT).duration_since(context.now);
        return Err(if left.is_positive() {
            let wake_on_ids = [Some(context.object_id()), customer_id, payment.charge_id, payment.intent_id];
            NotSendable::Defer {
                // Start with a short delay: the wake-up from an event that is being interpreted right now is missed.
                delay: (RECIPIENT_TIMEOUT - left)
                    .clamp(SignedDuration::from_secs(5), SignedDuration::from_mins(10))
                    .min(left),
                reason: Reason::RecipientPending,
                wake_on_ids: wake_on_ids.into_iter().flatten().cloned().collect(),
            }
        } else {
            NotSendable::Drop(MessageState::SkippedNoRecipient, Reason::AddressUnknown)
        });
    };
    if message.channel != Channel::Sms && Mailbox::parse(address).is_none_or(|mailbox| mailbox.address != *address) {
        return Err(NotSendable::Drop(MessageState::SkippedNoRecipient, Reason::AddressInvalid));
    }
    // A payer who is also a registered contact gets that contact's language.
    let own = contact.or(registered.iter().find(|contact| contact.email.eq_ignore_ascii_case(address)));
    let preferred = own
        .and_then(|own| own.language.as_ref())
        .into_iter()
        .chain(customer.into_iter().flat_map(|customer| &customer.locales));
    let subscription = invoice.and_then(|invoice| invoice.subscription.as_ref()).unwrap_or(context.object_id());
    let session = payment.session.or_else(|| context.find_session(subscription)).map(|(_, session)| session);
    let is_supplied = message.resend_of.is_some() || message.kind == Kind::PortalLink;
    let is_listed = |addresses: &[String]| addresses.iter().any(|known| known.eq_ignore_ascii_case(address));
    let is_account_holder = own.is_some_and(|own| own.receives.contains(&ContactTopic::Account))
        || on_file.is_some_and(|(field, _)| is_listed(&Mailbox::list_addresses(field)));
    Ok(Recipient {
        is_verified: !is_supplied || is_account_holder || own.is_some() || is_listed(&stripe_addresses),
        is_account_holder,
        address: address.clone(),
        name: found
            .and_then(|(_, name)| name)
            .or(on_file.and_then(|(_, name)| name).filter(|_| contact.is_none()))
            .cloned(),
        time_zone: own.and_then(|own| own.time_zone.clone()),
        cc,
        locales: preferred.chain(session.and_then(|session| session.locale.as_ref())).cloned().collect(),
        customer: customer_id.cloned(),
    })
}

/// Returns the contact `id`. Fails if it was removed or, for an SMS, no longer consents at the same phone number.
fn find_contact<'a>(
    context: &DecisionContext<'_>,
    registered: &'a [Contact],
    id: &Id,
) -> Result<&'a Contact, NotSendable> {
    let build_skip = |reason| NotSendable::Drop(MessageState::SkippedNoRecipient, reason);
    let contact =
        registered.iter().find(|contact| contact.id == **id).ok_or_else(|| build_skip(Reason::ContactRemoved))?;
    let is_same_phone = context.message.recipient.is_none() || context.message.recipient == contact.phone;
    if context.message.channel == Channel::Sms && !(contact.sms_consent && is_same_phone) {
        return Err(build_skip(Reason::SmsConsentWithdrawn));
    }
    Ok(contact)
}

type AddressAndName<'a> = (&'a String, Option<&'a String>);

/// Returns the customer's newest address and name. An invoice's address is dated at the invoice's finalization.
fn resolve_customer_address<'a>(context: &DecisionContext<'a>, id: &Id) -> Option<AddressAndName<'a>> {
    let record = context.state_snapshot.get_record(id);
    // Stripe returns a deleted customer without an email address, so fall back to the projection.
    let seen = record.and_then(|record| record.get::<Customer>().zip(record.as_of()));
    let stated = context
        .get_with_timestamp::<Customer>(id)
        .into_iter()
        .chain(seen)
        .find(|(c, _)| !c.deleted || c.email.is_some());
    let stated_at = stated.map_or(Timestamp::MIN, |(_, at)| at);
    match record.and_then(|record| record.get_invoice_recipient()) {
        Some(billed) if billed.at > stated_at => Some((&billed.email, billed.name.as_ref())),
        _ => stated.and_then(|(customer, _)| Some((customer.email.as_ref()?, customer.name.as_ref()))),
    }
}
