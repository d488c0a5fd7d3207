//! A brand: the sender and the appearance of an email.

use billhook_config::{BrandSettings, Error, Settings, require};
use billhook_domain::Mailbox;
use jiff::tz::TimeZone;
use serde::Serialize;
use url::Url;

/// Templates can use only the serialized fields.
#[derive(Serialize)]
pub(crate) struct Brand {
    pub name: String,
    logo_url: Option<String>,
    color: String,
    /// Black or white, whichever has more contrast with `color`.
    on_color: &'static str,
    footer: Option<String>,
    #[serde(skip)]
    pub from: Mailbox,
    #[serde(skip)]
    pub reply_to: Option<Mailbox>,
    #[serde(skip)]
    pub support_url: Option<Url>,
    #[serde(skip)]
    pub billing_url: Option<Url>,
    #[serde(skip)]
    pub locale: String,
    #[serde(skip)]
    pub time_zone: TimeZone,
    #[serde(skip)]
    pub attach_pdf: bool,
    #[serde(skip)]
    pub archive: Option<Mailbox>,
}

impl Brand {
    pub(crate) fn new(settings: &BrandSettings) -> Result<Self, Error> {
        let [red, green, blue] = settings.color.rgb.map(u32::from);
        Ok(Self {
            name: require!(settings, name)?,
            logo_url: settings.logo_url.clone().map(String::from),
            color: settings.color.text.clone(),
            on_color: if 299 * red + 587 * green + 114 * blue > 150_000 { "#000000" } else { "#ffffff" },
            footer: settings.footer.clone(),
            from: require!(settings, from)?,
            reply_to: settings.reply_to.clone(),
            support_url: settings.support_url.clone(),
            billing_url: settings.billing_url.clone(),
            locale: settings.locale.clone(),
            time_zone: settings.time_zone.clone(),
            attach_pdf: settings.attach_pdf,
            archive: settings.archive.clone(),
        })
    }
}

/// Fails if a brand's `locale` has no translation.
pub fn validate_locales(settings: &Settings) -> Result<(), Error> {
    let mut brands = settings.accounts.iter().flat_map(|account| account.list_brands());
    brands.find(|brand| !crate::has_language(&brand.locale)).map_or(Ok(()), |brand| {
        let languages = Vec::from_iter(crate::list_languages()).join(", ");
        Err(brand
            .source
            .invalid_value_error("locale", format!("must be a locale in one of these languages: {languages}")))
    })
}
