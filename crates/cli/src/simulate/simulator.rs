//! Runs events through the rules on a simulated clock, with no database and no network. Every decision is made by
//! `interpret` and `decide`, which the services also call.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use billhook_config::{self as settings, Settings};
use billhook_domain::*;
use billhook_stripe::{AccountResolver, read_envelope, read_event};
use jiff::{SignedDuration, Timestamp};

use super::event_file::{InputError, RecordedEvent};

pub struct Simulator {
    policies: Policies,
    account_resolver: AccountResolver,
}

/// An event and its outcome.
pub struct InterpretedEvent {
    pub at: Timestamp,
    pub name: String,
    pub id: String,
    pub outcome: String,
}

#[derive(Default)]
pub struct Simulation {
    pub events: Vec<InterpretedEvent>,
    pub unreadable: Vec<InputError>,
    pub state_snapshot: BTreeMap<Scope, StateSnapshot>,
    /// The template input of each message that was sent or captured.
    pub template_inputs: HashMap<MessageId, TemplateInput>,
}

impl Simulation {
    /// Returns the customer-facing messages in their final states, ordered by `changed_at`.
    pub fn list_messages(&self) -> Vec<&Message> {
        let mut messages: Vec<&Message> = self.state_snapshot.values().flat_map(StateSnapshot::list_messages).collect();
        messages.retain(|message| message.channel.is_customer_facing());
        messages.sort_by_key(|message| (message.changed_at, message.transition.at, message.kind, message.id));
        messages
    }
}

impl Simulator {
    pub fn new(settings: &Settings) -> Result<Self, settings::Error> {
        Ok(Self { policies: settings.read_policies()?, account_resolver: AccountResolver::new(settings) })
    }

    /// Delivers `recorded_events` to the endpoint of `account`, and advances the clock to `until`, which defaults to a day
    /// after the last arrival.
    pub fn run(&self, account: &Id, recorded_events: &[RecordedEvent<'_>], until: Option<Timestamp>) -> Simulation {
        let mut simulation_state = SimulationState::default();
        let mut timed_events = Vec::new();
        for recorded_event in recorded_events {
            let envelope = read_envelope(recorded_event.body);
            match envelope.and_then(|envelope| Some((recorded_event.received_at.or(envelope.created)?, envelope))) {
                Some((at, envelope)) => timed_events.push((at, envelope, recorded_event)),
                None => simulation_state
                    .record_error(recorded_event, "it is not a Stripe event with an `id` and a `created`".into()),
            }
        }
        timed_events.sort_by_key(|&(at, ..)| at);
        let until =
            until.or(timed_events.last().map(|&(at, ..)| at + SignedDuration::from_hours(24))).unwrap_or_default();
        let mut timed_events = timed_events.into_iter().peekable();
        while let Some(now) =
            [timed_events.peek().map(|&(at, ..)| at), simulation_state.get_next_due_time()].into_iter().flatten().min()
            && now <= until
        {
            while let Some((_, envelope, recorded_event)) = timed_events.next_if(|&(at, ..)| at == now) {
                simulation_state.deliver_event(
                    self,
                    self.account_resolver.resolve_account_context(account, &envelope),
                    envelope,
                    recorded_event,
                    now,
                );
            }
            simulation_state.fire_due_timers(self, now);
            simulation_state.send_due_messages(self, now);
        }
        simulation_state.result
    }
}

/// A scheduled message: `(due time, sequence number, scope, object id, message id)`.
type Job = (Timestamp, u64, Scope, Id, MessageId);

#[derive(Default)]
struct SimulationState {
    result: Simulation,
    seen: HashSet<(String, bool)>,
    timers: BTreeSet<Timer>,
    /// The timers of each test clock, which are due by that clock's time.
    test_clock_timers: BTreeMap<(Scope, Id), BTreeSet<Timer>>,
    /// A job is skipped if its message's `due_at` has changed since it was scheduled.
    jobs: BTreeSet<Job>,
    job_count: u64,
    awaiting: HashMap<Id, Vec<(Scope, Id, MessageId)>>,
}

impl SimulationState {
    fn record_error(&mut self, recorded_event: &RecordedEvent<'_>, problem: String) {
        self.result.unreadable.push(InputError {
            file: recorded_event.file.into(),
            line: recorded_event.line,
            problem,
        });
    }

    fn get_state_snapshot(&mut self, scope: &Scope) -> &mut StateSnapshot {
        self.result.state_snapshot.entry(scope.clone()).or_insert_with(StateSnapshot::new_complete)
    }

    fn get_next_due_time(&self) -> Option<Timestamp> {
        [self.timers.first().map(|timer| timer.due_at), self.jobs.first().map(|job| job.0)].into_iter().flatten().min()
    }

