//! The short-lived link that opens the Customer Portal. It is mailed on request to the recipient of an earlier email,
//! so that a forwarded copy of that email does not open the portal.

use jiff::{SignedDuration, Timestamp};

use super::descriptor::{KindDescriptor, Priority, RecipientRule};
use super::{DecisionContext, KindFamily, NotSendable, require};
use crate::EmailAction::OpenPortal;
use crate::{Channel, Content, Effects, Fact, Id, Kind, Message, MessageId, Reason, Transition};

pub(super) const FAMILY: KindFamily = KindFamily { kinds: KINDS, on_event: |_, _, _, _| {} };

const KINDS: &[KindDescriptor] = &[KindDescriptor {
    trigger: "A recipient asks to open the Customer Portal",
    stops_if: "An hour has passed, or the address is no longer the customer's",
    recipient: RecipientRule::Requester,
    priority: Priority::Urgent,
    list_actions: |_, _| &[OpenPortal],
    recheck: check_request,
    ..KindDescriptor::new(Kind::PortalLink)
}];

fn check_request(context: &DecisionContext<'_>) -> Result<Content, NotSendable> {
    require(context.now.duration_since(context.message.transition.at) < REQUEST_LIFETIME, Reason::LinkRequestExpired)?;
    Ok(Content::default())
}

/// How long the link is valid after its email is rendered. The translations state this duration.
pub const PORTAL_LINK_LIFETIME: SignedDuration = SignedDuration::from_mins(15);
/// A request whose email is not sent within this time is dropped.
const REQUEST_LIFETIME: SignedDuration = SignedDuration::from_hours(1);
/// This interval and `MAX_REQUESTS_PER_DAY` limit how much mail the holder of a forwarded email can trigger.
const MIN_REQUEST_INTERVAL: SignedDuration = SignedDuration::from_mins(2);
const MAX_REQUESTS_PER_DAY: usize = 5;

/// The object id under which the requests made from the email `source` are stored.
pub fn get_portal_request_object(source: MessageId) -> Id {
    format!("portal_{source}").into()
}

/// Creates the email with the link for the recipient of `source`, unless `earlier_requests` exhaust the limits.
pub fn request_portal_link(
    source: &Message,
    brand: Option<String>,
    earlier_requests: &[Message],
    now: Timestamp,
) -> Effects {
    let count_within =
        |period| earlier_requests.iter().filter(|request| now.duration_since(request.raised_at) < period).count();
    if source.channel == Channel::Sms
        || count_within(MIN_REQUEST_INTERVAL) > 0
        || count_within(SignedDuration::from_hours(24)) >= MAX_REQUESTS_PER_DAY
    {
        return Effects::default();
    }
    let transition = Transition {
        account_context: source.transition.account_context.clone(),
        object: get_portal_request_object(source.id),
        customer: source.customer.clone(),
        at: now,
        fact: Fact::PortalRequested { brand },
    };
    let message = Message {
        recipient: source.recipient.clone(),
        ..Message::new(transition.clone(), Kind::PortalLink, now, source.shadow)
    };
    Effects { transitions: vec![transition], messages: vec![message], ..Effects::default() }
}
