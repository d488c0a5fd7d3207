//! `/api/v1`: each operation's input and output as JSON.

use actix_web::HttpResponse;
use actix_web::http::Method;
use actix_web::web::Bytes;
use billhook_admin::bulk::BulkOptions;
use billhook_admin::ledger::LedgerQuery;
use billhook_admin::lists::{Filter, PageRequest};
use billhook_admin::roles::{Actor, Operation};
use billhook_admin::{Admin, Result};
use futures_util::stream::try_unfold;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::openapi;
use crate::request::ParsedRequest;
use crate::route::{Description, Reply, Route};

/// Limits bulk actions, so that a request cannot run for minutes. The command line handles larger ones.
pub(crate) const BULK_OPTIONS: BulkOptions<'static> = BulkOptions { max_row_count: Some(10_000), progress: &|_| {} };

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Nothing")]
struct Empty {}

fn build_route<I: DeserializeOwned + JsonSchema, O: Serialize + JsonSchema>(
    line: &'static str,
    permission: Operation,
    summary: &'static str,
    operation: impl AsyncFn(&Admin, &Actor, I) -> Result<O> + Copy + Send + Sync + 'static,
) -> Route {
    let (method, path) = line.split_once(' ').unwrap_or_default();
    let handler = async move |request: ParsedRequest| {
        Ok(HttpResponse::Ok().json(operation(request.get_admin(), request.actor()?, request.parse_input()?).await?))
    };
    Route::new(method.parse().unwrap_or_default(), path, permission, handler)
        .with_description(Description::of::<I, O>(summary))
}

fn build_list_route<O: Serialize + JsonSchema>(
    path: &'static str,
    permission: Operation,
    summary: &'static str,
    operation: impl AsyncFn(&Admin, &Filter, &PageRequest) -> Result<O> + Copy + Send + Sync + 'static,
) -> Route {
    let handler = async move |mut request: ParsedRequest| {
        let paging = request.take_parameter(&["cursor", "limit"])?;
        Ok(HttpResponse::Ok().json(operation(request.get_admin(), &request.parse_input()?, &paging).await?))
    };
    Route::new(Method::GET, path, permission, handler)
        .with_description(Description::of::<Filter, O>(summary).with_input::<PageRequest>())
}

/// Streams the ledger as CSV. An error midway aborts the connection, so that a partial file cannot appear complete.
pub(crate) async fn export_ledger(request: ParsedRequest) -> Reply {
    let ledger = request.get_admin().get_ledger(request.parse_input()?).await?;
    let parts = try_unfold(ledger, async |mut ledger| {
        Ok::<_, billhook_store::Error>(ledger.next().await?.map(|part| (Bytes::from(part), ledger)))
    });
    let mut response = HttpResponse::Ok();
    Ok(response
        .content_type("text/csv; charset=utf-8")
        .insert_header(("Content-Disposition", "attachment; filename=ledger.csv"))
        .streaming(parts))
}

