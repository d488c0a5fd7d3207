//! The objects that together describe one payment. The references between them depend on the API version.

use jiff::{SignedDuration, Timestamp};

use super::DecisionContext;
use crate::object::{Charge, Invoice, InvoicePayment, NextActionType, PaymentIntent, PaymentStatus, Refund, Session};
use crate::{Content, EmailAction, Id, Kind, StripeQuery, Variant};

#[derive(Default)]
pub(crate) struct Payment<'a> {
    pub invoice: Option<&'a Id>,
    pub session: Option<(&'a Id, &'a Session)>,
    pub intent_id: Option<&'a Id>,
    pub intent: Option<&'a PaymentIntent>,
    pub charge_id: Option<&'a Id>,
    pub charge: Option<&'a Charge>,
}

/// False for a failed `charge` on a receipt: it is not the paid charge, and may be another person's card.
fn can_be_message_charge(context: &DecisionContext<'_>, charge: &Charge) -> bool {
    charge.status != PaymentStatus::Failed || !matches!(context.message.kind, Kind::Receipt | Kind::PaymentRecovered)
}

fn find_latest_charge<'a>(context: &DecisionContext<'a>, link: &Id) -> Option<&'a Id> {
    context
        .find_referencing::<Charge>(link)
        .into_iter()
        .rfind(|(_, charge, _)| can_be_message_charge(context, charge))
        .map(|(id, ..)| id)
}

impl<'a> Payment<'a> {
    /// Resolves the known objects of the latest payment for the message's object.
    pub(crate) fn resolve(context: &DecisionContext<'a>) -> Self {
        let id = context.object_id();
        let mut payment = Self::default();
        if context.get_cached::<Invoice>(id).is_some() {
            payment = Self::resolve_invoice(context, id);
        } else if let Some(session) = context.get_cached::<Session>(id) {
            payment = session.invoice.as_ref().map_or_default(|invoice| Self::resolve_invoice(context, invoice));
            payment.session = Some((id, session));
            payment.intent_id = session.payment_intent.as_ref().or(payment.intent_id);
        } else if let Some(refund) = context.get_cached::<Refund>(id) {
            payment.charge_id = refund.charge.as_ref();
            payment.intent_id = refund.payment_intent.as_ref();
            refund.charge.as_ref().and_then(|id| context.get_or_fetch::<Charge>(id, StripeQuery::Charge));
        } else if context.get_cached::<Charge>(id).is_some() {
            payment.charge_id = Some(id);
        }
        payment.fetch_missing_objects(context)
    }

    /// Returns the ids of the latest payment for the invoice `id`.
    fn resolve_invoice(context: &DecisionContext<'a>, id: &'a Id) -> Self {
        // A fetched invoice has the newest API shape, which omits its payment, so prefer the projection.
        let invoice = context.state_snapshot.get::<Invoice>(id).or(context.get_cached(id));
        let mut links = context.find_referencing::<InvoicePayment>(id).into_iter().map(|(_, link, _)| link);
        let link = links.rfind(|link| !link.cancelled);
        Self {
            invoice: Some(id),
            charge_id: (invoice.and_then(|invoice| invoice.charge.as_ref()))
                .or(link.and_then(|link| link.charge.as_ref()))
                .or(find_latest_charge(context, id)),
            intent_id: (invoice.and_then(|invoice| invoice.payment_intent.as_ref()))
                .or(link.and_then(|link| link.payment_intent.as_ref()))
                .or(context.find_referencing::<PaymentIntent>(id).pop().map(|(id, ..)| id)),
            ..Self::default()
        }
    }

    /// Fills in the missing objects by following references between the known ones.
    fn fetch_missing_objects(mut self, context: &DecisionContext<'a>) -> Self {
        self.charge_id = self.charge_id.or_else(|| find_latest_charge(context, self.intent_id?));
        self.charge = self
            .charge_id
            .and_then(|id| context.get_cached(id))
            .filter(|charge| can_be_message_charge(context, charge));
        self.intent_id = self.intent_id.or(self.charge.and_then(|charge| charge.payment_intent.as_ref()));
        self.intent = self.intent_id.and_then(|id| context.get_cached(id));
        self.invoice = (self.invoice)
            .or(self.charge.and_then(|charge| charge.invoice.as_ref()))
            .or(self.intent.and_then(|intent| intent.invoice.as_ref()))
            .or_else(|| {
                Some(&context.find_referencing::<InvoicePayment>(self.intent_id.or(self.charge_id)?).pop()?.1.invoice)
            });
        self.session = self
            .session
            .or_else(|| [self.invoice, self.intent_id].into_iter().find_map(|id| context.find_session(id?)));
        // The invoice of a one-off Checkout is created after its payment, and may not reference it.
        match self.session.and_then(|(_, session)| session.payment_intent.as_ref()) {
            Some(intent) if self.intent_id.is_none() => {
                Self { intent_id: Some(intent), ..self }.fetch_missing_objects(context)
            }
            _ => self,
        }
    }

