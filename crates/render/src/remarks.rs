//! The sentences that follow the body of any kind. A team's own body therefore cannot leave them out.

use billhook_domain::{Collection, Content, Remark};
use jiff::tz::TimeZone;

use crate::Error;
use crate::strings::Localizer;

pub(crate) fn build_remarks(
    content: &Content,
    zone: &TimeZone,
    localizer: &Localizer<'_>,
) -> Result<Vec<String>, Error> {
    let translate_with_date =
        |id, date| localizer.translate_with(id, [("date", &localizer.formats.format_date(date, zone)?)]);
    let mut remarks = Vec::new();
    if let Some(first) = content.unpaid_invoices.first() {
        let total = content.unpaid_invoices.iter().map(|invoice| invoice.amount.amount).sum();
        let amount = localizer.formats.format_money(&first.amount.currency.with_amount(total))?;
        remarks.push(localizer.translate_with("remark-unpaid", [("amount", &amount)])?);
    }
    match content.next_charge.as_ref().map(|charge| &charge.collection) {
        Some(&Collection::Paused { resumes_at: Some(date) }) => {
            remarks.push(translate_with_date("remark-paused-until", date)?)
        }
        Some(Collection::Paused { resumes_at: None }) => remarks.push(localizer.translate("remark-paused")?),
        _ => {}
    }
    for remark in &content.remarks {
        remarks.push(match *remark {
            Remark::PlanChanged => localizer.translate("remark-plan-changed")?,
            Remark::SubscriptionEnds(date) => translate_with_date("remark-ends", date)?,
            Remark::SubscriptionEnded => localizer.translate("remark-ended")?,
            Remark::HowToCancel => localizer.translate("remark-cancel")?,
        });
    }
    Ok(remarks)
}
