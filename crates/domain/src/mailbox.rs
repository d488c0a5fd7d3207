//! An email address with an optional display name.

use std::fmt;

use mailparse::MailAddr;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mailbox {
    pub name: Option<String>,
    pub address: String,
}

impl Mailbox {
    /// Parses `Name <address>`, with or without quotes around the name, or a bare address.
    pub fn parse(text: &str) -> Option<Self> {
        if text.contains(char::is_control) {
            return None;
        }
        // People type names such as `Acme, Inc.` without the quotes that RFC 5322 requires.
        let quoted = match text.rsplit_once('<') {
            Some((name, address)) => format!("\"{}\" <{address}", escape_name(name.trim().trim_matches('"'))),
            None => text.to_owned(),
        };
        let addresses = mailparse::addrparse(&quoted).ok()?;
        let [MailAddr::Single(single)] = &addresses[..] else { return None };
        // The parser accepts any text around the `@`, which could add a recipient to a provider's request.
        let is_plain =
            |part: &str| !part.is_empty() && !part.contains(|c: char| c.is_whitespace() || "@<>,;\"".contains(c));
        let address = single.addr.trim();
        let (user, host) = address.split_once('@')?;
        let name = single.display_name.as_deref().map(str::trim).filter(|name| !name.is_empty());
        (is_plain(user) && is_plain(host)).then(|| Self { name: name.map(str::to_owned), address: address.to_owned() })
    }

    /// Returns the distinct valid addresses in `text`, whose mailboxes are separated by commas or semicolons.
    pub(crate) fn list_addresses(text: &str) -> Vec<String> {
        let mut addresses: Vec<String> = Vec::new();
        for mailbox in text.split([',', ';']).filter_map(|part| Self::parse(part.trim())) {
            if !addresses.iter().any(|address| address.eq_ignore_ascii_case(&mailbox.address)) {
                addresses.push(mailbox.address);
            }
        }
        addresses
    }

    pub fn domain(&self) -> &str {
        self.address.rsplit('@').next().unwrap_or_default()
    }
}

fn escape_name(name: &str) -> String {
    name.replace('\\', "\\\\").replace('"', "\\\"")
}

impl fmt::Display for Mailbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) if name.chars().all(|c| c.is_alphanumeric() || c == ' ') => {
                write!(f, "{name} <{}>", self.address)
            }
            Some(name) => write!(f, "\"{}\" <{}>", escape_name(name), self.address),
            None => f.write_str(&self.address),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_field_can_hold_several_mailboxes() {
        for text in ["a@b.example, c@d.example", "Lee, Kim <a@b.example>;\"Doe, J\" <c@d.example>; A@B.example,"] {
            assert_eq!(Mailbox::list_addresses(text), ["a@b.example", "c@d.example"], "{text}");
        }
        assert_eq!(Mailbox::list_addresses("a@b.example Bcc: c@d.example"), [""; 0]);
    }

    #[test]
    fn a_mailbox_is_one_address_however_its_name_is_typed() {
        let shown = |text| Mailbox::parse(text).map(|mailbox| mailbox.to_string());
        assert_eq!(shown("Acme<a@b.example>").as_deref(), Some("Acme <a@b.example>"));
        for text in ["Acme, Inc. <a@b.example>", "\"Acme, Inc.\" < a@b.example >"] {
            assert_eq!(shown(text).as_deref(), Some("\"Acme, Inc.\" <a@b.example>"));
        }
        for text in ["a..b.@docomo.example", "o'neill+1@münchen.example", "\"Acme (EU): Billing\" <a@b.example>"] {
            assert_eq!(shown(text).as_deref(), Some(text));
        }
        assert_eq!(shown("Acme (EU): Billing <a@b.example>").as_deref(), Some("\"Acme (EU): Billing\" <a@b.example>"));
        for text in ["Acme", "Acme a@b.example", "a@b.example, c@d.example", "A\r\nBcc: x <a@b.example>", "@b"] {
            assert_eq!(shown(text), None, "{text}");
        }
    }
}
