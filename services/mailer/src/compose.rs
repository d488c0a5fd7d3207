//! Renders a `MessageInput` into the `Payload` that its channel sends.

use std::cell::Cell;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use billhook_domain::{Attachment, Channel, Fact, LinkPurpose, Message, MessageInput, Payload, TemplateInput};
use billhook_render::{Error, LinkSigner};
use jiff::Timestamp;

use crate::Context;

/// Returns the payload, and whether it contains a signed link. `file` is the content to attach.
pub(crate) fn render_payload(
    context: &Context,
    message: &Message,
    input: &MessageInput,
    file: Option<&[u8]>,
    now: Timestamp,
) -> Result<(Payload, bool), Error> {
    let payload = match input {
        MessageInput::Template(template_input) => return render_template(context, message, template_input, file, now),
        MessageInput::Slack(post) => Payload::Slack(post.clone()),
        MessageInput::Webhook(request) => Payload::Webhook(request.clone()),
        MessageInput::TeamEmail(email) => {
            let (mut email, mut attachment) = (email.clone(), None);
            if let Fact::MonthClosed { month, .. } = &message.transition.fact {
                attachment = build_attachment(format!("ledger-{month}.csv"), file);
                email.text += match attachment {
                    Some(_) => "The attached ledger has each of them.\n",
                    None => "The ledger could not be attached. The console and `billhook ledger` have it.\n",
                };
            }
            let email = context.shared.renderer.render_team_email(
                &message.transition.account_context.config_account_id,
                email,
                now,
            )?;
            Payload::Email(Box::new(billhook_domain::Email { attachment, ..email }))
        }
    };
    Ok((payload, false))
}

fn build_attachment(name: String, file: Option<&[u8]>) -> Option<Attachment> {
    file.map(|bytes| Attachment { name, base64: STANDARD.encode(bytes) })
}

fn render_template(
    Context { service_context, shared, .. }: &Context,
    message: &Message,
    template_input: &TemplateInput,
    file: Option<&[u8]>,
    now: Timestamp,
) -> Result<(Payload, bool), Error> {
    let (account_context, is_linked, grants_account_access) =
        (&message.transition.account_context, Cell::new(false), Cell::new(false));
    let sign = shared.public_url.as_ref().filter(|_| shared.clients.get(account_context).is_some()).map(|base| {
        |purpose: LinkPurpose| {
            is_linked.set(true);
            grants_account_access
                .update(|grants_access| grants_access || !matches!(purpose, LinkPurpose::Pay | LinkPurpose::Invoice));
            let (base, token) =
                (base.as_str().trim_end_matches('/'), service_context.keyring.create_link_token(message.id, purpose));
            format!("{base}/billing/{}/{token}", <&str>::from(purpose))
        }
    });
    let (renderer, signer) = (&shared.renderer, sign.as_ref().map(|sign| sign as LinkSigner<'_>));
    if message.channel == Channel::Sms {
        let sms = renderer.render_sms(&account_context.config_account_id, template_input, signer)?;
        return Ok((Payload::Sms(sms), is_linked.get()));
    }
    let mut email = renderer.render(&account_context.config_account_id, template_input, now, signer)?;
    let number = template_input.content.number.as_deref().unwrap_or("document").chars().take(80);
    let file_stem: String = number.map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    email.attachment = build_attachment(file_stem + ".pdf", file);
    // An archive copy would give the archive's readers access to the customer's account.
    email.archive.take_if(|_| grants_account_access.get() || message.channel == Channel::Draft);
    Ok((Payload::Email(Box::new(email)), is_linked.get()))
}