    /// Returns the queries for the payment's invoice and Checkout Session. Empty if either is already known.
    pub(crate) fn list_parent_queries(&self) -> impl Iterator<Item = StripeQuery> {
        let intent = self.intent_id.filter(|_| self.invoice.is_none() && self.session.is_none());
        intent
            .into_iter()
            .flat_map(|id| [StripeQuery::InvoicesOfPayment(id.clone()), StripeQuery::SessionOfPayment(id.clone())])
    }

    /// Requests the payment's charge from Stripe, through whichever object that leads to it is missing.
    pub(crate) fn fetch_charge(&self, context: &DecisionContext<'a>) {
        let charge_id = self.intent.and_then(|intent| intent.latest_charge.as_ref()).or(self.charge_id);
        let query = match (charge_id, self.intent_id, self.invoice) {
            (Some(id), ..) => StripeQuery::Charge(id.clone()),
            (None, Some(id), _) => StripeQuery::PaymentIntent(id.clone()),
            (None, None, Some(id)) => StripeQuery::PaymentsOfInvoice(id.clone()),
            (None, None, None) => return,
        };
        context.fetch_optional(query);
    }

    pub(crate) fn find_successful_charge(&self) -> Option<&'a Charge> {
        self.charge.filter(|charge| charge.status == PaymentStatus::Succeeded)
    }

    /// Returns the wording, page and deadline for what the payer must do. `None` if that is not known.
    pub(crate) fn describe_next_action(&self, now: Timestamp) -> Option<Content> {
        let action = self.intent?.next_action.as_ref().filter(|action| action.expires_at.is_none_or(|at| at > now))?;
        let variant = match (action.action_type, &action.url) {
            (NextActionType::BankConfirmation, _) => Variant::Bank,
            (NextActionType::Instructions, Some(_)) => Variant::Instructions,
            (NextActionType::Microdeposits, Some(_)) => Variant::Microdeposits,
            _ => return None,
        };
        Some(Content { variant, page_url: action.url.clone(), date: action.expires_at, ..Content::default() })
    }

    /// Whether a `receipt_email` is set. Stripe then sends its own receipt, regardless of the Dashboard settings.
    pub(crate) fn has_stripe_receipt(&self) -> bool {
        self.charge.is_some_and(|charge| charge.receipt_email.is_some())
            || self.intent.is_some_and(|intent| intent.receipt_email.is_some())
    }

    /// Returns the latest decline code and the timestamp of the state that contains it.
    pub(crate) fn find_decline(&self, context: &DecisionContext<'a>) -> Option<(&'a str, Timestamp)> {
        let intent = self
            .intent_id
            .and_then(|id| context.get_with_timestamp::<PaymentIntent>(id))
            .map(|(i, at)| (&i.decline_code, at));
        let charge =
            self.charge_id.and_then(|id| context.get_with_timestamp::<Charge>(id)).map(|(c, at)| (&c.decline_code, at));
        charge.into_iter().chain(intent).filter_map(|(code, at)| Some((code.as_deref()?, at))).max_by_key(|&(_, at)| at)
    }

    /// Whether the payment's newest state is processing or succeeded, and dated after `failed_at`. An earlier state
    /// belongs to the attempt that failed.
    pub(crate) fn has_newer_payment(&self, context: &DecisionContext<'a>, failed_at: Timestamp) -> bool {
        let intent =
            self.intent_id.and_then(|id| context.get_with_timestamp::<PaymentIntent>(id)).map(|(i, at)| (i.status, at));
        let charge =
            self.charge_id.and_then(|id| context.get_with_timestamp::<Charge>(id)).map(|(c, at)| (c.status, at));
        let newest = charge.into_iter().chain(intent).max_by_key(|&(_, at)| at);
        // An invoice that is still open after a part payment has already been credited with it.
        let is_credited = |at: Timestamp| {
            self.invoice.and_then(|id| context.get_with_timestamp::<Invoice>(id)).is_some_and(
                |(invoice, invoice_at)| {
                    invoice.amount_remaining < invoice.amount_due
                        && at.duration_since(invoice_at) <= SignedDuration::from_mins(1)
                },
            )
        };
        newest.is_some_and(|(status, at)| {
            at > failed_at
                && (status == PaymentStatus::Processing || (status == PaymentStatus::Succeeded && !is_credited(at)))
        })
    }
}

/// Returns the button for the action that `content` describes, or `default_actions` if it has no page of its own.
pub(super) fn list_next_actions(content: &Content, default_actions: &'static [EmailAction]) -> &'static [EmailAction] {
    match content.variant {
        Variant::Instructions => &[EmailAction::ViewInstructions],
        Variant::Microdeposits => &[EmailAction::VerifyBankAccount],
        _ => default_actions,
    }
}
