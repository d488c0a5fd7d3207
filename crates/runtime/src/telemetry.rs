//! Sets up logs, the export of spans, and metrics.

use std::io::IsTerminal;
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing_subscriber::filter::{EnvFilter, LevelFilter, filter_fn};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{Layer, fmt};

use crate::get_env_var;

/// Set when spans are exported.
static TRACER: OnceLock<SdkTracerProvider> = OnceLock::new();

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot build the span exporter from the OTEL_EXPORTER_OTLP_* variables")]
    Exporter(#[from] opentelemetry_otlp::ExporterBuildError),
    #[error("OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf, which collectors take on port 4318")]
    Protocol,
}

#[derive(Clone, Copy, Debug, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum LogFormat {
    Json,
    Text,
}

/// A guard that exports the buffered spans when it is dropped.
pub struct Telemetry(());

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(Err(error)) = TRACER.get().map(|tracer| tracer.shutdown_with_timeout(Duration::from_secs(2))) {
            tracing::warn!(%error, "the last spans were not exported");
        }
    }
}

/// Starts logging to standard error at `level`, unless RUST_LOG says otherwise, and exports spans
/// if an OTLP endpoint is set. Call it before the async runtime starts.
pub fn start(service: &'static str, level: &str, format: LogFormat) -> Result<Telemetry, Error> {
    crate::http::choose_tls_provider();
    LazyLock::force(&METRICS);
    let logs = fmt::layer().with_writer(std::io::stderr).with_ansi(std::io::stderr().is_terminal());
    let logs = match format {
        LogFormat::Json => logs.json().flatten_event(true).with_current_span(false).with_span_list(false).boxed(),
        LogFormat::Text => logs.with_target(false).boxed(),
    };
    let filter = get_env_var("RUST_LOG").and_then(|filter| EnvFilter::try_new(filter).ok());
    let filter = filter.unwrap_or_else(|| EnvFilter::new(format!("warn,lapin=off,billhook={level}")));
    let max_level = filter.max_level_hint().unwrap_or(LevelFilter::TRACE).max(LevelFilter::INFO);
    let logs = logs.with_filter(filter_fn(|metadata| metadata.is_event())).with_filter(filter);
    let spans = build_tracer_provider(service)?.map(|tracer| {
        let layer = tracing_opentelemetry::layer().with_tracer(tracer.tracer("billhook"));
        let layer = layer.with_location(false).with_threads(false).with_target(false).with_tracked_inactivity(false);
        // Export no log events: one that is logged for a batch would be attached to an unrelated trace.
        layer.with_filter(filter_fn(|metadata| metadata.is_span() && metadata.target().starts_with("billhook")))
    });
    // Without this global filter, unused spans would still be created, and libraries' verbose events still evaluated.
    let enabled_filter = filter_fn(|metadata| metadata.is_event() || exports_spans()).with_max_level_hint(max_level);
    tracing_subscriber::registry().with(logs).with(spans).with(enabled_filter).init();
    Ok(Telemetry(()))
}

fn build_tracer_provider(service: &'static str) -> Result<Option<&'static SdkTracerProvider>, Error> {
    let has_endpoint =
        get_env_var("OTEL_EXPORTER_OTLP_ENDPOINT").or(get_env_var("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")).is_some();
    let is = |name, word: &str| get_env_var(name).is_some_and(|value| value.eq_ignore_ascii_case(word));
    if !has_endpoint || is("OTEL_SDK_DISABLED", "true") || is("OTEL_TRACES_EXPORTER", "none") {
        return Ok(None);
    }
    let protocol = get_env_var("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL").or(get_env_var("OTEL_EXPORTER_OTLP_PROTOCOL"));
    if protocol.is_some_and(|protocol| protocol != "http/protobuf") {
        return Err(Error::Protocol);
    }
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build()?;
    let mut resource = Resource::builder().build();
    if resource.get(&"service.name".into()).is_none_or(|name| name.as_str().starts_with("unknown_service")) {
        resource = Resource::builder().with_service_name(service).build();
    }
    let provider = SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource).build();
    Ok(Some(TRACER.get_or_init(|| provider)))
}

pub(crate) fn exports_spans() -> bool {
    TRACER.get().is_some()
}

/// Sets the `billhook_running` gauge, to report that the service `component` runs in this process.
pub fn report_running_service(component: &'static str) {
    metrics::gauge!("billhook_running", "component" => component).set(1);
}

/// Initializes `counter` to 0 for each of the `values` of `label`. An alert on `increase()` would miss the first
/// increment of a series that began at 1.
pub fn count_from_zero(counter: &'static str, label: &'static str, values: &[&'static str]) {
    values.iter().for_each(|&value| metrics::counter!(counter, label => value).increment(0));
}

static METRICS: LazyLock<PrometheusHandle> = LazyLock::new(|| {
    let seconds = [0.001, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0, 30.0, 150.0, 600.0, 3600.0, 86400.0];
    let recorder = PrometheusBuilder::new().set_buckets(&seconds).expect("the buckets are not empty").build_recorder();
    let handle = recorder.handle();
    if metrics::set_global_recorder(recorder).is_ok() {
        let handle = handle.clone();
        // Histograms buffer every sample until `run_upkeep` aggregates them, so it must run even without scrapes.
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(Duration::from_secs(5));
                handle.run_upkeep();
            }
        });
    }
    handle
});

pub fn get_metrics_handle() -> &'static PrometheusHandle {
    &METRICS
}
