//! The localized values of a message that a layout template is rendered with, as plain text.

use billhook_domain::{Kind, TemplateInput};
use fluent_bundle::FluentArgs;
use serde::Serialize;

use crate::actions::Action;
use crate::brand::Brand;
use crate::details::{self, DetailRow};
use crate::receipt::{self, ReceiptRow, TotalRow};
use crate::strings::{Localizer, WORDING_VARIABLES};
use crate::{Error, LinkSigner, actions, remarks};

#[derive(Serialize)]
pub(crate) struct TemplateContext<'a> {
    kind: Kind,
    variant: &'static str,
    lang: &'static str,
    dir: &'static str,
    /// `left` or `right`: `start` is the side on which lines begin, and `end` is the opposite side.
    start: &'static str,
    end: &'static str,
    colon: String,
    brand: &'a Brand,
    pub subject: String,
    preheader: String,
    banner: Option<String>,
    heading: String,
    greeting: String,
    paragraphs: Vec<String>,
    button: Option<Link>,
    links: Vec<Link>,
    facts: Vec<DetailRow>,
    lines: Vec<ReceiptRow>,
    totals: Vec<TotalRow>,
    notes: Vec<String>,
    help: String,
    support: Option<Link>,
    footer: String,
}

impl TemplateContext<'_> {
    /// Drops a tenth of `lines`, keeping at most `max_line_count`, and adds the `more-lines` note. False if `lines` was empty.
    pub(crate) fn drop_receipt_lines(
        &mut self,
        localizer: &Localizer<'_>,
        max_line_count: usize,
    ) -> Result<bool, Error> {
        let (count, note) = (self.lines.len(), localizer.translate("more-lines")?);
        self.lines.truncate(max_line_count.min(count * 9 / 10));
        if count > 0 && !self.notes.contains(&note) {
            self.notes.insert(0, note);
        }
        Ok(count > 0)
    }
}

#[derive(Serialize)]
struct Link {
    label: String,
    url: String,
}

impl<'a> TemplateContext<'a> {
    pub(crate) fn build(
        template_input: &TemplateInput,
        brand: &'a Brand,
        localizer: &Localizer<'_>,
        signer: Option<LinkSigner<'_>>,
    ) -> Result<Self, Error> {
        let content = &template_input.content;
        // The wording names the amount that the recipient's statement shows.
        let amount = content.presentment.as_ref().or(content.amount.as_ref());
        let amount = amount.map(|amount| localizer.formats.format_money(amount)).transpose()?;
        let zone = template_input
            .time_zone
            .as_deref()
            .and_then(|name| jiff::tz::TimeZone::get(name).ok())
            .unwrap_or(brand.time_zone.clone());
        let date = content.date.map(|date| localizer.formats.format_date(date, &zone)).transpose()?;
        let card = content.card.as_ref().map(|card| details::format_card_name(card, localizer)).transpose()?;
        let arguments = FluentArgs::from_iter(WORDING_VARIABLES.into_iter().zip([
            &*brand.name,
            content.variant.name(),
            amount.as_deref().unwrap_or_default(),
            date.as_deref().unwrap_or_default(),
            if date.is_some() { "yes" } else { "no" },
            content.number.as_deref().unwrap_or("none"),
            card.as_deref().unwrap_or_default(),
            content.next_charge.as_ref().map_or("exact", |charge| charge.amount.get_certainty()),
        ]));
        let part = |part| localizer.format(template_input.kind.name(), Some(part), Some(&arguments));
        let has_text = |line: &&str| !strip_isolation_marks(line).is_empty();
        let mut paragraphs: Vec<String> =
            part("body")?.lines().filter(has_text).map(|line| line.trim().to_owned()).collect();
        paragraphs.extend(remarks::build_remarks(content, &zone, localizer)?);
        let prefix = if template_input.livemode { String::new() } else { localizer.translate("test-prefix")? };

        let link = |Action { label, detail, url }| {
            let label = localizer.translate(label)?;
            Ok::<_, Error>(Link { label: detail.map(|detail| format!("{label} ({detail})")).unwrap_or(label), url })
        };
        let mut links = actions::select_actions(template_input, brand, signer).into_iter().map(link);
        let mut notes = Vec::new();
        let (lines, totals) = match &content.document {
            Some(document) => receipt::build_receipt_table(
                document,
                content.presentment.as_ref(),
                brand,
                &zone,
                localizer,
                &mut notes,
            )?,
            None => Default::default(),
        };
        notes.extend(details::select_plan_note(&content.plan).map(|id| localizer.translate(id)).transpose()?);
        let [dir, start, end] =
            if localizer.is_right_to_left() { ["rtl", "right", "left"] } else { ["ltr", "left", "right"] };
        Ok(Self {
            kind: template_input.kind,
            variant: content.variant.name(),
            lang: localizer.language,
            dir,
            start,
            end,
            colon: localizer.translate("label-separator")?,
            brand,
            subject: strip_isolation_marks(&format!("{prefix} {}", part("subject")?)),
            preheader: paragraphs.first().cloned().unwrap_or_default(),
            banner: (!template_input.livemode).then(|| localizer.translate("test-banner")).transpose()?,
            heading: part("heading")?,
            greeting: template_input.name.as_ref().map_or_else(
                || localizer.translate("greeting"),
                |name| localizer.translate_with("greeting-named", [("name", name)]),
            )?,
            paragraphs,
            button: links.next().transpose()?,
            links: links.collect::<Result<_, _>>()?,
            facts: details::build_details(template_input, &zone, localizer)?,
            lines,
            totals,
            notes,
            help: localizer.translate("help")?,
            support: brand
                .support_url
                .as_ref()
                .map(|url| link(Action::new("help-link", url.to_string())))
                .transpose()?,
            footer: localizer.translate_with("footer", [("brand", &brand.name)])?,
        })
    }
}

/// Joins `text` into one line and removes Fluent's isolation marks, which a header does not need.
fn strip_isolation_marks(text: &str) -> String {
    let words = text.split(char::is_control).map(|part| part.replace(['\u{2068}', '\u{2069}'], ""));
    words.collect::<Vec<_>>().join(" ").trim().to_owned()
}