    fn deliver_event(
        &mut self,
        simulator: &Simulator,
        account_context: AccountContext,
        envelope: Envelope,
        recorded_event: &RecordedEvent<'_>,
        now: Timestamp,
    ) {
        let outcome = if !self.seen.insert((envelope.id.clone(), envelope.livemode)) {
            "a duplicate: it is already stored".into()
        } else if envelope.is_thin {
            "a thin event, which only a service with an API key can read".into()
        } else {
            match read_event(recorded_event.body, account_context.clone()) {
                Ok(event) => {
                    let outcome = self.interpret(simulator, &account_context, Input::Event(&event), now);
                    event.list_lock_keys().iter().for_each(|id| self.wake_messages(id, now));
                    outcome
                }
                Err(error) => {
                    if let Some(owner_id) = envelope.get_owner_id() {
                        self.get_state_snapshot(&account_context.scope)
                            .load_pending_event_status(owner_id.clone(), PendingEventStatus::Dead);
                    }
                    self.record_error(recorded_event, format!("{}: {error}", envelope.id));
                    format!("a dead letter: {error}")
                }
            }
        };
        self.result.events.push(InterpretedEvent { at: now, name: envelope.name, id: envelope.id, outcome });
    }

    fn interpret(
        &mut self,
        simulator: &Simulator,
        account_context: &AccountContext,
        input: Input<'_>,
        now: Timestamp,
    ) -> String {
        let state_snapshot = self.get_state_snapshot(&account_context.scope);
        let effects =
            interpret(state_snapshot, &simulator.policies.accounts[&account_context.config_account_id], input, now);
        state_snapshot.apply(&effects);
        effects.messages.iter().for_each(|message| self.schedule_message(message));
        for timer in effects.timers {
            match timer.test_clock.clone() {
                Some(clock) => {
                    self.test_clock_timers.entry((account_context.scope.clone(), clock)).or_default().insert(timer)
                }
                None => self.timers.insert(timer),
            };
        }
        effects.outcome
    }

    fn schedule_message(&mut self, message: &Message) {
        let (scope, object) = (&message.transition.account_context.scope, message.object());
        self.job_count += 1;
        let Schedule::At { due_at, wake_on_ids } = &message.schedule else { return };
        self.jobs.insert((*due_at, self.job_count, scope.clone(), object.clone(), message.id));
        for awaited in wake_on_ids {
            self.awaiting.entry(awaited.clone()).or_default().push((scope.clone(), object.clone(), message.id));
        }
    }

    fn wake_messages(&mut self, awaited: &Id, now: Timestamp) {
        for (scope, object, id) in self.awaiting.remove(awaited).unwrap_or_default() {
            let message = self
                .get_state_snapshot(&scope)
                .get_message(&object, id)
                .filter(|message| matches!(&message.schedule, Schedule::At { wake_on_ids, .. } if wake_on_ids.contains(awaited)));
            if let Some(message) = message.cloned() {
                self.put_message(Message { schedule: Schedule::at(now), ..message });
            }
        }
    }

    fn put_message(&mut self, message: Message) {
        self.schedule_message(&message);
        self.get_state_snapshot(&message.transition.account_context.scope.clone()).put_message(message);
    }

    fn fire_due_timers(&mut self, simulator: &Simulator, now: Timestamp) {
        let mut due = Vec::new();
        let mut take = |timers: &mut BTreeSet<Timer>, time: Option<Timestamp>| {
            while timers.first().is_some_and(|timer| Some(timer.due_at) <= time) {
                due.extend(timers.pop_first());
            }
        };
        take(&mut self.timers, Some(now));
        for ((scope, clock), timers) in &mut self.test_clock_timers {
            take(
                timers,
                self.result
                    .state_snapshot
                    .get(scope)
                    .and_then(|state_snapshot| state_snapshot.get_test_clock_time(clock)),
            );
        }
        for timer in due {
            self.interpret(simulator, &timer.account_context, Input::Timer(&timer), now);
        }
    }

    fn send_due_messages(&mut self, simulator: &Simulator, now: Timestamp) {
        while self.jobs.first().is_some_and(|job| job.0 <= now)
            && let Some((due, _, scope, object, id)) = self.jobs.pop_first()
        {
            let state_snapshot = &*self.get_state_snapshot(&scope);
            let Some(message) =
                state_snapshot.get_message(&object, id).filter(|message| message.schedule.due_at() == Some(due))
            else {
                continue;
            };
            let policy = &simulator.policies.accounts[&message.transition.account_context.config_account_id];
            let decision = decide(
                DecisionInput { state_snapshot, policy, responses: None, now, restored_at: None, awaits_events: true },
                message,
            );
            match decision.apply(message.clone(), now) {
                NextStep::Save(messages) => messages.into_iter().for_each(|message| self.put_message(message)),
                NextStep::Render(mut message, outgoing) => {
                    if outgoing.mark_rendered(&mut message, "", now) {
                        message.claim("simulation", SignedDuration::ZERO, now);
                        message.mark_accepted(None, now);
                    }
                    if let MessageInput::Template(template_input) = outgoing.input {
                        self.result.template_inputs.insert(id, *template_input);
                    }
                    self.put_message(*message);
                }
                NextStep::QueryStripe(_) | NextStep::DeleteDraft(..) => {
                    unreachable!("a simulation has no API key and creates no Gmail draft")
                }
            }
        }
    }
}
