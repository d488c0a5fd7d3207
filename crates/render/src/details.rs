//! The labelled rows of an email: its invoice, amount, payment method, plan and next charge.

use billhook_domain::object::{Card, Item, OtherMethod, TaxMode};
use billhook_domain::{AmountRole, Collection, Content, Kind, PlanLine, TemplateInput};
use fluent_bundle::FluentArgs;
use jiff::tz::TimeZone;
use serde::Serialize;

use crate::Error;
use crate::strings::Localizer;

#[derive(Serialize)]
pub(crate) struct DetailRow {
    label: String,
    values: Vec<String>,
}

pub(crate) fn build_details(
    template_input: &TemplateInput,
    zone: &TimeZone,
    localizer: &Localizer<'_>,
) -> Result<Vec<DetailRow>, Error> {
    let (content, formats) = (&template_input.content, &localizer.formats);
    let (document, amount_role) = (content.document.as_ref(), template_input.kind.descriptor().amount_role);
    let mut rows = Vec::new();
    let mut add_row = |label, values: Vec<String>| {
        let label = (!values.is_empty()).then(|| localizer.translate(label)).transpose()?;
        rows.extend(label.map(|label| DetailRow { label, values }));
        Ok::<_, Error>(())
    };
    add_row("label-invoice", Vec::from_iter(content.invoice_number.clone()))?;
    let number_label = if amount_role == AmountRole::Credited { "label-credit-note" } else { "label-invoice" };
    add_row(number_label, Vec::from_iter(content.number.clone()))?;
    if document.is_some() {
        add_row(
            "label-date-paid",
            Vec::from_iter(content.date.map(|date| formats.format_date(date, zone)).transpose()?),
        )?;
    } else if content.next_charge.is_none() {
        let amount_label = if amount_role == AmountRole::Owed { "label-amount-due" } else { "label-amount" };
        for (label, money) in [(amount_label, &content.amount), ("label-presentment", &content.presentment)] {
            add_row(label, Vec::from_iter(money.as_ref().map(|money| formats.format_money(money)).transpose()?))?;
        }
    }
    let card = content.card.as_ref().map(|card| format_card_name(card, localizer));
    let method = card.or(content.other_method.as_ref().map(|method| format_method_name(method, localizer)));
    add_row("label-payment-method", Vec::from_iter(method.transpose()?))?;
    let decline = content.decline.map(|reason| localizer.translate_with("decline", [("reason", reason.into())]));
    add_row("label-reason", Vec::from_iter(decline.transpose()?))?;
    if let Some(document) =
        document.filter(|details| !details.customer_address.is_empty() || !details.customer_tax_ids.is_empty())
    {
        add_row("label-billed-to", document.customer_name.iter().chain(&document.customer_address).cloned().collect())?;
        add_row("label-tax-id", document.customer_tax_ids.clone())?;
    }
    let previous_label =
        if template_input.kind == Kind::PlanChangeScheduled { "label-current-plan" } else { "label-previous-plan" };
    let plan_label = if content.previous_plan.is_empty() { "label-plan" } else { "label-new-plan" };
    for (label, lines) in [(previous_label, &content.previous_plan), (plan_label, &content.plan)] {
        add_row(
            label,
            lines.iter().map(|line| format_plan_line(line, localizer)).collect::<Result<Vec<_>, _>>()?.concat(),
        )?;
    }
    let is_invoiced = content.next_charge.as_ref().is_some_and(|charge| charge.collection == Collection::Invoice);
    add_row(
        if is_invoiced { "label-next-invoice" } else { "label-next-payment" },
        format_next_charge(content, zone, localizer)?,
    )?;
    let custom_fields = document.into_iter().flat_map(|document| document.custom_fields.clone());
    rows.extend(custom_fields.map(|(label, value)| DetailRow { label, values: vec![value] }));
    Ok(rows)
}

/// Returns the next charge's amount and date, and its interval unless the email shows the plan.
fn format_next_charge(content: &Content, zone: &TimeZone, localizer: &Localizer<'_>) -> Result<Vec<String>, Error> {
    let Some(charge) = content.next_charge.as_ref().filter(|charge| charge.collection.is_collected()) else {
        return Ok(Vec::new());
    };
    let amount =
        charge.amount.get_money().map(|money| localizer.formats.format_money(money)).transpose()?.unwrap_or_default();
    let date = localizer.formats.format_date(charge.date, zone)?;
    let arguments = [("certainty", charge.amount.get_certainty()), ("amount", &amount), ("date", &date)];
    let mut values = vec![localizer.translate_with("next-charge", arguments)?];
    if let Some(item) = charge.due_items.first().filter(|item| content.plan.is_empty() && !item.interval.is_empty()) {
        values.push(localizer.translate_with("plan-unpriced", [("interval", &format_interval(item, localizer)?)])?);
    }
    Ok(values)
}

