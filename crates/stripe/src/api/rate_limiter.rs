//! Limits requests to a share of the merchant's rate limit, and suspends them during a Stripe outage.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use tokio::time::Instant;

/// Stripe's limit for any one endpoint, and for a whole sandbox, in requests a second.
const STRIPE_LIMIT: f64 = 25.0;

pub(super) struct RateLimiter {
    interval: Duration,
    state: Mutex<State>,
}

struct State {
    next: Instant,
    quiet_until: Instant,
    down_until: Instant,
}

impl RateLimiter {
    /// Returns the process-wide limiter for `account`, so that all services in the process share one `rate_share`.
    pub(super) fn get_shared(account: impl Hash, share: f64) -> Arc<Self> {
        static LIMITERS: Mutex<BTreeMap<u64, Weak<RateLimiter>>> = Mutex::new(BTreeMap::new());
        let key = BuildHasherDefault::<DefaultHasher>::new().hash_one((account, share.to_bits()));
        let mut limiters = LIMITERS.lock().unwrap_or_else(PoisonError::into_inner);
        let limiter = limiters.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| Arc::new(Self::new(share)));
        limiters.insert(key, Arc::downgrade(&limiter));
        limiter
    }

    fn new(share: f64) -> Self {
        let now = Instant::now();
        let state = State { next: now, quiet_until: now, down_until: now };
        Self { interval: Duration::from_secs_f64(1.0 / (STRIPE_LIMIT * share)), state: Mutex::new(state) }
    }

    fn lock_state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for the next request slot. Returns false during a recorded outage, so that messages are deferred in the
    /// database instead of each waiting for a timeout.
    pub(super) async fn acquire_slot(&self) -> bool {
        let mut slot_time = None;
        loop {
            let wait_until = {
                let (mut state, now) = (self.lock_state(), Instant::now());
                if now < state.down_until {
                    return false;
                }
                if slot_time.is_some() && now >= state.quiet_until {
                    return true;
                }
                let next = state.next.max(state.quiet_until).max(now);
                state.next = next + self.interval;
                *slot_time.insert(next)
            };
            tokio::time::sleep_until(wait_until).await;
        }
    }

    /// Delays all requests for `duration`, including those that have already reserved a slot.
    pub(super) fn pause_for(&self, duration: Duration) {
        let mut state = self.lock_state();
        state.quiet_until = state.quiet_until.max(Instant::now() + duration);
    }

    pub(super) fn record_outage(&self) {
        self.lock_state().down_until = Instant::now() + Duration::from_secs(3);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clients_of_one_account_share_a_limiter() {
        let [first, second, other] =
            ["rk_live_1", "rk_live_1", "rk_live_2"].map(|key| RateLimiter::get_shared(key, 0.2));
        assert!(Arc::ptr_eq(&first, &second) && !Arc::ptr_eq(&first, &other));
    }
}
