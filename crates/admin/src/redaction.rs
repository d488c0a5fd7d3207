//! Removes a person's name and addresses from the free text of the audit log.

use billhook_domain::{ERASED_RECIPIENT, build_name_tokens};

/// A name can be spelt in any number of ways, so an erasure's own reason keeps only these words and references.
const SAFE_WORDS: &str = "a account art article as asked at be by case ccpa customer data delete deleted deletion \
    email erase erasure for forgotten from gdpr guest in legal of on per phone privacy request requested right support \
    the their ticket to user via";
/// A bare number is kept only after one of these words. Elsewhere it could be a phone number or a postal code.
const REFERENCE_LABELS: [&str; 5] = ["art", "article", "case", "request", "ticket"];

/// Whether `word` is like `#4711` or `PRIV-4711`, or is a number and `previous` is in `REFERENCE_LABELS`.
fn is_reference(word: &str, previous: &str) -> bool {
    let is_number = |text: &str| (1..=8).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_project = |text: &str| (2..=10).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_uppercase());
    word.strip_prefix('#').is_some_and(is_number)
        || word.split_once('-').is_some_and(|(project, number)| is_project(project) && is_number(number))
        || (is_number(word) && REFERENCE_LABELS.contains(&previous))
}

/// Returns `reason` with every word replaced that could identify the person called `name`.
pub(crate) fn redact_reason(reason: &str, name: Option<&str>) -> String {
    let name = name.map_or_default(build_name_tokens);
    let (mut words, mut previous) = (Vec::new(), String::new());
    for word in reason.split_whitespace() {
        let bare = word.trim_matches(['.', ',', ':', ';', '(', ')']);
        let lowercase = bare.to_lowercase();
        let is_safe = SAFE_WORDS.split_whitespace().any(|safe| safe == lowercase) || is_reference(bare, &previous);
        words.push(if is_safe && !build_name_tokens(bare).iter().any(|term| name.contains(term)) {
            word
        } else {
            ERASED_RECIPIENT
        });
        previous = lowercase;
    }
    words.dedup_by(|a, b| a == b && *a == ERASED_RECIPIENT);
    words.join(" ")
}

/// Whether `text` contains one of `addresses`, or every word of `name`, ignoring order, case and accents. A one-word
/// name never matches, since it is too likely to be an ordinary word.
pub(crate) fn mentions_person(text: &str, name: Option<&str>, addresses: &[String]) -> bool {
    let (name, words, lowercase) =
        (name.map_or_default(build_name_tokens), build_name_tokens(text), text.to_lowercase());
    (name.len() > 1 && name.iter().all(|term| words.contains(term)))
        || addresses.iter().any(|address| lowercase.contains(&address.to_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redact_reason_removes_names_and_keeps_references() {
        for (reason, expected) in [
            ("GDPR request from zoe MULLER, ticket 4711", "GDPR request from (erased) ticket 4711"),
            ("Mueller, Z. (z@example.com) asked: PRIV-12", "(erased) asked: PRIV-12"),
            ("MULLER-1 #9 at 10115", "(erased) #9 at (erased)"),
            ("Zoë\u{a0}Müller's\nrequest", "(erased) request"),
        ] {
            assert_eq!(redact_reason(reason, Some("Zoë Müller")), expected);
        }
        assert_eq!(redact_reason("Art asked", Some("Art Smith")), "(erased) asked");
    }

    #[test]
    fn mentions_person_matches_a_full_name_or_an_address() {
        let mentions = |text| mentions_person(text, Some("Zoë Müller"), &["Z@example.com".into()]);
        assert_eq!(["for MULLER, zoe", "to z@Example.com.", "Zoe from support"].map(mentions), [true, true, false]);
    }
}
