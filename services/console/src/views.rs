//! The page templates, and their functions and filters. All template output is HTML-escaped.

use std::collections::BTreeMap;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use billhook_admin::api::{ActionRow, Controls};
use billhook_admin::roles::Operation;
use billhook_admin::timeline::describe_delivery;
use billhook_admin::tokens::new_secret;
use billhook_config::Settings;
use billhook_domain::Scope;
use billhook_runtime::http::encode_url_component;
use minijinja::value::Serde;
use minijinja::{Environment, Value, context};

use crate::Context;
use crate::authentication::Principal;
use crate::problem::Problem;
use crate::request::ParsedRequest;
use crate::route::Reply;

macro_rules! templates {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../templates/", $name)))),*] };
}

const TEMPLATES: [(&str, &str); 15] = templates![
    "actions.html",
    "base.html",
    "bulk.html",
    "customer.html",
    "kinds.html",
    "lifted.html",
    "list.html",
    "message.html",
    "overview.html",
    "parts.html",
    "problem.html",
    "queue.html",
    "search.html",
    "sign-in.html",
    "tokens.html"
];

pub(crate) struct PageRenderer(Environment<'static>);

/// Appends the untrusted `id` to `path` as one percent-encoded segment.
pub(crate) fn build_url(path: &str, id: &str) -> String {
    format!("{path}/{}", encode_url_component(id))
}

/// Returns the Stripe Dashboard URL of the object `id`.
fn build_dashboard_url(id: &str, scope: &str) -> String {
    let scope = Scope::parse(scope);
    let account = if scope.account.is_empty() { String::new() } else { build_url("", &scope.account) };
    let base = format!("https://dashboard.stripe.com{account}{}", if scope.livemode { "" } else { "/test" });
    match id.split('_').next() {
        Some("cus") => build_url(&format!("{base}/customers"), id),
        Some("evt") => build_url(&format!("{base}/events"), id),
        Some("in") => build_url(&format!("{base}/invoices"), id),
        Some("sub") => build_url(&format!("{base}/subscriptions"), id),
        Some("ch" | "py" | "pi") => build_url(&format!("{base}/payments"), id),
        _ => format!("{base}/search?query={}", encode_url_component(id)),
    }
}

fn format_duration(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{:.0} ms", seconds * 1000.0),
        ..120.0 => format!("{seconds:.0} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.0} h", seconds / 3600.0),
    }
}

/// Formats `number` with commas as thousands separators.
fn group_digits(number: Value) -> String {
    let mut text = number.to_string();
    let integer_length = text.find('.').unwrap_or(text.len());
    (1..integer_length).rev().filter(|at| (integer_length - at).is_multiple_of(3)).for_each(|at| text.insert(at, ','));
    text.replace("-,", "-")
}

impl PageRenderer {
    pub(crate) fn new(settings: &Settings) -> anyhow::Result<Self> {
        let trace_url = settings.console.trace_url.clone();
        let mut environment = Environment::new();
        for (name, source) in TEMPLATES {
            environment.add_template(name, source)?;
        }
        environment.add_function("address", |path: &str, id: &str| build_url(path, id));
        environment.add_function("dashboard", |id: &str, scope: &str| build_dashboard_url(id, scope));
        environment
            .add_function("trace_url", move |id: &str| trace_url.as_ref().map(|url| url.replace("{trace_id}", id)));
        environment.add_function("verdict", |channel: &str, state: &str, delivery: Option<&str>| {
            describe_delivery(channel, state, delivery)
        });
        environment.add_function("nonce", || new_secret(""));
        environment.add_filter("duration", format_duration);
        environment.add_filter("grouped", group_digits);
        environment.add_filter("words", |name: &str| name.replace('_', " "));
        environment.add_filter("query", |fields: Value| {
            let names = fields.try_iter().into_iter().flatten();
            let pairs: BTreeMap<_, _> =
                names.map(|name| (name.to_string(), fields.get_item(&name).unwrap_or_default().to_string())).collect();
            serde_urlencoded::to_string(pairs).unwrap_or_default()
        });
        Ok(Self(environment))
    }

    pub(crate) fn render(&self, status: StatusCode, template: &str, values: Value) -> Reply {
        match self.0.get_template(template).and_then(|template| template.render(values)) {
            Ok(html) => Ok(HttpResponse::build(status).content_type("text/html; charset=utf-8").body(html)),
            Err(error) => {
                tracing::error!(%error, "cannot render a page of the console");
                Err(Problem::new(
                    StatusCode::INTERNAL_SERVER_ERROR,
                    "cannot render this page; the console's log has the error",
                ))
            }
        }
    }

    pub(crate) fn render_problem(
        &self,
        context: &Context,
        principal: Option<&Principal>,
        problem: &Problem,
    ) -> HttpResponse {
        let values = context! { user => principal.map(|principal| build_user_context(context, principal)), page => Serde(problem.to_body()) };
        self.render(problem.status, "problem.html", values).unwrap_or_else(|_| problem.to_json_response())
    }
}

fn build_user_context(context: &Context, Principal { actor, csrf_subject, has_session }: &Principal) -> Value {
    context! {
        name => actor.name.clone(),
        role => <&str>::from(actor.role),
        has_session => *has_session,
        supports => Operation::RunAction.is_allowed_for(actor.role),
        operates => Operation::RunBulk.is_allowed_for(actor.role),
        csrf => context.keyring.create_form_token(csrf_subject),
    }
}

/// Renders a page. `done` is the audit log id of the action that the user's form has just performed.
pub(crate) async fn render_page(call: &ParsedRequest, template: &str, page: Value, done: Option<i64>) -> Reply {
    let (context, store) = (&call.context, &call.get_admin().store);
    let done = match done {
        Some(id) => {
            store.list_actions(None, Some(id.saturating_add(1)), 1).await?.pop().filter(|action| action.id == id)
        }
        None => None,
    };
    let query: Vec<&str> =
        call.request.query_string().split('&').filter(|pair| !pair.is_empty() && !pair.starts_with("done=")).collect();
    let (path, mark) = (call.request.path(), if query.is_empty() { "" } else { "?" });
    let values = context! {
        page,
        path,
        here => format!("{path}{mark}{}", query.join("&")),
        fields => Serde(&call.fields),
        done => Serde(done.map(ActionRow::from)),
        paused_at => Serde(Controls::from(store.get_controls().await?).paused_at),
        user => call.principal.as_ref().map(|principal| build_user_context(context, principal)),
    };
    context.views.render(StatusCode::OK, template, values)
}
