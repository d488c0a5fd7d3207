//! Escapes template delimiters, for providers that render the submitted content as a template.

use billhook_domain::Email;

/// Returns a copy of `email` with each of `delimiters` invisibly escaped. Its first character becomes a character
/// reference in HTML, and is followed by U+2060 (word joiner) in plain text.
pub(crate) fn escape_template_syntax(email: &Email, delimiters: &[&str]) -> Email {
    let escape = |text: &str, as_html: bool| {
        let mut escaped = String::with_capacity(text.len());
        for (at, c) in text.char_indices() {
            match delimiters.iter().any(|delimiter| text[at..].starts_with(delimiter)) {
                true if as_html => escaped += &format!("&#{};", u32::from(c)),
                true => escaped.extend([c, '\u{2060}']),
                false => escaped.push(c),
            }
        }
        escaped
    };
    Email {
        subject: escape(&email.subject, false),
        text: escape(&email.text, false),
        html: escape(&email.html, true),
        ..email.clone()
    }
}
