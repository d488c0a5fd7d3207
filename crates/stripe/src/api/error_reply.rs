//! The body of a Stripe error response.

use serde::Deserialize;

#[derive(Default, Deserialize)]
struct Body {
    error: ErrorReply,
}

#[derive(Default, Deserialize)]
pub(super) struct ErrorReply {
    code: Option<String>,
    param: Option<String>,
    message: Option<String>,
}

impl ErrorReply {
    /// All fields are empty if `body` is not Stripe's, as with a proxy's error page.
    pub(super) fn parse(body: &[u8]) -> Self {
        serde_json::from_slice::<Body>(body).unwrap_or_default().error
    }

    pub(super) fn is_missing_resource(&self) -> bool {
        matches!(self.code.as_deref(), Some("resource_missing" | "not_found" | "invoice_upcoming_none"))
    }

    /// A 403 can also mean a revoked connected account or a blocked IP address. Older replies have no `code`.
    pub(super) fn is_missing_permission(&self) -> bool {
        match self.code.as_deref() {
            Some(code) => code == "more_permissions_required",
            None => self.message.as_ref().is_some_and(|message| message.contains("permission")),
        }
    }

    /// Formats the error as one line for logs and reasons. Words that contain an address or part of a key are redacted.
    pub(super) fn describe(self, status: u16, request_id: Option<&str>) -> String {
        let is_private = |word: &str| ["@", "_live_", "_test_"].iter().any(|part| word.contains(part));
        let message = self.message.map(|message| {
            let words =
                message.split_whitespace().take(60).map(|word| if is_private(word) { "[hidden]" } else { word });
            Vec::from_iter(words).join(" ")
        });
        let parts = [
            Some(format!("status {status}")),
            self.code,
            self.param.map(|param| format!("parameter `{param}`")),
            request_id.map(|id| format!("request {id}")),
            message,
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(", ").replace(char::is_control, "")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_names_its_code_parameter_and_request_and_hides_the_key() {
        let body = br#"{"error": {"code": "account_invalid", "param": "account",
            "message": "The provided key 'rk_live_***abcd' does not have access to account 'acct_1'."}}"#;
        assert!(!ErrorReply::parse(body).is_missing_permission());
        assert_eq!(
            ErrorReply::parse(body).describe(403, Some("req_1")),
            "status 403, account_invalid, parameter `account`, request req_1, \
             The provided key [hidden] does not have access to account 'acct_1'."
        );
        assert_eq!(ErrorReply::parse(b"<h1>Forbidden</h1>").describe(403, None), "status 403");
    }
}
