//! A private billhook for each test: its own database, queues, Stripe, provider and clock.

mod clock;
mod database;
mod operator;
mod pod;
mod webdriver;

use std::collections::{BTreeMap, HashSet};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use billhook::simulate::event_file::RecordedEvent;
use billhook::simulate::simulator::{Simulation, Simulator};
use billhook_config::Settings;
use billhook_console::Console;
use billhook_domain::Id;
use billhook_ingress::Ingress;
use billhook_interpreter::Interpreter;
use billhook_mailer::Mailer;
use billhook_runtime::shutdown::Shutdown;
use billhook_service::{Process, Service};
use billhook_store::{Database, Store};
pub(crate) use billhook_testkit::fault_proxy::FaultProxy;
use billhook_testkit::inbox::ReceivedMessage;
use billhook_testkit::providers::FakeProvider;
use billhook_testkit::story::{Delivery, Shape, Story};
use billhook_testkit::stripe::{Endpoint, Stripe};
use jiff::Timestamp;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, PgPool};
use tokio::task::JoinHandle;

pub(crate) use self::database::{create_database, dump_database, get_shared_server_url, load_dump, start_postgres};
pub(crate) use self::operator::ADMIN_TOKEN;
pub(crate) use self::pod::{Pod, build_command};
pub(crate) use self::webdriver::Browser;

/// 2 March 2026, 10:00 UTC.
pub(crate) const START: i64 = 1_772_445_600;
pub(crate) const SECRET: &str = "whsec_test";
/// The signing secret of the separate endpoint for test-mode events.
pub(crate) const TEST_MODE_SECRET: &str = "whsec_test_mode";
pub(crate) const SECRET_KEY: &str = "MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIzNDU2Nzg5MDE=";
pub(crate) const SETTINGS: &str = r#"
delivery = "live"
brand.name = "Acme"
brand.from = "Acme <billing@acme.example>"
brand.billing_url = "https://acme.example/billing"
"#;

/// A line of settings that makes a test environment keep the default `messages.receipt.hold`.
pub(crate) const DEFAULT_RECEIPT_HOLD: &str = "# The receipt's hold is the default.\n";

pub(crate) fn new_story() -> Story {
    Story::new(Shape::Current, START, "t")
}

/// Adds a subscriber with an open invoice to `s`, and returns the customer, subscription and invoice ids.
pub(crate) fn add_subscriber(s: &mut Story) -> [String; 3] {
    let (customer, price) = (s.at(-60).add_customer("kim@example.com"), s.add_price("Pro", 4900));
    let subscription = s.add_subscription(&customer, &price, json!({}));
    let invoice = s.at(0).add_invoice(&subscription, json!({}));
    [customer, subscription, invoice]
}

/// Adds `count` guest purchases to `s`. Each produces one event and one receipt.
pub(crate) fn add_purchases(s: &mut Story, count: usize) {
    for _ in 0..count {
        let session = s.add_checkout_session("guest@example.org", json!({}));
        s.emit("checkout.session.completed", &session, json!({}));
    }
}

/// Like [`add_purchases`], with an address of its own for each index in `indexes`.
pub(crate) fn add_guest_purchases(s: &mut Story, indexes: std::ops::Range<usize>) {
    for index in indexes {
        let session = s.add_checkout_session(&format!("guest{index}@example.org"), json!({}));
        s.emit("checkout.session.completed", &session, json!({}));
    }
}

pub(crate) fn to_payload(email: &billhook_domain::Email) -> billhook_domain::Payload {
    billhook_domain::Payload::Email(Box::new(email.clone()))
}

pub(crate) fn time(offset: i64) -> Timestamp {
    Timestamp::from_second(START + offset).unwrap()
}

