//! The HTML pages served for billhook's signed links.

use billhook_domain::{Id, LinkPurpose};
use minijinja::context;
use minijinja::value::Serde;

use crate::{Error, Renderer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Page {
    /// A page with a button that performs the link's action.
    Open(LinkPurpose),
    /// A link to the Customer Portal is being mailed.
    LinkSent,
    Paid,
    /// The invoice is void, uncollectible or deleted.
    Closed,
    /// Also shown for a revoked or invalid link, so that its holder cannot distinguish these cases.
    Expired,
    Unavailable,
}

impl Renderer {
    /// `languages` are the visitor's languages, most preferred first.
    pub fn render_page(
        &self,
        account: &Id,
        brand: Option<&str>,
        languages: &[String],
        page: Page,
    ) -> Result<String, Error> {
        let brand = self.get_brand(account, brand).or_else(|_| self.get_brand(&Id::default(), None))?;
        let localizer = self.languages.get_localizer(languages.iter().chain([&brand.locale]))?;
        let (heading, body) = match page {
            Page::Open(LinkPurpose::Pay) => ("action-pay", "page-open"),
            Page::Open(LinkPurpose::Invoice) => ("action-invoice", "page-open"),
            Page::Open(LinkPurpose::PaymentMethod) => ("action-payment-method", "page-open"),
            Page::Open(LinkPurpose::Subscription) => ("action-subscription", "page-request-link"),
            Page::Open(LinkPurpose::Portal) => ("action-subscription", "page-open"),
            Page::LinkSent => ("page-link-sent-heading", "page-link-sent"),
            Page::Paid => ("page-paid-heading", "page-paid"),
            Page::Closed => ("page-closed-heading", "page-closed"),
            Page::Expired => ("page-expired-heading", "page-expired"),
            Page::Unavailable => ("page-unavailable-heading", "page-unavailable"),
        };
        let contact = brand.reply_to.as_ref().unwrap_or(&brand.from);
        let values = context! {
            brand => Serde(brand),
            lang => localizer.language,
            dir => if localizer.is_right_to_left() { "rtl" } else { "ltr" },
            heading => localizer.translate(heading)?,
            body => localizer.translate_with(body, [("brand", &brand.name)])?,
            button => localizer.translate(if page == Page::Open(LinkPurpose::Subscription) { "action-request-link" } else { heading })?,
            has_button => matches!(page, Page::Open(_)),
            help => localizer.translate("help-link")?,
            help_url => brand.support_url.as_ref().map_or_else(|| format!("mailto:{}", contact.address), ToString::to_string),
        };
        self.templates.render_template("page.html", &values)
    }
}
