//! Selects the targets of an email's button and links. The button must be usable by the recipient.

use billhook_domain::{EmailAction, LinkPurpose, Remark, TemplateInput};

use crate::brand::Brand;

pub(crate) struct Action {
    /// The translation id of the label.
    pub label: &'static str,
    /// Follows the label, to tell several links with that label apart.
    pub detail: Option<String>,
    pub url: String,
}

impl Action {
    pub(crate) fn new(label: &'static str, url: String) -> Self {
        Self { label, detail: None, url }
    }
}

/// The maximum number of links to unpaid invoices.
const MAX_INVOICE_LINKS: usize = 5;

/// Builds the URL of a signed billhook link.
pub type LinkSigner<'a> = &'a dyn Fn(LinkPurpose) -> String;

/// Returns the button's action first, and then the links.
pub(crate) fn select_actions(
    template_input: &TemplateInput,
    brand: &Brand,
    signer: Option<LinkSigner<'_>>,
) -> Vec<Action> {
    let content = &template_input.content;
    // A guest has no login, so they can use only Stripe's hosted pages.
    let is_known = template_input.customer.is_some();
    let signer = signer.filter(|_| is_known && template_input.is_recipient_verified && brand.billing_url.is_none());
    let own_page = |label, intent, purpose: Option<LinkPurpose>| {
        let Some(mut url) = brand.billing_url.clone().filter(|_| is_known) else {
            return Some((label, signer?(purpose?)));
        };
        url.query_pairs_mut().append_pair("intent", intent);
        Some((label, url.into()))
    };
    // The payer may not be the account's owner, so a payment message gets no signed link into the account.
    let into_account = |purpose| (!template_input.kind.is_payment_kind()).then_some(purpose);
    let page = |label| Some((label, content.page_url.clone()?));
    // Stripe's invoice URL expires, whereas a signed link fetches a fresh one when it is used.
    let invoice = |label, purpose| page(label).map(|(label, url)| (label, signer.map_or(url, |sign| sign(purpose))));
    let pdf = |label| Some((label, content.pdf_url.clone()?));
    let resolve = |action: &EmailAction| match action {
        EmailAction::ViewInvoice => invoice("action-invoice", LinkPurpose::Invoice),
        EmailAction::Pay => invoice("action-pay", LinkPurpose::Pay),
        EmailAction::ConfirmPayment => invoice("action-confirm", LinkPurpose::Pay),
        EmailAction::ViewInstructions => page("action-instructions"),
        EmailAction::VerifyBankAccount => page("action-verify"),
        EmailAction::PayUnpaidInvoices => None,
        EmailAction::CancelSubscription => content.remarks.contains(&Remark::HowToCancel).then(|| {
            // The archive gets the same bytes, and must get no link into the account.
            let purpose =
                (template_input.is_account_holder && brand.archive.is_none()).then_some(LinkPurpose::Subscription);
            let reply_url = || format!("mailto:{}", brand.reply_to.as_ref().unwrap_or(&brand.from).address);
            own_page("action-cancel", "manage_subscription", purpose)
                .unwrap_or_else(|| ("action-cancel", brand.support_url.clone().map_or_else(reply_url, String::from)))
        }),
        EmailAction::ViewReceipt => page("action-receipt"),
        EmailAction::DownloadPdf => pdf("action-pdf"),
        EmailAction::DownloadCreditNote => pdf("action-credit-note"),
        EmailAction::UpdatePaymentMethod => {
            own_page("action-payment-method", "update_payment_method", into_account(LinkPurpose::PaymentMethod))
        }
        EmailAction::ManageSubscription => {
            own_page("action-subscription", "manage_subscription", into_account(LinkPurpose::Subscription))
        }
        EmailAction::ViewBilling => own_page("action-billing", "view_invoices", None),
        EmailAction::OpenPortal => own_page("action-subscription", "manage_subscription", Some(LinkPurpose::Portal)),
    };
    let mut actions = Vec::new();
    for action in (template_input.kind.descriptor().list_actions)(content, signer.is_some()) {
        actions.extend(resolve(action).map(|(label, url)| Action::new(label, url)));
        // A signed link stands for the message's own object, so these lead straight to Stripe's pages.
        for invoice in
            content.unpaid_invoices.iter().filter(|_| *action == EmailAction::PayUnpaidInvoices).take(MAX_INVOICE_LINKS)
        {
            actions.extend(invoice.page_url.clone().map(|url| Action {
                label: "action-pay",
                detail: invoice.number.clone(),
                url,
            }));
        }
    }
    actions
}
