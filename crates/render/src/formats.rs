//! Locale-specific formatting of money, numbers and dates.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use billhook_domain::object::Rate;
use billhook_domain::{Currency, Money};
use fixed_decimal::Decimal;
use icu_calendar::{Date, Gregorian};
use icu_datetime::FixedCalendarDateTimeFormatter;
use icu_datetime::fieldsets::YMD;
use icu_decimal::DecimalFormatter;
use icu_experimental::dimension::currency::CurrencyType;
use icu_experimental::dimension::currency::formatter::CurrencyFormatter;
use icu_locale_core::Locale;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::Error;

pub(crate) struct LocaleFormats {
    locale: Locale,
    numbers: DecimalFormatter,
    dates: FixedCalendarDateTimeFormatter<Gregorian, YMD>,
    frames: Mutex<HashMap<(Currency, bool), CurrencyFormat>>,
}

/// A locale's prefix, suffix and number of decimals for amounts in one currency.
struct CurrencyFormat {
    before: String,
    after: String,
    decimals: i16,
}

impl LocaleFormats {
    pub(crate) fn new(locale: Locale) -> Result<Self, Error> {
        let missing = || Error::Format(locale.to_string());
        Ok(Self {
            numbers: DecimalFormatter::try_new((&locale).into(), Default::default()).map_err(|_| missing())?,
            dates: FixedCalendarDateTimeFormatter::try_new((&locale).into(), YMD::long()).map_err(|_| missing())?,
            frames: Mutex::default(),
            locale,
        })
    }

    /// Formats `money` exactly. ICU4X rounds to the locale's display digits, which would show HUF 1,234.50 as 1,235. It
    /// therefore supplies only the `CurrencyFormat`, and the digits come from the amount itself.
    pub(crate) fn format_money(&self, money: &Money) -> Result<String, Error> {
        self.format_minor_units(money.amount.unsigned_abs().into(), &money.currency, money.amount < 0)
    }

    /// Formats the price of one unit or pack, with every decimal that it has.
    pub(crate) fn format_rate(&self, rate: &Rate) -> Result<String, Error> {
        let amount = rate.decimal.parse().map_err(|_| Error::Format(rate.decimal.clone()))?;
        self.format_minor_units(amount, &rate.currency, false)
    }

    fn format_minor_units(&self, mut amount: Decimal, currency: &Currency, is_negative: bool) -> Result<String, Error> {
        let mut frames = self.frames.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (currency.clone(), is_negative);
        if !frames.contains_key(&key) {
            frames.insert(
                key.clone(),
                self.get_currency_pattern(&key.0, key.1).ok_or_else(|| Error::Format(key.0.code().into()))?,
            );
        }
        let frame = &frames[&key];
        let decimals = i16::from(currency.decimals());
        amount.multiply_pow10(-decimals);
        amount.trim_start();
        amount.trim_end();
        let has_extra_decimals = amount.nonzero_magnitude_end() < -frame.decimals;
        amount.pad_end(-if has_extra_decimals { decimals } else { frame.decimals });
        Ok(format!("{}{}{}", frame.before, self.numbers.format(&amount), frame.after))
    }

    fn get_currency_pattern(&self, currency: &Currency, is_negative: bool) -> Option<CurrencyFormat> {
        let code = CurrencyType::try_from_str(&currency.code().to_ascii_lowercase()).ok()?;
        let formatter = CurrencyFormatter::try_new_symbol((&self.locale).into(), code, Default::default()).ok()?;
        let one = formatter.format_fixed_decimal(&Decimal::from(if is_negative { -1 } else { 1 })).to_string();
        let (before, _) = one.split_once(char::is_numeric)?;
        let (_, after) = one.rsplit_once(char::is_numeric)?;
        let decimals = i16::try_from(one.matches(char::is_numeric).count()).ok()? - 1;
        // In right-to-left text, a trailing left-to-right mark keeps "US$" from being shown as "$US".
        let is_reversible = before.contains('\u{200f}') && after.contains(|c: char| c.is_ascii_alphabetic());
        let mark = if is_reversible { "\u{200e}" } else { "" };
        Some(CurrencyFormat { before: before.into(), after: format!("{after}{mark}"), decimals })
    }

    pub(crate) fn format_count(&self, count: i64) -> String {
        self.numbers.format(&count.into()).to_string()
    }

    /// Localizes a decimal string from Stripe, such as a tax rate's `8.875`.
    pub(crate) fn format_decimal(&self, digits: &str) -> String {
        digits.parse().map_or_else(|_| digits.to_owned(), |number| self.numbers.format(&number).to_string())
    }

    pub(crate) fn format_date(&self, time: Timestamp, zone: &TimeZone) -> Result<String, Error> {
        let day = zone.to_datetime(time).date();
        let date = Date::try_new_gregorian(day.year().into(), day.month().unsigned_abs(), day.day().unsigned_abs());
        Ok(self.dates.format(&date.map_err(|_| Error::Format(day.to_string()))?).to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn money_is_exact_in_every_locale() {
        for (locale, currency, amount, expected) in [
            ("en", "usd", 4900, "$49.00"),
            ("en", "usd", 0, "$0.00"),
            ("en", "usd", -5, "-$0.05"),
            ("en", "usd", 999_999_999_999, "$9,999,999,999.99"),
            ("en", "jpy", 4900, "¥4,900"),
            ("en", "kwd", 12340, "KWD 12.340"),
            ("en", "huf", 123_450, "HUF 1,234.50"),
            ("en", "huf", 123_400, "HUF 1,234"),
            ("en", "isk", 490_000, "ISK 4,900"),
            ("en", "ugx", 500, "UGX 5"),
            ("en", "mga", 500, "MGA 500"),
            ("en-IN", "inr", 12_345_678, "₹1,23,456.78"),
            ("de", "eur", -123_450, "-1.234,50 €"),
            ("de", "idr", 123_450, "1.234,50 IDR"),
            ("ar", "usd", 4900, "\u{200f}49.00 US$\u{200e}"),
            ("pt-BR", "brl", 123_450, "R$ 1.234,50"),
        ] {
            let money = Currency::new(currency).unwrap().with_amount(amount);
            let shown = LocaleFormats::new(locale.parse().unwrap()).unwrap().format_money(&money).unwrap();
            assert_eq!(shown.replace('\u{a0}', " "), expected);
        }
    }
}
