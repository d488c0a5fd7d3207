//! The Stripe accounts in the settings, and what each inherits from the main account.

use billhook_domain::object::Metadata;
use billhook_domain::{BrandRule, Delivery, Id, Mailbox};
use jiff::SignedDuration;
use jiff::tz::TimeZone;
use url::Url;

use crate::messages::MessageSettings;
use crate::section::{SettingLayers, section};
use crate::{ApiKey, Color, Error, ProviderSettings, Sender, SigningSecret};

section! {
    /// The top-level keys that an account inherits.
    DeliverySettings {
        test_recipients: Vec<String> = (
            r#"a list of addresses or "*@domain""#,
            |patterns| patterns.iter().all(|pattern| is_address_pattern(pattern))
        ),
    } optional {
        delivery: Delivery,
    }
}

section! {
    AccessSettings {
        grace: SignedDuration,
    }
}

section! {
    /// The keys of `[stripe]` that no account inherits.
    StripeSettings {
        connected_accounts: Vec<Id>,
        products: Vec<Id>,
    } optional {
        account_id: Id,
        webhook_secret: Vec<SigningSecret> = ("one or more signing secrets", |secrets| !secrets.is_empty()),
        api_key: Vec<ApiKey> = (
            "at most one key for each mode",
            |keys| [true, false].iter().all(|&mode| keys.iter().filter(|key| key.livemode == mode).count() <= 1)
        ),
    }
}

section! {
    /// The keys of `[stripe]` that an account inherits.
    StripeApiSettings {
        api_base: Url,
        rate_share: f64 = ("from 0.001 to 1", |share| (0.001..=1.0).contains(share)),
    } optional {
        pdf_base: Url,
    }
}

section! {
    BrandSettings {
        color: Color,
        attach_pdf: bool,
        locale: String,
        time_zone: TimeZone,
    } optional {
        name: String = ("one line", |name| !name.contains(char::is_control)),
        from: Mailbox,
        reply_to: Mailbox,
        archive: Mailbox,
        support_url: Url,
        billing_url: Url,
        logo_url: Url,
        footer: String,
        products: Vec<Id>,
        prices: Vec<Id>,
    }
}

/// The main account, whose settings are at the top level, or an entry of `[accounts]`.
#[derive(Clone, Debug)]
pub struct Account {
    /// The account's name in the settings and in its webhook path. `None` for the main account.
    pub name: Option<String>,
    /// The id that database rows use for this account. Empty for the main account.
    pub id: Id,
    pub general: DeliverySettings,
    pub access: AccessSettings,
    pub stripe: StripeSettings,
    pub stripe_api: StripeApiSettings,
    pub brand: BrandSettings,
    /// The entries of `[brands]`.
    pub brands: Vec<(BrandRule, BrandSettings)>,
    pub provider: Sender<ProviderSettings>,
    /// False if `provider` is the main account's.
    pub has_own_provider: bool,
    pub(crate) messages: MessageSettings,
}

impl Account {
    /// Parses the entry `name` of `[accounts]`, or the main account if `name` is `None`.
    pub(crate) fn parse(
        given: &SettingLayers<'_>,
        defaults: &SettingLayers<'_>,
        name: Option<&str>,
    ) -> Result<Self, Error> {
        let own = name.map_or(given.clone(), |name| given.enter_section("accounts").enter_section(name));
        let inherited = own.clone().with_fallback(given.clone()).with_fallback(defaults.clone());
        let has_own = |section| !own.enter_section(section).list_children().is_empty();
        // An account's `[brand]` or `[provider]` replaces the main account's as a whole. Merging them would leak one
        // brand's links or one provider's key into the other.
        let select = |section| {
            if has_own(section) { &own } else { given }
                .enter_section(section)
                .with_fallback(defaults.enter_section(section))
        };
        let stripe: StripeSettings = own.clone().with_fallback(defaults.clone()).enter_section("stripe").parse()?;
        let parse_brand = |name| {
            parse_named_brand(&own.enter_section("brands").enter_section(name), &defaults.enter_section("brand"), name)
        };
        Ok(Self {
            name: name.map(str::to_owned),
            id: if name.is_some() { crate::require!(stripe, account_id)? } else { Id::default() },
            general: inherited.parse()?,
            access: inherited.enter_section("access").parse()?,
            stripe,
            stripe_api: inherited.enter_section("stripe").parse()?,
            brand: select("brand").parse()?,
            brands: own
                .enter_section("brands")
                .list_children()
                .into_iter()
                .map(parse_brand)
                .collect::<Result<_, _>>()?,
            provider: select("provider").parse_sender(&defaults.enter_section("provider"))?,
            has_own_provider: has_own("provider"),
            messages: MessageSettings::parse(&inherited.enter_section("messages"))?,
        })
    }

    /// Returns the account's display name.
    pub fn label(&self) -> &str {
        self.name.as_deref().unwrap_or("main")
    }

    pub fn webhook_path(&self) -> String {
        format!("/webhooks/stripe{}", self.name.as_ref().map_or_default(|name| format!("/{name}")))
    }

    pub fn is_shadow(&self) -> bool {
        self.general.delivery == Some(Delivery::Shadow)
    }

    /// Returns the entries of `[brands]`, and then the default brand.
    pub fn list_brands(&self) -> impl Iterator<Item = &BrandSettings> {
        self.brands.iter().map(|(_, brand)| brand).chain([&self.brand])
    }
}

fn parse_named_brand(
    own: &SettingLayers<'_>,
    defaults: &SettingLayers<'_>,
    name: &str,
) -> Result<(BrandRule, BrandSettings), Error> {
    let brand: BrandSettings = own.clone().with_fallback(defaults.clone()).parse()?;
    let mut metadata = Metadata::new();
    for (key, name, entry) in own.enter_section("metadata").list_entries() {
        metadata.insert(key.to_owned(), entry.parse(name)?);
    }
    let (products, prices) = (brand.products.clone().unwrap_or_default(), brand.prices.clone().unwrap_or_default());
    if products.is_empty() && prices.is_empty() && metadata.is_empty() {
        let problem = "names a brand that has no selection rule; give it `products`, `prices` or `metadata`";
        return Err(brand.source.invalid_value_error("name", problem));
    }
    Ok((BrandRule { brand: name.to_owned(), products, prices, metadata }, brand))
}

fn is_address_pattern(pattern: &str) -> bool {
    pattern.split_once('@').is_some_and(|(user, host)| !user.is_empty() && !host.is_empty())
}
