//! The HTML pages. Each renders an operation's output in a template, or handles a form and redirects back.

use actix_web::HttpResponse;
use actix_web::http::{Method, StatusCode};
use billhook_admin::application::{Customer, Mode};
use billhook_admin::audit_log::ActionResult;
use billhook_admin::bulk::{BulkPreviewRequest, BulkRequest, Verb};
use billhook_admin::lists::{PageRequest, Rows};
use billhook_admin::roles::{Actor, Operation};
use billhook_admin::stripe_state::StateQuery;
use billhook_admin::timeline::TimelineQuery;
use billhook_admin::{Admin, Result};
use billhook_domain::{Channel, Kind};
use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use strum::{VariantArray, VariantNames};

use crate::api::BULK_OPTIONS;
use crate::http::see_other;
use crate::problem::Problem;
use crate::request::{Fields, ParsedRequest};
use crate::route::{Reply, Route};
use crate::views::{build_url, render_page};

/// The Content-Security-Policy of an email preview. It allows inline styles and images, but no scripts or navigation.
const EMAIL_POLICY: &str =
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src https: data:; frame-ancestors 'self'";

#[derive(Deserialize)]
struct Empty {}

/// Builds a GET route that renders the output of `operation` in `template`.
fn build_page_route<I: DeserializeOwned, O: Serialize>(
    path: &'static str,
    permission: Operation,
    template: &'static str,
    operation: impl AsyncFn(&Admin, I) -> Result<O> + Copy + Send + Sync + 'static,
) -> Route {
    build_view_route(path, permission, template, async move |request| {
        Ok(Serde(operation(request.get_admin(), request.parse_input()?).await?).into())
    })
}

fn build_view_route(
    path: &'static str,
    permission: Operation,
    template: &'static str,
    values: impl AsyncFn(&mut ParsedRequest) -> Result<Value, Problem> + Copy + Send + Sync + 'static,
) -> Route {
    Route::new(Method::GET, path, permission, async move |mut request: ParsedRequest| {
        let done = request.fields.remove("done").and_then(|action| action.parse().ok());
        let values = values(&mut request).await?;
        render_page(&request, template, values, done).await
    })
}

/// Builds a POST route that runs `operation` and redirects to the form's page, which then shows the result.
fn build_form_route<I: DeserializeOwned>(
    path: &'static str,
    permission: Operation,
    operation: impl AsyncFn(&Admin, &Actor, I) -> Result<ActionResult> + Copy + Send + Sync + 'static,
) -> Route {
    Route::new(Method::POST, path, permission, async move |mut request: ParsedRequest| {
        let back = request.fields.remove("back");
        Ok(redirect_back(back, &operation(request.get_admin(), request.actor()?, request.parse_input()?).await?))
    })
}

fn redirect_back(back: Option<String>, done: &ActionResult) -> HttpResponse {
    let back = back.unwrap_or("/".into());
    see_other(&format!("{back}{}done={}", if back.contains('?') { '&' } else { '?' }, done.action)).finish()
}

pub(crate) fn list_routes() -> Vec<Route> {
    vec![
        build_page_route("/", Operation::GetOverview, "overview.html", async |admin, input| {
            admin.get_overview(input).await
        }),
        Route::new(Method::GET, "/search", Operation::Search, search),
        build_view_route("/customers/{id}", Operation::GetTimeline, "customer.html", show_customer),
        build_view_route("/events", Operation::ListEvents, "list.html", async |request| {
            list_rows(request, Rows::Events).await
        }),
        build_view_route("/messages", Operation::ListMessages, "list.html", async |request| {
            list_rows(request, Rows::Messages).await
        }),
        build_page_route("/messages/{id}", Operation::GetMessage, "message.html", async |admin, input| {
            admin.get_message(input).await
        }),
        Route::new(Method::GET, "/messages/{id}/email", Operation::GetMessage, show_email),
        Route::new(Method::GET, "/ledger.csv", Operation::ExportLedger, crate::api::export_ledger),
        build_page_route("/queue", Operation::GetReviewQueue, "queue.html", async |admin, Empty {}| {
            admin.get_review_queue().await
        }),
        build_view_route("/kinds", Operation::ListKinds, "kinds.html", async |request| {
            Ok(Serde(&request.context.ownership).into())
        }),
        build_page_route("/actions", Operation::ListActions, "actions.html", async |admin, paging| {
            admin.list_actions(&paging).await
        }),
        build_form_route("/actions", Operation::RunAction, async |admin, actor, input| {
            admin.run_action(actor, input).await
        }),
        build_form_route("/customers/{id}/mute", Operation::Mute, async |admin, actor, input| {
            admin.mute(actor, input).await
        }),
        build_form_route("/customers/{id}/unmute", Operation::Unmute, async |admin, actor, input| {
            admin.unmute(actor, input).await
        }),
        build_form_route("/links/{id}/revoke", Operation::RevokeLinks, async |admin, actor, input| {
            admin.revoke_links(actor, input).await
        }),
        Route::new(Method::POST, "/suppressions/lift", Operation::LiftSuppression, lift_suppression),
        build_view_route("/bulk", Operation::PreviewBulk, "bulk.html", show_preview),
        Route::new(Method::POST, "/bulk", Operation::RunBulk, run_bulk),
        build_form_route("/sending/pause", Operation::Pause, async |admin, actor, input| {
            admin.pause(actor, input).await
        }),
        build_form_route("/sending/resume", Operation::Resume, async |admin, actor, input| {
            admin.resume(actor, input).await
        }),
        build_form_route("/reconcile", Operation::RequestCatchUp, async |admin, actor, input| {
            admin.request_catch_up(actor, input).await
        }),
        build_form_route("/customers/{id}/erase", Operation::Erase, async |admin, actor, input| {
            admin.erase(actor, input).await
        }),
        build_page_route("/tokens", Operation::ListTokens, "tokens.html", async |admin, Empty {}| {
            admin.list_tokens().await
        }),
        Route::new(Method::POST, "/tokens", Operation::CreateToken, create_token),
        build_form_route("/tokens/{id}/revoke", Operation::RevokeToken, async |admin, actor, input| {
            admin.revoke_token(actor, input).await
        }),
    ]
}

