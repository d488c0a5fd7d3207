//! Drafts in a Gmail mailbox. Gmail may replace the Message-ID, so a draft is identified by the `X-Outbox-Id` header.

use std::collections::BTreeMap;
use std::time::Duration;

use async_trait::async_trait;
use base64::Engine;
use base64::engine::general_purpose::{URL_SAFE, URL_SAFE_NO_PAD};
use billhook_config::{GmailSettings, Secret, require};
use billhook_domain::{Email, Mailbox, MessageId, SendOutcome};
use billhook_runtime::http::encode_url_component;
use jiff::Timestamp;
use reqwest::{Method, RequestBuilder};
use serde_json::json;
use tokio::sync::Mutex;
use tokio::time::Instant;
use url::{Url, form_urlencoded};

use crate::adapter::{Adapter, CallResult, Error, RequestError, account_error, permanent_error, transient_error};
use crate::email::mime;
use crate::http::{HttpApi, Reply, get_items, get_text, send_request};

const DRAFTS_PATH: &str = "/gmail/v1/users/me/drafts";
const ID_HEADER: &str = "X-Outbox-Id";
const OAUTH_SCOPE: &str = "https://www.googleapis.com/auth/gmail.compose";

/// The OAuth client that the operator has registered with Google.
pub struct OAuth {
    http: reqwest::Client,
    id: String,
    secret: Secret,
    auth_url: Url,
    token_url: Url,
}

pub(crate) struct Gmail {
    api: HttpApi,
    oauth: OAuth,
    refresh_token: Secret,
    /// The cached access token, and the time at which to refresh it.
    token: Mutex<Option<(Secret, Instant)>>,
}

impl OAuth {
    pub fn new(settings: &GmailSettings, timeout: Duration) -> Result<Self, Error> {
        let (id, secret, auth_url, token_url) = (
            require!(settings, client_id)?,
            require!(settings, client_secret)?,
            settings.auth_url.clone(),
            settings.token_url.clone(),
        );
        Ok(Self { http: billhook_runtime::http::build_client(timeout)?, id, secret, auth_url, token_url })
    }

    /// Returns the URL of the consent page for the mailbox's owner. `verifier` is a new random PKCE code verifier.
    pub fn build_consent_url(&self, redirect: &str, state: &str, verifier: &str) -> Url {
        let challenge = URL_SAFE_NO_PAD.encode(ring::digest::digest(&ring::digest::SHA256, verifier.as_bytes()));
        let mut url = self.auth_url.clone();
        url.query_pairs_mut()
            .extend_pairs([
                ("client_id", &*self.id),
                ("redirect_uri", redirect),
                ("response_type", "code"),
                ("scope", OAUTH_SCOPE),
                ("state", state),
            ])
            .extend_pairs([
                ("access_type", "offline"),
                ("prompt", "consent"),
                ("code_challenge", &challenge),
                ("code_challenge_method", "S256"),
            ]);
        url
    }

    /// Exchanges the authorization `code` for a refresh token.
    pub async fn redeem_code(&self, code: &str, redirect: &str, verifier: &str) -> Result<Secret, RequestError> {
        let reply = self
            .request_token(&[
                ("grant_type", "authorization_code"),
                ("code", code),
                ("redirect_uri", redirect),
                ("code_verifier", verifier),
            ])
            .await?;
        Ok(Some(reply.get_text("/refresh_token"))
            .filter(|token| !token.is_empty())
            .map(Secret::new)
            .ok_or_else(|| account_error("no_refresh_token"))?)
    }

    /// Posts `fields` to the token endpoint. This cannot create a draft, so no failure is ambiguous.
    async fn request_token(&self, fields: &[(&str, &str)]) -> CallResult<Reply> {
        let client = [("client_id", &*self.id), ("client_secret", self.secret.expose())];
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).extend_pairs(client).finish();
        let request = self
            .http
            .post(self.token_url.clone())
            .header("Content-Type", "application/x-www-form-urlencoded")
            .body(form);
        let reply = send_request(request)
            .await
            .map_err(|outcome| transient_error(format!("token_{}", outcome.code().unwrap_or_default())))?;
        let code = format!("token_{}", reply.format_code(reply.get_text("/error")));
        match reply.status {
            200 => Ok(reply),
            400..=403
                if !matches!(
                    reply.get_text("/error"),
                    "internal_failure" | "server_error" | "temporarily_unavailable"
                ) =>
            {
                Err(account_error(code))
            }
            _ => Err(transient_error(code)),
        }
    }
}