#[rustfmt::skip]
pub(crate) fn list_routes() -> Vec<Route> {
    let kinds = async |request: ParsedRequest| Ok(HttpResponse::Ok().json(&request.context.ownership));
    vec![
        Route::new(Method::GET, "/api/v1/openapi.json", Operation::GetOpenApi, async |_| Ok(HttpResponse::Ok().json(openapi::build_document(&list_routes())))),
        build_route("GET /api/v1/me", Operation::GetCaller, "Whose token this is", async |_, actor, Empty {}| Ok(actor.clone())),
        build_route("GET /api/v1/customers/{id}/access", Operation::GetAccess, "Whether a customer has access", async |admin, _, input| admin.get_access(input).await),
        build_route("GET /api/v1/customers/{id}/contacts", Operation::GetContacts, "A customer's billing contacts", async |admin, _, input| admin.get_profile(input).await),
        build_route("PUT /api/v1/customers/{id}/contacts", Operation::SetContacts, "Register a customer's billing contacts", async |admin, actor, input| admin.register_contacts(actor, input).await),
        build_route("POST /api/v1/customers/{id}/provisioned", Operation::MarkProvisioned, "Report that a customer is set up", async |admin, actor, input| admin.mark_provisioned(actor, input).await),

        Route::new(Method::GET, "/api/v1/ledger.csv", Operation::ExportLedger, export_ledger).with_description(Description::of::<LedgerQuery, String>("The ledger")),
        build_route("GET /api/v1/overview", Operation::GetOverview, "Volume, delay, trouble and recovered revenue", async |admin, _, input| admin.get_overview(input).await),
        build_route("GET /api/v1/search", Operation::Search, "Find people", async |admin, _, input| admin.search(input).await),
        build_route("GET /api/v1/customers/{id}", Operation::GetTimeline, "A customer's timeline", async |admin, _, input| admin.get_timeline(input).await),
        build_route("GET /api/v1/customers/{id}/state", Operation::GetStripeState, "What billhook and Stripe know of a customer", async |admin, _, input| admin.get_state(input).await),
        build_list_route("/api/v1/events", Operation::ListEvents, "List events", async |admin, filter, paging| admin.list_events(filter, paging).await),
        build_list_route("/api/v1/messages", Operation::ListMessages, "List messages", async |admin, filter, paging| admin.list_messages(filter, paging).await),
        build_route("GET /api/v1/messages/{id}", Operation::GetMessage, "A message, with its attempts and its email", async |admin, _, input| admin.get_message(input).await),
        build_route("GET /api/v1/queue", Operation::GetReviewQueue, "What waits for a person", async |admin, _, Empty {}| admin.get_review_queue().await),
        Route::new(Method::GET, "/api/v1/kinds", Operation::ListKinds, kinds)
            .with_description(Description::of::<Empty, billhook_admin::kinds::KindOwnership>("Who sends each kind")),
        build_route("GET /api/v1/suppressions", Operation::ListSuppressions, "The addresses that get no mail", async |admin, _, Empty {}| admin.list_suppressions().await),
        build_route("GET /api/v1/actions", Operation::ListActions, "The audit log", async |admin, _, paging| admin.list_actions(&paging).await),

        build_route("POST /api/v1/actions", Operation::RunAction, "Act on one event or message", async |admin, actor, input| admin.run_action(actor, input).await),
        build_route("POST /api/v1/customers/{id}/mute", Operation::Mute, "Put a customer's messages off", async |admin, actor, input| admin.mute(actor, input).await),
        build_route("POST /api/v1/customers/{id}/unmute", Operation::Unmute, "End a mute", async |admin, actor, input| admin.unmute(actor, input).await),
        build_route("POST /api/v1/links/{id}/revoke", Operation::RevokeLinks, "Revoke a message's or customer's signed links", async |admin, actor, input| admin.revoke_links(actor, input).await),
        build_route("POST /api/v1/suppressions/lift", Operation::LiftSuppression, "Let mail go to an address again", async |admin, actor, input| admin.lift_suppression(actor, input).await),

        build_route("POST /api/v1/bulk/preview", Operation::PreviewBulk, "Count what a bulk action would do", async |admin, actor, input| admin.preview_bulk(actor, input, BULK_OPTIONS).await),
        build_route("POST /api/v1/bulk", Operation::RunBulk, "Carry out a previewed bulk action", async |admin, actor, input| admin.run_bulk(actor, input, BULK_OPTIONS).await),
        build_route("POST /api/v1/sending/pause", Operation::Pause, "Pause all sending to customers", async |admin, actor, input| admin.pause(actor, input).await),
        build_route("POST /api/v1/sending/resume", Operation::Resume, "Resume sending", async |admin, actor, input| admin.resume(actor, input).await),
        build_route("POST /api/v1/reconcile", Operation::RequestCatchUp, "Have the catch-up run now", async |admin, actor, input| admin.request_catch_up(actor, input).await),
        build_route("POST /api/v1/customers/{id}/erase", Operation::Erase, "Erase a customer for good", async |admin, actor, input| admin.erase(actor, input).await),
        build_route("GET /api/v1/tokens", Operation::ListTokens, "List tokens", async |admin, _, Empty {}| admin.list_tokens().await),
        build_route("POST /api/v1/tokens", Operation::CreateToken, "Make a token", async |admin, actor, input| admin.create_token(actor, input).await),
        build_route("POST /api/v1/tokens/{id}/revoke", Operation::RevokeToken, "Revoke the token of this name", async |admin, actor, input| admin.revoke_token(actor, input).await),
    ]
}
