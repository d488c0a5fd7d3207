//! Customer Portal sessions.

use billhook_domain::{AccountContext, Id};
use serde::Deserialize;
use serde_json::json;
use stripe_client_core::{RequestBuilder, StripeMethod};

use super::{ApiError, Client};
use crate::read::field::{Text, read_url};
use crate::read::parse;

#[derive(Deserialize)]
struct Session {
    url: Option<Text>,
}

impl Client {
    /// Creates a session and returns its URL, which is valid for five minutes. `None` if `customer` does not exist.
    pub async fn create_portal_session(
        &self,
        account_context: &AccountContext,
        customer: &Id,
        only_payment_method: bool,
    ) -> Result<Option<String>, ApiError> {
        let mut form = json!({"customer": customer});
        if only_payment_method {
            // End on a confirmation page: the full portal needs proof of mailbox access, which the link does not give.
            form["flow_data"] =
                json!({"type": "payment_method_update", "after_completion": {"type": "hosted_confirmation"}});
        }
        let request = RequestBuilder::new(StripeMethod::Post, "/billing_portal/sessions").form(&form);
        let Some(reply) = self.send_with_retries(account_context, request, "the Customer Portal, for writing").await?
        else {
            return Ok(None);
        };
        Ok(read_url(parse::<Session>(&reply.body, "")?.url))
    }
}
