//! Alerts for the team and summaries for finance. They are ordinary facts with their own keys.

use jiff::Timestamp;

use crate::{
    AccountContext, Channel, Delivery, Effects, Fact, Id, Kind, Message, MessageId, Policies, Scope, Transition,
};

impl Policies {
    /// Returns the origin of team messages: the first live account, so that its alerts are sent, else the main account.
    pub fn get_team_account_context(&self) -> AccountContext {
        let live = self.accounts.iter().find(|(_, policy)| policy.delivery == Delivery::Live);
        let config_account_id = live.map(|(config_account_id, _)| config_account_id.clone()).unwrap_or_default();
        AccountContext { scope: Scope { account: config_account_id.clone(), livemode: true }, config_account_id }
    }

    /// Creates the transition for `fact` and one message per team recipient. `object` identifies the fact in its key.
    pub fn notify_team(&self, object: Id, fact: Fact, now: Timestamp) -> Effects {
        let (team, account_context) = (&self.team, self.get_team_account_context());
        let (kind, addresses) = match fact {
            Fact::MonthClosed { .. } => (Kind::MonthlySummary, &team.finance_addresses),
            _ => (Kind::TeamAlert, &team.alert_addresses),
        };
        let shadow = self.accounts[&account_context.config_account_id].delivery == Delivery::Shadow;
        let transition = Transition { account_context, object, customer: None, at: now, fact };
        let first = Message::new(transition.clone(), kind, now, shadow);
        let slack = (kind == Kind::TeamAlert && team.alerts_in_slack).then_some((Channel::Slack, None));
        let targets = addresses.iter().map(|address| (Channel::Staff, Some(address.clone()))).chain(slack);
        let message = |(channel, recipient): (Channel, Option<String>)| Message {
            id: MessageId::for_copy(first.id, channel, recipient.as_deref().unwrap_or_default()),
            channel,
            recipient,
            ..first.clone()
        };
        Effects { messages: targets.map(message).collect(), transitions: vec![transition], ..Effects::default() }
    }
}
