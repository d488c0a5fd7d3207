//! Applies the product filter and the brand rules to the sale that a message is about.

use crate::object::{Charge, CreditNote, Customer, Invoice, Product, ProductAttributes, Session, Subscription};
use crate::rules::payment::Payment;
use crate::rules::{DecisionContext, NotSendable};
use crate::{Fact, Id, Kind, MessageState, Reason, StripeQuery, StripeResponse};

/// Returns the brand of the first matching rule, if any. Fails if the sale is filtered out or Stripe is its merchant.
pub(super) fn select_brand(context: &DecisionContext<'_>) -> Result<Option<String>, NotSendable> {
    let policy = context.policy;
    let sale = SaleAttributes::collect(context, !policy.products.is_empty() || !policy.brands.is_empty())?;
    if sale.is_intent_managed || sale.product_attributes.iter().any(|product_attributes| product_attributes.managed) {
        return Err(NotSendable::skip(Reason::StripeIsMerchant));
    }
    let products: Vec<&Id> =
        sale.product_attributes.iter().flat_map(|product_attributes| &product_attributes.products).collect();
    if !policy.products.is_empty() && !products.iter().any(|product| policy.products.contains(product)) {
        if sale.is_itemized && !sale.is_truncated {
            return Err(NotSendable::skip(Reason::ProductFiltered));
        } else if !context.message.holds_waived {
            return Err(NotSendable::Drop(MessageState::Held, Reason::ProductsUnknown));
        }
    }
    let mut product_attributes = sale.product_attributes.clone();
    if policy.brands.iter().any(|rule| !rule.metadata.is_empty()) {
        let products = products
            .iter()
            .filter_map(|id| context.get_or_fetch::<Product>(id, StripeQuery::Product))
            .map(|p| &p.metadata);
        let customer =
            context.message.customer.iter().filter_map(|id| context.get_cached::<Customer>(id)).map(|c| &c.metadata);
        product_attributes.extend(
            products
                .chain(customer)
                .map(|metadata| ProductAttributes { metadata: metadata.clone(), ..ProductAttributes::default() }),
        );
    }
    let rule = product_attributes
        .iter()
        .find_map(|product_attributes| policy.brands.iter().find(|rule| rule.matches(product_attributes)));
    Ok(rule.map(|rule| rule.brand.clone()))
}

#[derive(Default)]
struct SaleAttributes {
    /// Ordered from the most specific object to the least.
    product_attributes: Vec<ProductAttributes>,
    /// Whether the sale's lines are known, so that a product that is not among them was not sold.
    is_itemized: bool,
    /// Whether the invoice has more lines than its event contains, and they could not be fetched.
    is_truncated: bool,
    /// Whether the PaymentIntent shows that Stripe is the merchant of record.
    is_intent_managed: bool,
}

impl SaleAttributes {
    /// `is_required` is true if a product filter or brand rule is configured. Missing objects are then fetched.
    fn collect(context: &DecisionContext<'_>, is_required: bool) -> Result<Self, NotSendable> {
        let mut sale = Self::default();
        let id = context.object_id();
        let payment = Payment::resolve(context);
        sale.is_intent_managed = payment.intent.is_some_and(|intent| intent.managed);
        // Without `is_required`, only refunds need a fetch: a refund does not show whether Stripe was the merchant.
        let is_refund = matches!(context.message.kind, Kind::RefundIssued | Kind::RefundFailed);
        let request_object = |query| match (is_required, is_refund) {
            (true, _) => context.fetch_required(query),
            (false, true) => Ok(context.fetch_optional(query)),
            (false, false) => Ok(None),
        };
        payment.list_parent_queries().try_for_each(|query| request_object(query).map(drop))?;
        let note = context.get_cached::<CreditNote>(id).and_then(|note| note.invoice.as_ref());
        let invoice_id = payment.invoice.or(note);
        if let Some(id) = invoice_id.filter(|id| context.get_cached::<Invoice>(id).is_none()) {
            request_object(StripeQuery::Invoice(id.clone()))?;
        }
        let invoice = invoice_id.and_then(|id| context.get_cached::<Invoice>(id));
        if let Some((id, invoice)) = invoice_id.zip(invoice) {
            let mut product_attributes = invoice.product_attributes.clone();
            if is_required && invoice.has_more_lines {
                sale.is_truncated =
                    !add_lines(&mut product_attributes, context.fetch_required(StripeQuery::InvoiceLines(id.clone()))?);
            }
            sale.add_attributes(product_attributes, true);
        }
        if let Some((id, session)) = payment.session {
            sale.add_session(context, id, session, is_required && invoice.is_none())?;
        }
        sale.product_attributes.extend(payment.charge.map(|charge: &Charge| charge.product_attributes.clone()));
        let subscription = match &context.message.transition.fact {
            Fact::CardExpiring { subscription: holder, .. } | Fact::PaymentMethodChanged { holder, .. } => holder,
            _ => invoice.and_then(|invoice| invoice.subscription.as_ref()).unwrap_or(id),
        };
        if let Some(subscription) = context.get_cached::<Subscription>(subscription) {
            sale.add_attributes(subscription.get_product_attributes(), true);
        } else if context.message.customer.as_ref() == Some(subscription) {
            for (_, subscription, _) in context.find_referencing::<Subscription>(subscription) {
                sale.add_attributes(subscription.get_product_attributes(), true);
            }
        }
        Ok(sale)
    }

    fn add_attributes(&mut self, product_attributes: ProductAttributes, is_itemized: bool) {
        self.product_attributes.push(product_attributes);
        self.is_itemized |= is_itemized;
    }

    fn add_session(
        &mut self,
        context: &DecisionContext<'_>,
        id: &Id,
        session: &Session,
        needs_lines: bool,
    ) -> Result<(), NotSendable> {
        let mut product_attributes = session.product_attributes.clone();
        if needs_lines {
            add_lines(&mut product_attributes, context.fetch_required(StripeQuery::SessionLines(id.clone()))?);
        }
        let is_itemized = !product_attributes.products.is_empty();
        self.add_attributes(product_attributes, is_itemized);
        Ok(())
    }
}

/// Adds the products and prices of the lines in `response`. Returns false if Stripe supplied no lines.
fn add_lines(product_attributes: &mut ProductAttributes, response: Option<&StripeResponse>) -> bool {
    let Some(StripeResponse::Lines(lines)) = response else { return false };
    product_attributes.products.extend(lines.iter().filter_map(|line| line.product.clone()));
    product_attributes.prices.extend(lines.iter().filter_map(|line| line.price.clone()));
    true
}
