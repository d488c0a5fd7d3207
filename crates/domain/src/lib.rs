//! Billing facts, the projection and the message rules. No I/O and no clock.
//!
//! There are two entry points, both over the [`StateSnapshot`] of one Stripe account and mode:
//! [`interpret`] an event or a timer, and [`decide`] on a message that is due. The services and
//! `billhook simulate` call the same two.

mod channel;
mod decide;
mod effects;
#[cfg(test)]
mod golden_ids;
mod id;
mod interpret;
mod mailbox;
mod message;
mod money;
mod policy;
mod projection;
mod rules;
mod snapshot;
mod team;
mod time;
mod timer;

pub use channel::{Channel, is_e164_number};
pub use decide::{Decision, NextStep, OutgoingMessage, decide, may_change_channel};
pub use effects::{ERASED_OUTCOME, Effects};
pub use id::{AccountContext, Id, MessageId, Scope};
pub use interpret::{Input, interpret};
pub use mailbox::Mailbox;
pub use message::{
    Action, AlertGroup, Attachment, CircuitBreaker, Content, DeclineReason, DeduplicationPolicy, DeliveryEvent,
    DeliveryStatus, ERASED_RECIPIENT, Email, Fact, FactType, Kind, LinkPurpose, Message, MessageCommand, MessageInput,
    MessageState, Payload, PlanLine, Reason, Remark, RetryPolicy, Schedule, SendOutcome, SlackPost, Sms,
    SuppressionCause, TeamEmail, TemplateInput, Transition, UnpaidInvoice, Variant, WebhookRequest, WhenAmbiguous,
};
pub use money::{Currency, Money};
pub use policy::{BrandRule, Delivery, Destination, KindPolicy, Owner, Policies, Policy, Team};
pub use projection::{
    Access, AccessReason, AccessRules, ChargeAmount, Collection, Contact, ContactTopic, CustomerProfile, Envelope,
    Event, EventState, IndexedFields, Line, NextCharge, NextChargeInput, ReceiptDetails, Record, Settlement, Tax,
    UpcomingInvoice, build_exact_token, build_name_tokens, object,
};
pub use rules::{
    AmountRole, BLOCKING_EVENTS, DecisionInput, EmailAction, KindDescriptor, PORTAL_LINK_LIFETIME, Priority,
    RecipientRule, StripeQuery, StripeResponse, StripeResponses, get_portal_request_object, is_essential_event,
    list_required_events, request_portal_link,
};
pub use snapshot::{LoadKey, PendingEventStatus, StateSnapshot};
pub use time::TimeSchema;
pub use timer::{Timer, TimerType};