pub(crate) fn simulate(settings: &Settings, deliveries: &[Delivery], until: i64) -> Simulation {
    let bodies: Vec<String> = deliveries.iter().map(|delivery| delivery.event.to_string()).collect();
    let recorded_events = deliveries.iter().zip(&bodies).map(|(delivery, body)| RecordedEvent {
        file: "story",
        line: 0,
        received_at: Timestamp::from_second(delivery.received_at).ok(),
        body: body.as_bytes(),
    });
    let simulation =
        Simulator::new(settings).unwrap().run(&Id::default(), &recorded_events.collect::<Vec<_>>(), Some(time(until)));
    assert_eq!(simulation.unreadable, []);
    simulation
}

/// Polls until `is_satisfied` returns `true`. Panics with `description` after 60 seconds.
pub(crate) async fn wait_until(description: &str, mut is_satisfied: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !is_satisfied().await {
        assert!(Instant::now() < deadline, "timed out waiting until {description}");
        tokio::time::sleep(Duration::from_millis(15)).await;
    }
}

fn get_server_url(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set; run the tests with `make test`"))
}

/// A service that runs inside the test process, with its own health endpoint and shutdown signal.
pub(crate) struct RunningService {
    pub health: SocketAddr,
    shutdown: Shutdown,
    task: JoinHandle<()>,
}

pub(crate) struct TestEnvironment {
    pub db: PgPool,
    pub store: Store,
    pub stripe: Stripe,
    pub provider: FakeProvider,
    /// The content of the settings file. A service reads it and `variables` at start-up.
    pub text: String,
    pub variables: BTreeMap<String, String>,
    pub running: Vec<(&'static str, RunningService)>,
    ingress: Option<SocketAddr>,
    console: Option<SocketAddr>,
}

impl TestEnvironment {
    /// Creates an environment with a fake Resend, and starts ingress, the interpreter and the mailer.
    pub(crate) async fn started(settings: &str) -> Self {
        Self::new("resend", settings).await.with_pipeline_services().await
    }

    /// Creates an environment with a new database, without starting any service.
    pub(crate) async fn new(provider: &'static str, settings: &str) -> Self {
        Self::in_database(&create_database(&get_shared_server_url()).await, provider, settings).await
    }

    /// Migrates the database at `url`, and uses it. Nothing runs yet.
    pub(crate) async fn in_database(url: &str, provider: &'static str, settings: &str) -> Self {
        let name = format!("test_{}", uuid::Uuid::new_v4().simple());
        let (stripe, provider) = (Stripe::start().unwrap(), FakeProvider::start(provider).unwrap());
        let variables = [
            ("DATABASE_URL", url),
            ("AMQP_URL", &get_server_url("TEST_AMQP_URL")),
            ("STRIPE_WEBHOOK_SECRET", &format!("{SECRET},{TEST_MODE_SECRET}")),
            ("BILLHOOK_SECRET_KEY", SECRET_KEY),
            ("BILLHOOK_BROKER__PREFIX", &name),
            ("BILLHOOK_DATABASE__MAX_CONNECTIONS", "4"),
            ("BILLHOOK_STRIPE__API_BASE", &stripe.site.url()),
            ("BILLHOOK_STRIPE__RATE_SHARE", "1"),
            ("BILLHOOK_INGRESS__LISTEN", "127.0.0.1:0"),
            ("BILLHOOK_HEALTH__LISTEN", "127.0.0.1:0"),
            ("BILLHOOK_CONSOLE__LISTEN", "127.0.0.1:0"),
            ("BILLHOOK_ADMIN_TOKEN", ADMIN_TOKEN),
            // Catch-up requests would consume the Stripe faults that a test injects for other requests.
            ("BILLHOOK_CATCH_UP__ENABLED", "false"),
        ];
        let mut variables: BTreeMap<_, _> = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        variables.extend(build_provider_variables("", &provider));
        // Most tests pay an invoice with one event, and are not about the wait for the payment's other events.
        if !settings.contains(DEFAULT_RECEIPT_HOLD) {
            variables.insert("BILLHOOK_MESSAGES__RECEIPT__HOLD".into(), "0s".into());
        }
        let database = Database::new(&Settings::new("", "", variables.clone()).unwrap()).unwrap();
        database.migrate().await.unwrap();
        let db = database::connect_pool(url).await;
        clock::install_clock(&db).await;
        let (store, text) = (database.connect().await.unwrap(), format!("{SETTINGS}{settings}"));
        let env =
            Self { db, store, stripe, provider, text, variables, running: Vec::new(), ingress: None, console: None };
        env.set_clock(time(0)).await;
        env
    }

