//! A receipt's lines and totals.

use billhook_domain::{Line, Money, ReceiptDetails, Tax};
use jiff::tz::TimeZone;
use serde::Serialize;

use crate::Error;
use crate::brand::Brand;
use crate::strings::Localizer;

#[derive(Serialize)]
pub(crate) struct ReceiptRow {
    description: String,
    /// The service period and the quantity.
    detail: String,
    amount: String,
}

#[derive(Serialize)]
pub(crate) struct TotalRow {
    label: String,
    amount: String,
    strong: bool,
}

pub(crate) fn build_receipt_table(
    document: &ReceiptDetails,
    presentment: Option<&Money>,
    brand: &Brand,
    zone: &TimeZone,
    localizer: &Localizer<'_>,
    notes: &mut Vec<String>,
) -> Result<(Vec<ReceiptRow>, Vec<TotalRow>), Error> {
    let money = |amount| localizer.formats.format_money(&document.currency.with_amount(amount));
    let row = |line: &Line| {
        let description = line.description.clone().map_or_else(|| localizer.translate("line-unnamed"), Ok)?;
        Ok(ReceiptRow { description, detail: format_line_detail(line, zone, localizer)?, amount: money(line.amount)? })
    };
    let rows = document.lines.iter().map(row).collect::<Result<Vec<_>, Error>>()?;
    if document.more_lines && !rows.is_empty() {
        notes.push(localizer.translate("more-lines")?);
    }
    for tax_id in document.seller_tax_ids.iter().filter_map(|(_, value)| value.as_ref()) {
        notes.push(format!(
            "{} · {}{}{tax_id}",
            brand.name,
            localizer.translate("label-tax-id")?,
            localizer.translate("label-separator")?
        ));
    }
    if document.reverse_charge {
        notes.push(localizer.translate("reverse-charge")?);
    }

    notes.extend(document.memo.iter().chain(&document.footer).cloned());

    let mut totals = Vec::new();
    let mut add = |label, amount, strong| money(amount).map(|amount| totals.push(TotalRow { label, amount, strong }));
    if document.discount != 0 || document.billing_credits != 0 || document.shipping != 0 || !document.taxes.is_empty() {
        add(localizer.translate("total-subtotal")?, document.subtotal, false)?;
    }
    for (id, amount) in [
        ("total-discount", -document.discount),
        ("total-billing-credits", -document.billing_credits),
        ("total-shipping", document.shipping),
    ] {
        if amount != 0 {
            add(localizer.translate(id)?, amount, false)?;
        }
    }
    for tax in &document.taxes {
        add(format_tax_label(tax, localizer)?, tax.amount, false)?;
    }
    add(localizer.translate("total-total")?, document.total, false)?;
    let carried = match document.carried {
        ..=0 => "total-carried",
        _ if document.total < 0 && document.amount_due == 0 => "total-to-balance",
        _ => "total-previous-balance",
    };
    for (id, amount) in [
        ("total-credit-notes", -document.credit_notes),
        ("total-credit", -document.credit),
        (carried, document.carried),
    ] {
        if amount != 0 {
            add(localizer.translate(id)?, amount, false)?;
        }
    }
    add(localizer.translate("total-paid")?, document.amount_paid, true)?;
    if let Some(money) = presentment {
        totals.push(TotalRow {
            label: localizer.translate("label-presentment")?,
            amount: localizer.formats.format_money(money)?,
            strong: true,
        });
    }
    Ok((rows, totals))
}

fn format_line_detail(line: &Line, zone: &TimeZone, localizer: &Localizer<'_>) -> Result<String, Error> {
    let mut parts = Vec::new();
    if let Some((start, end)) = line.period {
        let (start, end) = (localizer.formats.format_date(start, zone)?, localizer.formats.format_date(end, zone)?);
        parts.push(localizer.translate_with("line-period", [("start", &start), ("end", &end)])?);
    }
    // Stripe's description of a subscription line already includes the quantity.
    let whole_quantity =
        line.quantity.filter(|&quantity| quantity > 1 && !line.recurring).map(|count| count.to_string());
    if let Some(quantity) = line.fractional_quantity.clone().or(whole_quantity) {
        parts.push(
            localizer.translate_with("line-quantity", [("quantity", &localizer.formats.format_decimal(&quantity))])?,
        );
    }
    Ok(parts.join(" · "))
}

fn format_tax_label(tax: &Tax, localizer: &Localizer<'_>) -> Result<String, Error> {
    let label = match tax.rate.as_ref().map(|rate| (&rate.name, &rate.percentage)) {
        Some((name, Some(percent))) => localizer.translate_with(
            "total-tax-rate",
            [("name", name), ("percent", &localizer.formats.format_decimal(percent))],
        )?,
        Some((name, None)) => name.clone(),
        None => localizer.translate("total-tax")?,
    };
    if tax.inclusive { localizer.translate_with("total-tax-included", [("tax", &label)]) } else { Ok(label) }
}
