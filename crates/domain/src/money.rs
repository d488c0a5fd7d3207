//! Monetary amounts in Stripe's minor units.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An ISO 4217 code, in upper case.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Currency(String);

impl Currency {
    pub fn new(code: &str) -> Option<Self> {
        (code.len() == 3 && code.bytes().all(|b| b.is_ascii_alphabetic())).then(|| Self(code.to_ascii_uppercase()))
    }

    pub fn code(&self) -> &str {
        &self.0
    }

    /// Returns the number of decimal digits in an amount. Stripe's table differs from ISO 4217 and from locale display
    /// formats: Stripe counts ISK, UGX and HUF in hundredths.
    pub fn decimals(&self) -> u8 {
        match self.code() {
            "BIF" | "CLP" | "DJF" | "GNF" | "JPY" | "KMF" | "KRW" | "MGA" | "PYG" | "RWF" | "VND" | "VUV" | "XAF"
            | "XOF" | "XPF" => 0,
            "BHD" | "JOD" | "KWD" | "OMR" | "TND" => 3,
            _ => 2,
        }
    }

    pub fn with_amount(&self, amount: i64) -> Money {
        Money { amount, currency: self.clone() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Money {
    /// In the currency's smallest Stripe unit.
    pub amount: i64,
    pub currency: Currency,
}

impl Money {
    /// Parses `1000 USD` or `EUR 99.50`.
    pub fn parse(text: &str) -> Option<Self> {
        let (first, second) = text.trim().split_once(' ')?;
        let (currency, number) =
            Currency::new(first).zip(Some(second.trim())).or(Currency::new(second.trim()).zip(Some(first)))?;
        let ((whole, fraction), decimals) =
            (number.split_once('.').unwrap_or((number, "")), usize::from(currency.decimals()));
        let digits = format!("{whole}{fraction:0<decimals$}");
        let is_plain =
            !whole.is_empty() && fraction.len() <= decimals && digits.bytes().all(|byte| byte.is_ascii_digit());
        Some(currency.with_amount(digits.parse().ok().filter(|_| is_plain)?))
    }

    /// Formats the exact amount in major units, with a decimal point and no grouping.
    pub fn format_decimal(&self) -> String {
        let (decimals, sign) = (usize::from(self.currency.decimals()), if self.amount < 0 { "-" } else { "" });
        let digits = format!("{:0width$}", self.amount.unsigned_abs(), width = decimals + 1);
        let (whole, fraction) = digits.split_at(digits.len() - decimals);
        format!("{sign}{whole}{}{fraction}", if decimals == 0 { "" } else { "." })
    }
}

/// The format for operators. Customer messages use the recipient's locale.
impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.format_decimal(), self.currency.code())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_is_shown_by_stripes_divisor() {
        for (code, amount, shown) in [("usd", -5, "-0.05 USD"), ("jpy", 490, "490 JPY"), ("kwd", 12340, "12.340 KWD")] {
            assert_eq!(Currency::new(code).unwrap().with_amount(amount).to_string(), shown);
        }
        let read = ["1000 usd", "EUR 99.5", "500 JPY", "1.000 EUR", "1,000 USD", "5.5 JPY", "100"]
            .map(|text| Money::parse(text).map(|m| m.amount));
        assert_eq!(read, [Some(100_000), Some(9950), Some(500), None, None, None, None]);
    }
}
