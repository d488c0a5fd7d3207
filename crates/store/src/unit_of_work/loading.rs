//! Loads the keys that the rules have read, with one statement per type of key.

use billhook_domain::{LoadKey, PendingEventStatus, Scope};

use super::UnitOfWork;
use crate::Result;

impl UnitOfWork {
    pub(super) async fn load_missing_keys(&mut self) -> Result<()> {
        let mut keys = Vec::new();
        for (scope, snapshot) in &mut self.snapshots {
            keys.extend(snapshot.take_missing_keys().into_iter().map(|key| (scope.to_string(), key)));
        }
        let (mut record_ids, mut referenced_ids, mut history_ids) = (Vec::new(), Vec::new(), Vec::new());
        let (mut burst_windows, mut addresses, mut owner_ids) = (Vec::new(), Vec::new(), Vec::new());
        for (scope, key) in &keys {
            let scope = scope.as_str();
            match key {
                LoadKey::Record(id) => record_ids.push((scope, id)),
                LoadKey::Linked(id) => referenced_ids.push((scope, id)),
                LoadKey::History(id) => history_ids.push((scope, id)),
                LoadKey::BurstWindow { kind, at, limit } => burst_windows.push((scope, *kind, *at, *limit)),
                LoadKey::Suppression(address) => addresses.push((scope, address.as_str())),
                LoadKey::PendingEventStatus(ids) => owner_ids.extend(ids.iter().map(|id| (scope, id))),
                LoadKey::SubscriptionCount => {
                    let count = self.tx.count_subscriptions(scope).await?;
                    self.get_snapshot(&Scope::parse(scope)).load_subscription_count(count);
                }
            }
        }
        for (scope, id, record) in self.tx.load_records(&record_ids, &referenced_ids).await? {
            self.get_snapshot(&scope).load_record(id, record);
        }
        for (message, traceparent) in self.tx.load_histories(&history_ids).await? {
            self.traceparents.entry(message.id).or_insert(traceparent);
            self.loaded_states.insert(message.id, (message.state, message.changed_at));
            self.get_snapshot(&message.transition.account_context.scope.clone()).load_message(message);
        }
        for (scope, kind, at, id) in self.tx.load_burst_windows(&burst_windows).await? {
            self.get_snapshot(&scope).load_burst_window(kind, at, id);
        }
        for (scope, address, cause) in self.tx.load_suppressions(&addresses).await? {
            self.get_snapshot(&scope).load_suppression(address, cause);
        }
        // Interpreting a snapshot event takes its owner's lock, so under that lock the event is either pending here or
        // already applied to the projection.
        for (scope, owner_id, is_dead) in self.tx.load_pending_event_statuses(&owner_ids).await? {
            let status = if is_dead { PendingEventStatus::Dead } else { PendingEventStatus::Waiting };
            self.get_snapshot(&scope).load_pending_event_status(owner_id, status);
        }
        Ok(())
    }
}
