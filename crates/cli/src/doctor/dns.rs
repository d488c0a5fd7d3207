//! Checks SPF, DKIM and DMARC records, without which receiving servers distrust billing mail.

use billhook_config::EmailProvider;
use hickory_resolver::config::{ConnectionConfig, NameServerConfig, ResolverConfig};
use hickory_resolver::net::NetError;
use hickory_resolver::net::runtime::TokioRuntimeProvider;
use hickory_resolver::proto::rr::RData;
use hickory_resolver::{Resolver, TokioResolver};

use super::{Options, Report};

struct Dns(TokioResolver);

impl Dns {
    fn new(options: &Options) -> Result<Self, NetError> {
        let Some(server) = options.dns else { return Ok(Self(Resolver::builder_tokio()?.build()?)) };
        let mut connections = vec![ConnectionConfig::udp(), ConnectionConfig::tcp()];
        connections.iter_mut().for_each(|connection| connection.port = server.port());
        let config =
            ResolverConfig::from_parts(None, Vec::new(), vec![NameServerConfig::new(server.ip(), true, connections)]);
        Ok(Self(Resolver::builder_with_config(config, TokioRuntimeProvider::default()).build()?))
    }

    /// Returns the first of `names` that has TXT records containing `substring`, with those records.
    async fn find_record(
        &self,
        names: Vec<String>,
        substring: &str,
    ) -> Result<Option<(String, Vec<String>)>, NetError> {
        for name in names {
            let lookup = match self.0.txt_lookup(format!("{name}.")).await {
                Err(error) if error.is_no_records_found() => continue,
                lookup => lookup?,
            };
            let texts = lookup.answers().iter().filter_map(|record| match &record.data {
                RData::TXT(text) => Some(text.to_string().to_lowercase()),
                _ => None,
            });
            let records: Vec<String> = texts.filter(|text| text.contains(substring)).collect();
            if !records.is_empty() {
                return Ok(Some((name, records)));
            }
        }
        Ok(None)
    }
}

/// Returns the usual return-path subdomain of `provider`, where SPF is checked, and its DKIM selectors. Postmark and
/// SES generate selectors per account, so none are listed for them.
fn get_provider_dns_defaults(provider: Option<EmailProvider>) -> (Option<&'static str>, &'static [&'static str]) {
    match provider {
        Some(EmailProvider::Resend) => (Some("send"), &["resend"]),
        Some(EmailProvider::Postmark) => (Some("pm-bounces"), &[]),
        Some(EmailProvider::SendGrid) => (None, &["s1", "s2"]),
        Some(EmailProvider::Mailgun) => (None, &["pdk1", "pdk2", "mx", "smtp", "krs", "k1", "pic", "mailo", "email"]),
        Some(EmailProvider::Ses) => (None, &[]),
        _ => (None, &["default", "google", "selector1", "mail"]),
    }
}

pub(super) async fn check_dns(
    report: &mut Report,
    domain: &str,
    provider: Option<EmailProvider>,
    options: &Options,
) -> Option<()> {
    const DNS_FAILURE_FIX: &str = "Check this machine's DNS, or name a server with --dns.";
    let dns = report.require_ok("DNS", Dns::new(options), DNS_FAILURE_FIX)?;
    let (return_path_label, selectors) = get_provider_dns_defaults(provider);
    // `domain` and then its parents: DMARC and DKIM both let a subdomain use a parent's record.
    let parents = domain.match_indices('.').map(|(dot, _)| &domain[dot + 1..]).filter(|parent| parent.contains('.'));
    let candidate_domains: Vec<&str> = [domain].into_iter().chain(parents).collect();

    let check = &format!("SPF ({domain})");
    let names = return_path_label.map(|label| format!("{label}.{domain}")).into_iter().chain([domain.to_owned()]);
    match report.require_ok(check, dns.find_record(names.collect(), "v=spf1").await, DNS_FAILURE_FIX)? {
        None => {
            report.warn(check, "there is no record", "Add the SPF or return-path record that your provider gives you.")
        }
        Some((name, records)) if records.len() > 1 => report.fail(
            check,
            format!("{name} has several records, which makes all of them invalid"),
            "Merge them into one.",
        ),
        Some((name, records)) if records[0].split(' ').any(|term| matches!(term, "all" | "+all")) => {
            report.fail(
                check,
                format!("the record of {name} authorizes every sender"),
                "End the record with ~all or -all.",
            );
        }
        Some((name, _)) => report.ok(check, format!("{name} has one record")),
    }

    let check = &format!("DKIM ({domain})");
    let selectors: Vec<&str> = options.dkim_selector.as_deref().into_iter().chain(selectors.iter().copied()).collect();
    let names = candidate_domains
        .iter()
        .flat_map(|domain| selectors.iter().map(move |selector| format!("{selector}._domainkey.{domain}")));
    let fix = "Add the DKIM record that your provider gives you. If you have, name its selector with --dkim-selector.";
    match report.require_ok(check, dns.find_record(names.collect(), "p=").await, DNS_FAILURE_FIX)? {
        Some((name, records)) if records[0].split(';').any(|tag| tag.trim() == "p=") => {
            report.fail(check, format!("the key at {name} is revoked"), fix)
        }
        Some((name, _)) => report.ok(check, format!("there is a key at {name}")),
        None if provider == Some(EmailProvider::Resend) || options.dkim_selector.is_some() => {
            report.fail(check, "there is no key", fix)
        }
        None => report.warn(check, "there is no key under the usual selectors", fix),
    }

    let check = &format!("DMARC ({domain})");
    let names = candidate_domains.iter().map(|domain| format!("_dmarc.{domain}"));
    match report.require_ok(check, dns.find_record(names.collect(), "v=dmarc1").await, DNS_FAILURE_FIX)? {
        None => report.fail(
            check,
            "there is no record",
            format!("Add a TXT record at _dmarc.{domain}: \"v=DMARC1; p=none\" is a start."),
        ),
        Some((name, records)) if records.len() > 1 => {
            report.fail(check, format!("{name} has several records, which makes all of them invalid"), "Keep one.")
        }
        Some((name, _)) => report.ok(check, format!("{name} has a policy")),
    }
    Some(())
}