    pub(crate) fn set(&mut self, variable: &str, value: &str) {
        self.variables.insert(variable.into(), value.into());
    }

    pub(crate) fn with(mut self, variable: &str, value: &str) -> Self {
        self.set(variable, value);
        self
    }

    /// Starts a fake of `kind`, and points the settings section `table` at it.
    pub(crate) fn attach_fake(&mut self, kind: &'static str, table: &str) -> FakeProvider {
        let fake = FakeProvider::start(kind).unwrap();
        self.variables.extend(
            fake.settings().into_iter().map(|(key, value)| (to_variable_name(&format!("{table}.{key}")), value)),
        );
        fake
    }

    pub(crate) fn settings(&self) -> Settings {
        Settings::new("billhook.toml", &self.text, self.variables.clone()).unwrap()
    }

    pub(crate) async fn with_pipeline_services(mut self) -> Self {
        for name in ["ingress", "interpreter", "mailer"] {
            self.start(name).await;
        }
        self
    }

    /// Starts another instance of the service `name`, and waits until it is ready.
    pub(crate) async fn start(&mut self, name: &'static str) {
        let settings = self.settings();
        let service: Box<dyn Service> = match name {
            "ingress" => {
                let ingress = Ingress::new(&settings).unwrap();
                self.ingress = Some(ingress.address().unwrap());
                Box::new(ingress)
            }
            "console" => {
                let console = Console::new(&settings).unwrap();
                self.console = Some(console.address().unwrap());
                Box::new(console)
            }
            "interpreter" => Box::new(Interpreter::new(&settings).unwrap()),
            _ => Box::new(Mailer::new(&settings).unwrap()),
        };
        let (process, shutdown) = (Process::with_one_service(&settings, service).unwrap(), Shutdown::default());
        let (health, run) = (process.health_address().unwrap(), process.run(shutdown.clone()));
        let running = RunningService { health, shutdown, task: tokio::spawn(async { run.await.unwrap() }) };
        wait_until(&format!("the {name} is ready"), async || get(health, "/readyz").await.0 == 200).await;
        self.running.push((name, running));
    }

    /// Gracefully stops every instance of the service `name`.
    pub(crate) async fn stop(&mut self, name: &str) {
        for (_, running) in self.running.extract_if(.., |(known, _)| *known == name).collect::<Vec<_>>() {
            running.shutdown.begin();
            running.task.await.unwrap();
        }
    }

    pub(crate) async fn restart(&mut self, name: &'static str) {
        self.stop(name).await;
        self.start(name).await;
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.ingress.unwrap())
    }

    pub(crate) fn endpoint(&self) -> Endpoint {
        Endpoint::new(self.url("/webhooks/stripe"), SECRET).unwrap()
    }

    /// The endpoint with the signing secret of the mode of `event`.
    pub(crate) fn get_endpoint_for(&self, event: &Value) -> Endpoint {
        let mut endpoint = self.endpoint();
        if event["livemode"] != true {
            endpoint.secret = TEST_MODE_SECRET.into();
        }
        endpoint
    }

    pub(crate) async fn deliver(&self, event: &Value) {
        let (status, reply) = self.get_endpoint_for(event).deliver(event.to_string()).await.unwrap();
        assert_eq!(status, 200, "{reply}");
    }

    /// Delivers the pending events of `story`, without advancing the clock or waiting for processing.
    pub(crate) async fn deliver_all(&self, story: &mut Story) {
        for delivery in std::mem::take(&mut story.deliveries) {
            self.deliver(&delivery.event).await;
        }
    }

    /// Runs `query`, and returns its single text column.
    pub(crate) async fn query_column(&self, query: &str) -> Vec<String> {
        sqlx::query_scalar(AssertSqlSafe(query)).fetch_all(&self.db).await.unwrap()
    }

