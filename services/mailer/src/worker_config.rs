//! The configuration of one worker, which sends one account's email or one of the other channels.

use billhook_channels::Provider;
use billhook_config::{ChannelSettings, SendLimits, Settings};
use billhook_domain::{Channel, DeduplicationPolicy, Delivery, Id, Message, Policies, Priority, RetryPolicy};
use billhook_runtime::retry::compute_job_retry_delay;
use billhook_store::outbox::Queue;

pub(crate) struct WorkerConfig {
    pub channel: Channel,
    pub queue: Queue,
    /// For email: the low-priority queue, which is consumed only when `queue` is empty.
    pub bulk: Option<Queue>,
    /// Whether some of this worker's messages can move to the draft or SMS channel.
    pub creates_other_jobs: bool,
    /// `None` in shadow delivery, which needs no provider.
    pub provider: Option<Provider>,
    /// The rate limiter key. Workers with the same key share one rate limit and its pauses.
    pub rate_limit_key: String,
    pub rate_limit: f64,
    pub concurrency: usize,
    max_attempts: u32,
}

impl WorkerConfig {
    pub(crate) fn list_all(settings: &Settings, policies: &Policies) -> anyhow::Result<Vec<Self>> {
        let (accounts, mut configs) = (&settings.accounts, Vec::new());
        let is_live = |config_account_id: &Id| policies.accounts[config_account_id].delivery == Delivery::Live;
        for account in accounts {
            let owner = if account.has_own_provider { &*account.id } else { "" };
            let config = Self::new(
                settings,
                Channel::Email,
                ChannelSettings::Email(&account.provider),
                is_live(&account.id),
                owner,
            )?;
            let [queue, bulk] = [Priority::Urgent, Priority::Bulk].map(|priority| Queue::emails(priority, &account.id));
            let creates_other_jobs =
                policies.list_side_channels().iter().any(|(channel, _)| channel.is_customer_facing());
            configs.push(Self { queue, bulk: Some(bulk), creates_other_jobs, ..config });
        }
        let config_account_id = policies.get_team_account_context().config_account_id;
        for (channel, name) in policies.list_side_channels() {
            let section = settings.get_side_channel(channel, name.as_ref(), policies);
            let config = Self::new(
                settings,
                channel,
                section,
                is_live(&config_account_id),
                name.as_deref().unwrap_or(channel.name()),
            )?;
            configs.push(Self { queue: Queue::side_channel(channel, name.as_ref()), ..config });
        }
        Ok(configs)
    }

    fn new(
        settings: &Settings,
        channel: Channel,
        section: ChannelSettings<'_>,
        is_live: bool,
        owner: &str,
    ) -> anyhow::Result<Self> {
        let provider = is_live.then(|| Provider::new(section, settings.ingress.public_url.as_ref())).transpose()?;
        let &SendLimits { rate_limit, concurrency, max_attempts, .. } = section.limits();
        Ok(Self {
            channel,
            queue: Queue::side_channel(channel, None),
            bulk: None,
            creates_other_jobs: false,
            rate_limit_key: format!("{}/{owner}", provider.as_ref().map_or("", |provider| provider.kind.name())),
            provider,
            rate_limit,
            concurrency,
            max_attempts,
        })
    }

    pub(crate) fn get_deduplication_policy(&self, policies: &Policies, message: &Message) -> DeduplicationPolicy<'_> {
        let policy = policies.accounts.get(&message.transition.account_context.config_account_id);
        DeduplicationPolicy {
            provider: self.provider.as_ref().map_or("", |provider| provider.kind.name()),
            idempotency_ttl: self.provider.as_ref().and_then(Provider::get_idempotency_ttl),
            confirmation_timeout: self.provider.as_ref().and_then(Provider::get_confirmation_timeout),
            when_ambiguous: policy.map_or(billhook_domain::WhenAmbiguous::Hold, |policy| {
                policy.get_kind_policy(message.kind).when_ambiguous
            }),
        }
    }

    pub(crate) fn get_retry_policy(&self, message: &Message) -> RetryPolicy {
        RetryPolicy {
            delay: compute_job_retry_delay(message.failures).try_into().unwrap_or_default(),
            max_attempts: self.max_attempts,
        }
    }
}
