//! Classifies a mail server's rejection by its enhanced status code (RFC 3463) and its text.

/// The cause of a permanent rejection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RefusalCause {
    /// The account or the client, so every message would be rejected.
    Account,
    /// The sender address, so other senders may still be accepted.
    Sender,
    /// The recipient's mailbox does not exist.
    UnknownRecipient,
    /// This message, or a cause that the reply does not make clear.
    Message,
}

const ACCOUNT_CODES: [&str; 3] = ["5.4.5", "5.7.8", "5.7.57"];
const ACCOUNT_PHRASES: [&str; 9] = [
    "relaying",
    "relay access",
    "relay not",
    "to relay",
    "authentication required",
    "not authenticated",
    "client host",
    "probation",
    "sending paused",
];
const SENDER_CODES: [&str; 4] = ["5.1.7", "5.1.8", "5.2.252", "5.7.60"];
const SENDER_PHRASES: [&str; 2] = ["sender", "not verified"];

/// Returns the first word of `text` that is an enhanced status code. An IP address has four parts, so it never matches.
fn find_status_code(text: &str) -> Option<&str> {
    let is_code = |word: &&str| match word.split('.').collect::<Vec<_>>()[..] {
        ["2" | "4" | "5", subject, detail] => [subject, detail]
            .iter()
            .all(|part| (1..=3).contains(&part.len()) && part.bytes().all(|b| b.is_ascii_digit())),
        _ => false,
    };
    let words = text.split(|c: char| c.is_whitespace() || "\"#(),:;[]\\".contains(c));
    // The first line of a multiline reply reads "550-5.7.26".
    words.filter_map(|word| word.trim_end_matches('.').rsplit('-').next()).find(is_code)
}

/// Returns `text` in lower case, without the addresses and host names that it quotes.
fn strip_addresses(text: &str) -> String {
    let is_quoted = |word: &&str| word.contains(['@', '<', '[']) || word.trim_end_matches('.').contains('.');
    Vec::from_iter(text.split_whitespace().filter(|word| !is_quoted(word))).join(" ").to_lowercase()
}

/// Returns whether `text` reports an unregistered sender. Apple's private relay then replies `5.1.1 unauthorized
/// sender`, even for a valid recipient.
fn is_unregistered_sender(text: &str) -> bool {
    text.to_lowercase().contains("unauthorized sender")
}

pub(crate) fn classify_refusal(reply: &str) -> RefusalCause {
    let (code, prose) = (find_status_code(reply).unwrap_or_default(), strip_addresses(reply));
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| prose.contains(phrase));
    match code {
        // This affects only Apple's relay addresses, so the sender is not paused for other recipients.
        "5.1.1" if is_unregistered_sender(reply) => RefusalCause::Message,
        "5.1.1" if !prose.contains("sender address") => RefusalCause::UnknownRecipient,
        _ if ACCOUNT_CODES.contains(&code) || mentions(&ACCOUNT_PHRASES) => RefusalCause::Account,
        _ if SENDER_CODES.contains(&code) || mentions(&SENDER_PHRASES) => RefusalCause::Sender,
        _ => RefusalCause::Message,
    }
}

/// Returns whether a bounce's `diagnosis` rejects the sender, as a failed DMARC check does, and not the recipient.
pub(crate) fn blames_sender(diagnosis: &str) -> bool {
    find_status_code(diagnosis).is_some_and(|code| code.starts_with("5.7.")) || is_unregistered_sender(diagnosis)
}

/// Returns whether `diagnosis` has a 4.x.x or 5.x.x status code. An automatic reply has none.
pub(crate) fn has_failure_code(diagnosis: &str) -> bool {
    find_status_code(diagnosis).is_some_and(|code| !code.starts_with('2'))
}

#[cfg(test)]
mod tests {
    use super::RefusalCause::*;
    use super::*;

    #[test]
    fn classify_refusal_uses_code_and_text_and_ignores_addresses() {
        for (reply, expected) in [
            ("5.1.1 User unknown in relay recipient table", UnknownRecipient),
            ("5.1.1 <sender@example.com>: Recipient address rejected", UnknownRecipient),
            ("No mailbox here by that name (#5.1.1)", UnknownRecipient),
            ("5.7.1 <unknown[10.15.1.12]>: Client host rejected: Access denied", Account),
            ("5.7.1 <unknown[10.15.1.12]>", Message),
            ("Blocked 5.1.1.7 by policy", Message),
            ("5.2.2 <the.sender@example.com>: Mailbox full", Message),
            ("5.2.2 Mailbox at sender.example is full", Message),
            ("5.1.10 Recipient not found by SMTP address lookup", Message),
            ("5.1.1 <kim@privaterelay.appleid.com>: unauthorized sender", Message),
            ("relay not permitted", Account),
            ("5.4.5 Daily user sending limit exceeded", Account),
            ("Your account is on probation and domains are limited to 100 messages / hour.", Account),
            ("5.7.1 Sender address rejected", Sender),
            ("5.1.1 <billing@acme.example>: Sender address rejected: User unknown", Sender),
            ("Message rejected: Email address is not verified.", Sender),
            ("5.2.252 SendAsDenied; a@acme.example not allowed to send as b@acme.example", Sender),
        ] {
            assert_eq!(classify_refusal(reply), expected, "{reply}");
        }
    }

    #[test]
    fn only_a_policy_code_or_an_unregistered_sender_blames_the_sender() {
        for (diagnosis, expected) in [
            ("smtp; 550-5.7.26 Unauthenticated email", true),
            ("smtp; 550 5.1.1 <kim@privaterelay.appleid.com>: unauthorized sender", true),
            ("smtp; 550 5.1.1 No such user at [5.7.1.2]", false),
            ("host 5.7.10.2 said: 550 5.1.1 No such user", false),
        ] {
            assert_eq!(blames_sender(diagnosis), expected, "{diagnosis}");
        }
    }
}
