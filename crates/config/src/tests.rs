use billhook_domain::{Id, Kind, Owner};
use jiff::SignedDuration;

use super::*;

fn parse_settings(text: &str, variables: &[(&str, &str)]) -> Result<Settings, Error> {
    Settings::new("billhook.toml", text, variables.iter().map(|&(name, value)| (name.into(), value.into())))
}

fn get_error_message(text: &str, variables: &[(&str, &str)]) -> String {
    parse_settings(text, variables).and_then(|settings| settings.read_policies()).unwrap_err().to_string()
}

#[test]
fn an_error_names_its_location_and_its_fix() {
    for (text, expected) in [
        (
            "\n[provider]\nrate_limt = 3",
            "billhook.toml, line 3: there is no setting `provider.rate_limt`; did you mean `provider.rate_limit`?",
        ),
        (
            "[brand]\ndelivery = 'live'",
            "billhook.toml, line 2: there is no setting `brand.delivery`; did you mean `delivery`?",
        ),
        (
            "[messages.reciept]\nhold = '1m'",
            "billhook.toml, line 2: there is no setting `messages.reciept.hold`; did you mean `messages.receipt.hold`?",
        ),
        ("delivery = 'on'", r#"billhook.toml, line 1: `delivery` must be one of "live", "shadow""#),
        (
            "delivery = 'live'\nmessages.hold = 120",
            r#"billhook.toml, line 2: `messages.hold` must be a duration with its unit, such as "30s", "2m", "60h" or "7d""#,
        ),
        (
            "notices.rules = []",
            "billhook.toml, line 1: there is no setting `notices.rules`; `billhook settings` lists them all",
        ),
        (
            "notices.url = 1",
            "billhook.toml, line 1: there is no setting `notices.url`; `billhook settings` lists them all",
        ),
        ("retention.events = '1h'", r#"billhook.toml, line 1: `retention.events` must be at least "1d""#),
        ("", "`delivery` is not set; put it in the settings file, or set BILLHOOK_DELIVERY"),
    ] {
        assert_eq!(get_error_message(text, &[]), expected);
    }
    assert!(
        get_error_message("", &[("BILLHOOK_PROVIDER__APIKEY", "x")])
            .starts_with("the variable BILLHOOK_PROVIDER__APIKEY: ")
    );
}

#[test]
fn variables_override_the_file_and_unrelated_variables_are_ignored() {
    let variables = [
        ("BILLHOOK_MESSAGES__PAYMENT_FAILED__ATTEMPTS", "1, 3"),
        ("BILLHOOK_INGRESS_PORT", "tcp://10.0.0.1:80"),
        ("STRIPE_API_KEY", ""),
    ];
    let settings = parse_settings("delivery = 'live'\nmessages.payment_failed.attempts = [2]", &variables).unwrap();
    assert_eq!(settings.read_policies().unwrap().accounts[&Id::default()].notice_attempts, [1, 3]);
    assert!(settings.main_account().stripe.api_key.is_none());
}

#[test]
fn a_secret_is_read_from_a_file_and_redacted_in_debug_output() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "\u{feff}whsec_a,whsec_b\r\n").unwrap();
    let settings = parse_settings("", &[("STRIPE_WEBHOOK_SECRET_FILE", file.path().to_str().unwrap())]).unwrap();
    let secrets =
        Vec::from_iter(settings.main_account().stripe.webhook_secret.iter().flatten().map(|secret| &secret.value));
    assert_eq!(Vec::from_iter(secrets.iter().map(|secret| secret.expose())), ["whsec_a", "whsec_b"]);
    assert_eq!(format!("{secrets:?}"), "[[secret], [secret]]");
}

#[test]
fn a_setting_for_all_kinds_neither_delays_receipts_nor_switches_kinds_on() {
    let policies = parse_settings("delivery = 'live'\n[messages]\nhold = '5m'\nowner = 'stripe'", &[])
        .unwrap()
        .read_policies()
        .unwrap();
    let policy = &policies.accounts[&Id::default()];
    assert_eq!(policy.get_kind_policy(Kind::PlanChanged).hold, SignedDuration::from_mins(5));
    assert_eq!(policy.get_kind_policy(Kind::Receipt).hold, SignedDuration::from_secs(30));
    assert_eq!(policy.get_kind_policy(Kind::CardExpiring).owner, Owner::None);
}

#[test]
fn an_account_inherits_rules_but_no_secret() {
    let text = "delivery = 'live'\nstripe.api_key = 'rk_live_main'\nprovider = { kind = 'resend', api_key = 're_main' }\n\
                messages.receipt.owner = 'stripe'\n[accounts.eu]\nstripe.account_id = 'acct_eu'\nprovider.kind = 'smtp'";
    let settings = parse_settings(text, &[]).unwrap();
    let europe = &settings.accounts[1];
    assert!(europe.stripe.api_key.is_none());
    assert_eq!(europe.provider.api_key, None);
    assert_eq!(
        settings.read_policies().unwrap().accounts[&europe.id].get_kind_policy(Kind::PaymentRecovered).owner,
        Owner::Stripe
    );
}

#[test]
fn every_default_and_example_is_a_field_of_its_section() {
    let defaults = sources::parse_toml(
        "the defaults",
        &format_defaults().replace("\n#", "\n").replace("\n ", "\n#").replace("\n#\n", "\n"),
    )
    .unwrap();
    let fields = format!("{:?}", parse_settings("", &[]).unwrap());
    let keys = defaults.keys().filter(|name| !name.starts_with("messages.")).filter_map(|name| name.rsplit('.').next());
    assert_eq!(Vec::from_iter(keys.filter(|key| !fields.contains(&format!(" {key}: ")))), [""; 0]);
}
