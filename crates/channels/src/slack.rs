//! A Slack incoming webhook. It returns no id and has no search API, so an ambiguous send cannot be confirmed.

use std::time::Duration;

use async_trait::async_trait;
use billhook_config::{SlackSettings, require};
use billhook_domain::{MessageId, SlackPost};
use serde_json::json;
use url::Url;

use crate::adapter::{Adapter, CallResult, Error, ambiguous_error};
use crate::http::send_request;

pub(crate) struct Slack {
    client: reqwest::Client,
    url: Url,
}

impl Slack {
    pub(crate) fn new(settings: &SlackSettings, timeout: Duration) -> Result<Self, Error> {
        Ok(Self { client: billhook_runtime::http::build_client(timeout)?, url: require!(settings, url)? })
    }
}

#[async_trait]
impl Adapter<SlackPost> for Slack {
    fn can_confirm_sends(&self) -> bool {
        false
    }

    async fn send(&self, _: MessageId, post: &SlackPost, _: &str) -> CallResult<Option<String>> {
        // Most of Slack's markup cannot be escaped, so send `plain_text` blocks, truncated to Slack's limits.
        let plain = |text: &str, max_length| json!({"type": "plain_text", "emoji": false, "text": text.chars().take(max_length).collect::<String>()});
        let sections = post.text.split("\n\n").filter(|part| !part.trim().is_empty()).take(49);
        let sections = sections.map(|part| json!({"type": "section", "text": plain(part, 3000)}));
        let blocks: Vec<_> =
            [json!({"type": "header", "text": plain(&post.title, 150)})].into_iter().chain(sections).collect();
        let preview = post.title.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let reply = send_request(
            self.client.post(self.url.clone()).json(&json!({"text": preview, "mrkdwn": false, "blocks": blocks})),
        )
        .await?;
        match reply.is_success() {
            true if reply.word == "ok" => Ok(None),
            true => Err(ambiguous_error("reply_without_ok")),
            false => Err(reply.classify_refusal(reply.format_code(&reply.word))),
        }
    }
}