    pub(crate) async fn execute(&self, statements: &str) {
        sqlx::raw_sql(AssertSqlSafe(statements)).execute(&self.db).await.unwrap();
    }

    /// Returns the kind and state of each message, ordered by `raised_at`.
    pub(crate) async fn list_messages(&self) -> Vec<String> {
        self.query_column("SELECT kind || ' ' || state FROM messages ORDER BY raised_at, kind, state").await
    }

    /// Returns each message state with its count, excluding team alerts.
    pub(crate) async fn count_states(&self) -> Vec<String> {
        self.query_column(
            "SELECT state || ' ' || count(*) FROM messages WHERE kind <> 'team_alert' GROUP BY state ORDER BY 1",
        )
        .await
    }

    /// Waits until [`Self::count_states`] gives `expected`.
    pub(crate) async fn wait_for_states(&self, expected: &[&str]) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while self.count_states().await != expected && Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        assert_eq!(self.count_states().await, expected, "{:?}", self.list_reasons().await);
    }

    pub(crate) async fn wait_for_alert(&self, topic: &str) {
        let is_raised = async || self.list_alert_topics().await.iter().any(|raised| raised == topic);
        wait_until(&format!("the alert {topic:?} is raised"), is_raised).await;
    }

    pub(crate) async fn list_alert_topics(&self) -> Vec<String> {
        self.query_column("SELECT DISTINCT topic FROM alerts ORDER BY 1").await
    }

    pub(crate) async fn list_reasons(&self) -> Vec<String> {
        self.query_reasons("true").await
    }

    /// The text of each reason among the messages that match the SQL `condition`.
    pub(crate) async fn query_reasons(&self, condition: &str) -> Vec<String> {
        let query =
            format!("SELECT reason FROM messages WHERE reason IS NOT NULL AND {condition} ORDER BY raised_at, kind");
        self.query_column(&query).await.iter().map(|stored| billhook_store::decode_reason(stored).to_string()).collect()
    }

    pub(crate) fn list_emails(&self) -> Vec<ReceivedMessage> {
        self.provider.inbox().emails()
    }

    /// Returns the number of distinct message ids and the total number of emails that the provider has received.
    pub(crate) fn count_distinct_emails(&self) -> (usize, usize) {
        let ids: HashSet<_> = self.list_emails().into_iter().map(|email| email.message_id).collect();
        (ids.len(), self.list_emails().len())
    }

    pub(crate) fn list_recipients(&self) -> Vec<String> {
        self.list_emails().into_iter().map(|email| email.to).collect()
    }
}

impl Drop for TestEnvironment {
    fn drop(&mut self) {
        self.running.iter().for_each(|(_, running)| running.shutdown.begin());
    }
}

pub(crate) fn to_variable_name(setting: &str) -> String {
    format!("BILLHOOK_{}", setting.replace('.', "__").to_uppercase())
}

/// The variables that point `[<prefix>provider]` at a fake.
pub(crate) fn build_provider_variables(prefix: &str, fake: &FakeProvider) -> Vec<(String, String)> {
    fake.settings()
        .into_iter()
        .map(|(key, value)| (format!("BILLHOOK_{prefix}PROVIDER__{}", key.to_uppercase()), value))
        .collect()
}

pub(crate) fn get_http_client() -> reqwest::Client {
    static CLIENT: std::sync::LazyLock<reqwest::Client> = std::sync::LazyLock::new(|| {
        billhook_runtime::http::choose_tls_provider();
        // Disable connection pooling, because a pooled connection stops working when its test's runtime ends.
        reqwest::Client::builder()
            .pool_max_idle_per_host(0)
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .unwrap()
    });
    CLIENT.clone()
}

/// Sends a GET request, and returns the status and body. The status is 0 if the request fails.
pub(crate) async fn get(address: SocketAddr, path: &str) -> (u16, String) {
    match get_http_client().get(format!("http://{address}{path}")).send().await {
        Ok(reply) => (reply.status().as_u16(), reply.text().await.unwrap()),
        Err(_) => (0, String::new()),
    }
}