fn format_interval(item: &Item, localizer: &Localizer<'_>) -> Result<String, Error> {
    let mut arguments = FluentArgs::from_iter([("unit", &*item.interval)]);
    arguments.set("count", item.interval_count);
    localizer.format("interval", None, Some(&arguments))
}

/// Returns the product's name, price, interval and quantity, as far as they are known.
fn format_plan_line(line: &PlanLine, localizer: &Localizer<'_>) -> Result<Vec<String>, Error> {
    let (item, formats) = (&line.item, &localizer.formats);
    let interval = format_interval(item, localizer)?;
    let translate_price = |id, price: &str| localizer.translate_with(id, [("price", price), ("interval", &interval)]);
    let format_quantity =
        |quantity| localizer.translate_with("plan-quantity", [("quantity", &formats.format_count(quantity))]);
    let unit_price = item.unit_price.as_ref().map(|unit| formats.format_money(unit));
    let unit_price = unit_price.or(item.rate.as_ref().map(|rate| formats.format_rate(rate))).transpose()?;
    let total = item.compute_amount().map(|total| formats.format_money(&total)).transpose()?;
    let pack_size = item.rate.as_ref().map(|rate| rate.pack_size).filter(|&size| size > 1);
    let mut values = Vec::from_iter(line.name.clone());
    match (unit_price, pack_size, item.quantity.zip(total)) {
        (Some(price), Some(size), _) => {
            let arguments = [("price", &*price), ("size", &formats.format_count(size)), ("interval", &interval)];
            values.push(localizer.translate_with("plan-pack", arguments)?);
            values.extend(item.quantity.map(format_quantity).transpose()?);
        }
        (Some(_), None, Some((1, total))) => values.push(translate_price("plan-price", &total)?),
        (Some(unit), None, Some((quantity, total))) => {
            values.push(translate_price(
                "plan-price",
                &format!("{} × {unit} = {total}", formats.format_count(quantity)),
            )?);
        }
        (Some(unit), None, None) if item.is_metered() => values.push(translate_price("plan-metered", &unit)?),
        _ => {
            if !item.interval.is_empty() {
                values.push(localizer.translate_with("plan-unpriced", [("interval", &interval)])?);
            }
            values.extend(item.quantity.map(format_quantity).transpose()?);
        }
    }
    Ok(values)
}

/// Returns the id of the note that says what the prices of `plan` exclude. `None` if it shows no price.
pub(crate) fn select_plan_note(plan: &[PlanLine]) -> Option<&'static str> {
    let priced_items =
        plan.iter().map(|line| &line.item).filter(|item| item.unit_price.is_some() || item.rate.is_some());
    let mode = priced_items
        .map(|item| item.tax_mode)
        .reduce(|first, second| if first == second { first } else { TaxMode::Unknown });
    mode.map(|mode| match mode {
        TaxMode::Excluded => "plan-note",
        TaxMode::Included => "plan-note-tax-included",
        TaxMode::Unknown => "plan-note-discounts",
    })
}

pub(crate) fn format_card_name(card: &Card, localizer: &Localizer<'_>) -> Result<String, Error> {
    let network = match card.brand.as_str() {
        "amex" | "american express" => "American Express",
        "diners" | "diners club" => "Diners Club",
        "discover" => "Discover",
        "jcb" => "JCB",
        "mastercard" => "Mastercard",
        "unionpay" => "UnionPay",
        "visa" => "Visa",
        _ => &localizer.translate("card")?,
    };
    Ok(format!("{network} •••• {}", card.last4))
}

fn format_method_name(method: &OtherMethod, localizer: &Localizer<'_>) -> Result<String, Error> {
    let name = match method.type_name.as_str() {
        "ach_debit" | "acss_debit" | "au_becs_debit" | "bacs_debit" | "nz_bank_account" | "us_bank_account" => {
            localizer.translate("bank-account")?
        }
        "sepa_debit" => format!("{} (SEPA)", localizer.translate("bank-account")?),
        "ach_credit_transfer" | "customer_balance" | "sepa_credit_transfer" => localizer.translate("bank-transfer")?,
        name @ ("blik" | "eps" | "fpx" | "oxxo" | "twint" | "upi") => name.to_uppercase(),
        "afterpay_clearpay" => "Afterpay / Clearpay".into(),
        "cashapp" => "Cash App Pay".into(),
        "ideal" => "iDEAL".into(),
        "p24" => "Przelewy24".into(),
        "paypal" => "PayPal".into(),
        "wechat_pay" => "WeChat Pay".into(),
        name => Vec::from_iter(name.split('_').map(capitalize_word)).join(" "),
    };
    Ok(method.last4.as_ref().map(|last4| format!("{name} •••• {last4}")).unwrap_or(name))
}

fn capitalize_word(word: &str) -> String {
    let mut characters = word.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}
