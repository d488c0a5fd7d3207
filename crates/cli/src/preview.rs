//! `billhook preview`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use billhook_channels::Provider;
use billhook_config::{ChannelSettings, Settings};
use billhook_domain::{Kind, MessageId, Payload, SendOutcome, TemplateInput};
use billhook_render::{Renderer, samples};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::simulate::{as_text, save_emails};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The kind of message [default with --out: all of them]
    #[arg(required_unless_present = "out", value_parser = PossibleValuesParser::new(Kind::customer_kinds().map(Kind::name)).try_map(|name| name.parse::<Kind>()))]
    kind: Option<Kind>,
    /// A language or locale, such as de or pt-BR [default: the brand's]
    #[arg(long, visible_alias = "language")]
    locale: Option<String>,
    /// One of the kind's wordings, such as `later` for payment_failed
    #[arg(long, requires = "kind")]
    variant: Option<String>,
    /// An entry of [accounts]
    #[arg(long, value_name = "NAME")]
    account: Option<String>,
    /// An entry of [brands]
    #[arg(long, value_name = "NAME")]
    brand: Option<String>,
    /// Print the HTML part instead of the text part
    #[arg(long, conflicts_with_all = ["out", "send"])]
    html: bool,
    /// Write both parts to this directory
    #[arg(long, value_name = "DIR", conflicts_with = "send")]
    out: Option<PathBuf>,
    /// Mail it to this address through your provider, marked as a test
    #[arg(long, value_name = "ADDRESS")]
    send: Option<String>,
}

pub(crate) async fn run(settings: &Settings, arguments: Arguments) -> anyhow::Result<ExitCode> {
    let (renderer, account) =
        (Renderer::new(settings)?, crate::settings::find_account(settings, arguments.account.as_deref())?);
    let languages = billhook_render::list_languages().collect::<Vec<_>>().join(", ");
    ensure!(
        arguments.locale.as_deref().is_none_or(billhook_render::has_language),
        "--locale must be in one of these languages: {languages}"
    );
    let mut count = 0;
    for kind in Kind::customer_kinds().filter(|&kind| arguments.kind.is_none_or(|chosen| chosen == kind)) {
        let variants = kind.descriptor().variants;
        let variant = variants
            .iter()
            .find(|&&variant| arguments.variant.as_deref().is_none_or(|chosen| chosen == variant.name()));
        let variant = variant.with_context(|| match variants {
            [_] => format!("--variant is invalid: {kind} has only one variant"),
            _ => format!(
                "--variant for {kind} must be one of: {}",
                Vec::from_iter(variants.iter().map(|variant| variant.name())).join(", ")
            ),
        })?;
        let sample = samples::build_template_input(kind, *variant);
        let template_input = TemplateInput {
            locales: arguments.locale.iter().cloned().collect(),
            brand: arguments.brand.clone(),
            livemode: arguments.send.is_none(),
            to: arguments.send.clone().unwrap_or(sample.to),
            ..sample
        };
        let mut email = renderer.render(&account.id, &template_input, jiff::Timestamp::now(), None)?;
        email.archive = None;
        if let Some(directory) = &arguments.out {
            let saved = std::fs::create_dir_all(directory).and_then(|()| save_emails(directory, kind.name(), &email));
            saved.with_context(|| format!("cannot write to {}", directory.display()))?;
            count += 1;
        } else if arguments.send.is_some() {
            let provider = Provider::new(ChannelSettings::Email(&account.provider), None)?;
            match provider.send(MessageId(uuid::Uuid::new_v4()), &Payload::Email(Box::new(email.clone()))).await {
                SendOutcome::Accepted { .. } => {
                    println!("{} accepted \"{}\" for {}.", provider.kind, email.subject, email.to)
                }
                other => bail!(
                    "{} did not confirm the send: {} ({})",
                    provider.kind,
                    other.get_error_class(),
                    other.code().unwrap_or_default()
                ),
            }
        } else {
            std::io::stdout().write_all(if arguments.html { email.html } else { as_text(&email) }.as_bytes())?;
        }
    }
    arguments.out.inspect(|directory| println!("Emails written to {}: {count}.", directory.display()));
    Ok(ExitCode::SUCCESS)
}