impl Gmail {
    pub(crate) fn new(settings: &GmailSettings, timeout: Duration) -> Result<Self, Error> {
        // The token request and the API request share `timeout`.
        let (api, oauth) =
            (HttpApi::new(Some(&settings.base_url), "", timeout * 3 / 4)?, OAuth::new(settings, timeout / 4)?);
        Ok(Self { api, oauth, refresh_token: require!(settings, refresh_token)?, token: Mutex::default() })
    }

    async fn send_request(&self, request: RequestBuilder) -> CallResult<Reply> {
        let known = self.token.lock().await.clone().filter(|(_, until)| Instant::now() < *until);
        let token = match known {
            Some((token, _)) => token,
            None => {
                let reply = self
                    .oauth
                    .request_token(&[("grant_type", "refresh_token"), ("refresh_token", self.refresh_token.expose())])
                    .await?;
                let lifetime = Duration::from_secs(reply.json["expires_in"].as_u64().unwrap_or(0).min(3600) / 2);
                self.token
                    .lock()
                    .await
                    .insert((Secret::new(reply.get_text("/access_token")), Instant::now() + lifetime))
                    .0
                    .clone()
            }
        };
        let reply = send_request(request.bearer_auth(token.expose())).await?;
        match (reply.status, reply.get_text("/error/errors/0/reason")) {
            (401, _) => {
                // The next attempt requests a new token, which fails if the consent was revoked.
                *self.token.lock().await = None;
                Err(transient_error("http_401"))
            }
            (403, reason @ ("rateLimitExceeded" | "userRateLimitExceeded")) => {
                Err(transient_error(reply.format_code(reason)))
            }
            _ => Ok(reply),
        }
    }

    fn build_draft_request(&self, method: Method, id: &str) -> RequestBuilder {
        self.api.build_request(method, &format!("{DRAFTS_PATH}/{}", encode_url_component(id)))
    }
}

#[async_trait]
impl Adapter for Gmail {
    async fn send(&self, id: MessageId, email: &Email, to: &str) -> CallResult<Option<String>> {
        // A person sends the draft, so it has no `Auto-Submitted` header.
        let message = mime::build_with(id, email, to, BTreeMap::from([(ID_HEADER, id.to_string())]));
        let raw = URL_SAFE.encode(message.ok_or_else(|| permanent_error(SendOutcome::INVALID_ADDRESS))?.formatted());
        let reply = self
            .send_request(self.api.build_request(Method::POST, DRAFTS_PATH).json(&json!({"message": {"raw": raw}})))
            .await?;
        Reply::get_accepted_id(reply.require_success()?.get_text("/id"))
    }

    async fn look_up(&self, id: MessageId, to: &str, _: Timestamp) -> CallResult<Option<String>> {
        let query = [("q", &*format!("to:\"{to}\"")), ("maxResults", "20")];
        let listed = self
            .send_request(self.api.build_request(Method::GET, DRAFTS_PATH).query(&query))
            .await?
            .require_success()?;
        for draft in get_items(&listed.json, "/drafts").map(|draft| get_text(draft, "/id")) {
            let found = self
                .send_request(self.build_draft_request(Method::GET, draft).query(&[("format", "metadata")]))
                .await?;
            let is_ours = |header| {
                get_text(header, "/name").eq_ignore_ascii_case(ID_HEADER)
                    && get_text(header, "/value") == id.to_string()
            };
            if get_items(&found.json, "/message/payload/headers").any(is_ours) {
                return Ok(Some(draft.to_owned()));
            }
        }
        Ok(None)
    }

    async fn delete_draft(&self, draft: &str) -> CallResult<bool> {
        // Gmail can keep a draft's id after it is sent, and deleting it would then delete the sent email.
        let found =
            self.send_request(self.build_draft_request(Method::GET, draft).query(&[("format", "minimal")])).await?;
        if found.status == 404
            || get_items(&found.require_success()?.json, "/message/labelIds").any(|label| label == "SENT")
        {
            return Ok(false);
        }
        let reply = self.send_request(self.build_draft_request(Method::DELETE, draft)).await?;
        if reply.status == 404 { Ok(false) } else { reply.require_success().map(|_| true) }
    }

    async fn check(&self, _: &Mailbox) -> CallResult<bool> {
        self.send_request(self.api.build_request(Method::GET, DRAFTS_PATH).query(&[("maxResults", "1")]))
            .await?
            .require_success()
            .map(|_| true)
    }
}
