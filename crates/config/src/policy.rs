//! Builds the `Policies` that the domain's rules use.

use billhook_domain::{Channel, Destination, Id, Mailbox, Policies, Policy, Team};

use crate::{Account, ChannelSettings, Error, Settings, StripeMode, require};

impl Settings {
    /// Builds the policies of all accounts. Fails only if a required setting is missing.
    pub fn read_policies(&self) -> Result<Policies, Error> {
        let list_addresses = |mailboxes: &[Mailbox]| mailboxes.iter().map(|mailbox| mailbox.address.clone()).collect();
        let team = Team {
            alert_addresses: list_addresses(
                self.alerts.to.as_deref().unwrap_or(self.main_account().brand.reply_to.as_slice()),
            ),
            alerts_in_slack: self.slack.alerts,
            finance_addresses: list_addresses(&self.finance.to),
        };
        let accounts = self.accounts.iter().map(|account| Ok((account.id.clone(), self.build_policy(account)?)));
        Ok(Policies { accounts: accounts.collect::<Result<_, Error>>()?, team })
    }

    fn build_policy(&self, account: &Account) -> Result<Policy, Error> {
        let destinations = self.webhooks.iter().map(|(name, webhook)| {
            let livemode = webhook.mode != Some(StripeMode::Test);
            Ok(Destination { name: name.clone(), events: require!(webhook, events)?, livemode })
        });
        Ok(Policy {
            delivery: require!(account.general, delivery)?,
            live_since: None,
            kinds: account.messages.kinds.clone(),
            max_notices: account.messages.dunning.max_notices,
            min_gap: account.messages.dunning.min_gap,
            notice_attempts: account.messages.dunning.attempts.clone(),
            min_renewal_period: account.messages.renewal.min_period,
            test_recipients: account.general.test_recipients.clone(),
            connected_accounts: account.stripe.connected_accounts.clone(),
            products: account.stripe.products.clone(),
            brands: account.brands.iter().map(|(rule, _)| rule.clone()).collect(),
            grace: account.access.grace,
            destinations: destinations.collect::<Result<_, Error>>()?,
            sms_kinds: self.sms.kinds.clone(),
            sms_hours: (self.sms.from_hour as i8, self.sms.until_hour as i8),
            console_url: self.console.public_url.clone().map(String::from),
        })
    }

    /// Returns the section of an entry of [`Policies::list_side_channels`].
    pub fn get_side_channel(
        &self,
        channel: Channel,
        destination: Option<&Id>,
        policies: &Policies,
    ) -> ChannelSettings<'_> {
        match (channel, destination) {
            (_, Some(name)) => ChannelSettings::Webhook(&self.webhooks[name]),
            (Channel::Draft, _) => ChannelSettings::Gmail(&self.gmail),
            (Channel::Sms, _) => ChannelSettings::Sms(&self.sms),
            (Channel::Slack, _) => ChannelSettings::Slack(&self.slack),
            _ => {
                let team_account = self
                    .find_account(&policies.get_team_account_context().config_account_id)
                    .unwrap_or(self.main_account());
                ChannelSettings::Email(self.alert_provider.as_ref().unwrap_or(&team_account.provider))
            }
        }
    }
}
