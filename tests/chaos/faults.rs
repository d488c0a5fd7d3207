//! The fault types of the chaos test, and their injection.

use std::cell::Cell;
use std::time::Duration;

use billhook_testkit::fault_proxy::{ConnectionFault, FaultProxy};
use billhook_testkit::providers::{self, FakeProvider};
use billhook_testkit::servers::Child;
use billhook_testkit::stripe::{self, Stripe};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rand::RngExt;
use rand::rngs::StdRng;
use sqlx::PgPool;
use tokio::time::{Instant, sleep};

use crate::cluster::{Cluster, SERVICES};

/// How long a process stays suspended. It exceeds both the send lease and the lease of a published job.
const FREEZE_DURATION: Duration = Duration::from_secs(36);

/// The duration of a provider outage: long enough for the circuit breaker to open and its first probe to fail.
const OUTAGE_DURATION: Duration = Duration::from_secs(8);
/// How long the provider's other faults wait for a send. Without a limit they would pile up while the circuit breaker
/// is open, and then fail one probe after another for hours.
const SEND_FAULT_LIFETIME: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fault {
    Kill(&'static str),
    Freeze(&'static str),
    PostgresCrash,
    CutBeforeCommit,
    CutAfterCommit,
    /// Drops the connection before or after ingress's INSERT, which autocommits and has no separate COMMIT.
    CutAroundInsert,
    BrokerKill,
    BrokerAlarm,
    BrokerWipe,
    StripeRefuses,
    StripeIsSlow,
    ProviderRefuses,
    /// For the duration of `OUTAGE_DURATION`, the provider rejects every message as invalid.
    ProviderOutage,
    ProviderIsSlow,
    ProviderDropsReply,
}

impl Fault {
    /// Returns `count` faults. Each round has every slow fault once and every quick fault four times, so that broker
    /// restarts do not dominate the run time.
    pub(super) fn build_sequence(count: usize) -> Vec<Self> {
        use Fault::*;
        let mut quick =
            vec![CutBeforeCommit, CutAfterCommit, CutAroundInsert, ProviderRefuses, ProviderIsSlow, ProviderDropsReply];
        quick.extend(SERVICES.map(Kill).into_iter().chain([StripeRefuses, StripeIsSlow]));
        let slow = SERVICES.map(Freeze).into_iter().chain([
            PostgresCrash,
            ProviderOutage,
            BrokerKill,
            BrokerAlarm,
            BrokerWipe,
        ]);
        let round = Vec::from_iter(slow.chain(quick.repeat(4)));
        round.into_iter().cycle().take(count).collect()
    }
}

pub(super) struct Replica {
    service: &'static str,
    pub port: u16,
    child: Child,
    frozen_until: Option<Instant>,
}

pub(super) struct ChaosEnvironment {
    /// Declared first, so that the replicas are dropped before the servers that they use.
    pub replicas: Vec<Replica>,
    pub cluster: Cluster,
    pub db: PgPool,
    pub to_postgres: FaultProxy,
    pub to_stripe: FaultProxy,
    pub stripe: Stripe,
    pub provider: FakeProvider,
    pub outage_ends_at: Option<Instant>,
    pub send_faults_expire_at: Cell<Instant>,
}

fn send_signal(process: u32, signal: Signal) -> nix::Result<()> {
    kill(Pid::from_raw(process.cast_signed()), signal)
}

impl ChaosEnvironment {
    pub(super) fn add(&mut self, service: &'static str, port: u16) -> anyhow::Result<()> {
        self.replicas.push(Replica {
            service,
            port,
            child: self.cluster.start_service(service, port)?,
            frozen_until: None,
        });
        Ok(())
    }

    /// Restarts every service with the present settings.
    pub(super) fn restart_all(&mut self) -> anyhow::Result<()> {
        for replica in &mut self.replicas {
            replica.child.stop()?;
            replica.child = self.cluster.start_service(replica.service, replica.port)?;
        }
        Ok(())
    }

    /// Ends each expired freeze and outage, and returns whether any fault is still active. Fails if a service has
    /// exited unexpectedly.
    pub(super) fn end_expired_faults(&mut self) -> anyhow::Result<bool> {
        if self.send_faults_expire_at.get() <= Instant::now() {
            self.provider.state().faults.clear();
        }
        if self.outage_ends_at.take_if(|end| *end <= Instant::now()).is_some() {
            self.provider.state().outage = None;
        }
        for replica in &mut self.replicas {
            replica.child.require_running()?;
            if replica.frozen_until.take_if(|until| *until <= Instant::now()).is_some() {
                send_signal(replica.child.id(), Signal::SIGCONT)?;
            }
        }
        let has_provider_fault = self.outage_ends_at.is_some() || !self.provider.state().faults.is_empty();
        Ok(has_provider_fault || self.replicas.iter().any(|replica| replica.frozen_until.is_some()))
    }

    pub(super) async fn inject_fault(&mut self, fault: Fault, rng: &mut StdRng) -> anyhow::Result<()> {
        let (count, random_flag) = (rng.random_range(1..=8), rng.random::<bool>());
        let inject = |fault| {
            self.provider.state().faults = std::iter::repeat_n(fault, count).collect();
            self.send_faults_expire_at.set(Instant::now() + SEND_FAULT_LIFETIME);
        };
        match fault {
            Fault::Kill(service) | Fault::Freeze(service) => {
                // Slow down sends first, so that the mailer has a send in flight when the signal arrives.
                if service == "mailer" {
                    inject(providers::Fault::Slow(Duration::from_secs(1)));
                    sleep(Duration::from_millis(300)).await;
                }
                let mut running = self.replicas.iter_mut().filter(|r| r.service == service && r.frozen_until.is_none());
                let Some(replica) = (if random_flag { running.next() } else { running.next_back() }) else {
                    return Ok(());
                };
                if fault == Fault::Kill(service) {
                    replica.child.stop()?;
                    replica.child = self.cluster.start_service(service, replica.port)?;
                } else {
                    send_signal(replica.child.id(), Signal::SIGSTOP)?;
                    replica.frozen_until = Some(Instant::now() + FREEZE_DURATION);
                }
            }
            Fault::PostgresCrash => {
                // When the checkpointer is killed, PostgreSQL terminates every session and recovers from the WAL.
                let query = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'";
                let process: i32 = sqlx::query_scalar(query).fetch_one(&self.db).await?;
                send_signal(process.cast_unsigned(), Signal::SIGKILL)?;
            }
            Fault::CutBeforeCommit => self.to_postgres.add_fault("COMMIT", ConnectionFault::LoseRequest),
            Fault::CutAfterCommit => self.to_postgres.add_fault("COMMIT", ConnectionFault::LoseReply),
            Fault::CutAroundInsert => self.to_postgres.add_fault(
                "webhook",
                if random_flag { ConnectionFault::LoseReply } else { ConnectionFault::LoseRequest },
            ),
            Fault::BrokerKill | Fault::BrokerWipe => {
                let broker = &mut self.cluster.rabbitmq;
                broker.kill()?;
                if fault == Fault::BrokerWipe { broker.start_empty().await? } else { broker.launch().await? }
            }
            Fault::BrokerAlarm => {
                self.cluster.rabbitmq.set_alarm(true).await?;
                sleep(Duration::from_secs(5)).await;
                self.cluster.rabbitmq.set_alarm(false).await?;
            }
            Fault::StripeRefuses => {
                let fault = if random_flag {
                    stripe::Fault::RateLimited
                } else {
                    stripe::Fault::Failing { should_retry: true }
                };
                self.stripe.state().faults.extend(std::iter::repeat_n(fault, count));
            }
            Fault::StripeIsSlow => {
                self.to_stripe.add_fault(
                    "GET",
                    if random_flag {
                        ConnectionFault::Delay(Duration::from_secs(15))
                    } else {
                        ConnectionFault::LoseReply
                    },
                );
            }
            Fault::ProviderRefuses => {
                inject(if random_flag { providers::Fault::Busy } else { providers::Fault::DropRequest })
            }
            Fault::ProviderOutage => {
                let refusal = match self.provider.kind {
                    "smtp" => providers::Fault::Reply(554, "554 5.6.0 Message rejected"),
                    _ => providers::Fault::Reply(422, r#"{"name":"validation_error","message":"Invalid request."}"#),
                };
                self.provider.state().outage = Some(refusal);
                self.outage_ends_at = Some(Instant::now() + OUTAGE_DURATION);
            }
            Fault::ProviderIsSlow => inject(if random_flag { providers::Fault::Slow } else { providers::Fault::Late }(
                Duration::from_secs(5),
            )),
            Fault::ProviderDropsReply => {
                inject(if random_flag { providers::Fault::DropReply } else { providers::Fault::AcceptThenFail })
            }
        }
        Ok(())
    }
}