async fn search(request: ParsedRequest) -> Reply {
    let found = request.get_admin().search(request.parse_input()?).await?;
    match (&found.people[..], &found.event) {
        ([person], _) => Ok(see_other(&build_url("/customers", &person.id)).finish()),
        (_, Some(event)) => {
            Ok(see_other(&format!("/events?id={}", billhook_runtime::http::encode_url_component(event))).finish())
        }
        _ => render_page(&request, "search.html", Serde(&found).into(), None).await,
    }
}

async fn show_customer(request: &mut ParsedRequest) -> Result<Value, Problem> {
    let live = request.fields.remove("live").is_some();
    let query: TimelineQuery = request.parse_input()?;
    let timeline = request.get_admin().get_timeline(query).await?;
    let state = request.get_admin().get_state(StateQuery { id: timeline.person.id.clone(), live }).await?;
    let mode = timeline.person.scope.as_deref().filter(|scope| scope.starts_with("test")).map(|_| Mode::Test);
    let access = match &timeline.person {
        person if person.erased || !person.id.starts_with("cus_") => None,
        person => Some(request.get_admin().get_access(Customer { id: person.id.clone(), account: None, mode }).await?),
    };
    let can_erase = Operation::Erase.is_allowed_for(request.actor()?.role);
    let same_address =
        if can_erase { request.get_admin().list_people_with_same_address(&timeline.person).await? } else { Vec::new() };
    Ok(
        context! { live, same_address => Serde(&same_address), access => Serde(&access), state => Serde(&state), timeline => Serde(&timeline) },
    )
}

async fn list_rows(request: &mut ParsedRequest, rows: Rows) -> Result<Value, Problem> {
    let paging: PageRequest = request.take_parameter(&["cursor", "limit"])?;
    let (admin, filter) = (request.get_admin(), request.parse_input()?);
    let list: Value = match rows {
        Rows::Events => Serde(admin.list_events(&filter, &paging).await?).into(),
        Rows::Messages => Serde(admin.list_messages(&filter, &paging).await?).into(),
    };
    let verbs: Vec<Verb> = Verb::VARIANTS.iter().copied().filter(|verb| verb.get_row_type() == rows).collect();
    let kinds = Vec::from_iter(Kind::all().map(Kind::name));
    Ok(
        context! { list, are_events => rows == Rows::Events, states => Serde(rows.list_states()), verbs => Serde(verbs), kinds => Serde(kinds), channels => Serde(Channel::VARIANTS) },
    )
}

async fn show_email(request: ParsedRequest) -> Reply {
    let email = request.get_admin().get_message(request.parse_input()?).await?.email;
    let email = email.ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "this message has no email"))?;
    let headers = [("Content-Security-Policy", EMAIL_POLICY), ("Referrer-Policy", "no-referrer")];
    let mut response = HttpResponse::Ok();
    headers.into_iter().for_each(|header| _ = response.insert_header(header));
    Ok(response.content_type("text/html; charset=utf-8").body(email.html))
}

async fn show_preview(request: &mut ParsedRequest) -> Result<Value, Problem> {
    #[derive(Deserialize)]
    struct BulkPreviewForm {
        action: Verb,
        /// Set if rows were selected by checkbox. An empty selection must then not fall back to the filter.
        ticked: Option<String>,
    }
    let BulkPreviewForm { action, ticked } = request.take_parameter(&["action", "ticked"])?;
    if ticked.is_some() && !request.fields.contains_key("id") {
        return Err(Problem::invalid("no row is selected"));
    }
    let plan = request
        .get_admin()
        .preview_bulk(request.actor()?, BulkPreviewRequest { action, filter: request.parse_input()? }, BULK_OPTIONS)
        .await?;
    Ok(
        context! { plan => Serde(&plan), are_events => action.get_row_type() == Rows::Events, states => action.list_states().join(",") },
    )
}

async fn run_bulk(mut request: ParsedRequest) -> Reply {
    #[derive(Deserialize)]
    struct BulkConfirmation {
        action: Verb,
        as_of: jiff::Timestamp,
        reason: String,
        back: Option<String>,
    }
    let BulkConfirmation { action, as_of, reason, back } =
        request.take_parameter(&["action", "as_of", "reason", "back"])?;
    let bulk = BulkRequest { action, as_of, reason, filter: request.parse_input()? };
    Ok(redirect_back(back, &request.get_admin().run_bulk(request.actor()?, bulk, BULK_OPTIONS).await?))
}

async fn lift_suppression(mut request: ParsedRequest) -> Reply {
    let back: Fields = request.take_parameter(&["back"])?;
    let lifted = request.get_admin().lift_suppression(request.actor()?, request.parse_input()?).await?;
    let back = back.get("back").filter(|back| back.starts_with("/customers/")).cloned();
    render_page(&request, "lifted.html", context! { notes => Serde(&lifted.notes), back }, None).await
}

async fn create_token(mut request: ParsedRequest) -> Reply {
    request.fields.remove("back");
    let made = request.get_admin().create_token(request.actor()?, request.parse_input()?).await?;
    let items = request.get_admin().list_tokens().await?.items;
    render_page(&request, "tokens.html", context! { made => Serde(&made), items => Serde(&items) }, None).await
}
