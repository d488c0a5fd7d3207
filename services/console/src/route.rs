//! `Route`, and the authorization wrapper through which every request reaches its handler.

use std::sync::Arc;

use actix_web::http::{Method, StatusCode};
use actix_web::{HttpRequest, HttpResponse, web};
use billhook_admin::roles::Operation;
use futures_util::future::LocalBoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};

use crate::Context;
use crate::http::{is_api, redirect_to_sign_in};
use crate::problem::Problem;
use crate::request::ParsedRequest;

pub(crate) type Reply = Result<HttpResponse, Problem>;
type Handler = Box<dyn Fn(ParsedRequest) -> LocalBoxFuture<'static, Reply> + Send + Sync>;

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    /// What the caller must be allowed to do. `None` only for the sign-in page and the assets.
    pub operation: Option<Operation>,
    pub(crate) description: Option<Description>,
    handler: Handler,
}

impl Route {
    pub(crate) fn new(
        method: Method,
        path: &'static str,
        operation: impl Into<Option<Operation>>,
        handler: impl AsyncFn(ParsedRequest) -> Reply + Copy + Send + Sync + 'static,
    ) -> Self {
        let handler: Handler = Box::new(move |call| Box::pin(async move { handler(call).await }));
        Self { method, path, operation: operation.into(), description: None, handler }
    }

    pub(crate) fn with_authentication(self: Arc<Self>) -> actix_web::Route {
        web::method(self.method.clone()).to(
            move |request: HttpRequest, payload: web::Payload, context: web::Data<Context>| {
                let route = self.clone();
                async move {
                    let mut principal = None;
                    let reply = async {
                        if let Some(operation) = route.operation {
                            let principal =
                                principal.insert(context.authenticator.authenticate(&context.admin, &request).await?);
                            principal.authorize(operation)?;
                        }
                        (route.handler)(
                            ParsedRequest::read(context.clone(), request.clone(), payload, principal.clone()).await?,
                        )
                        .await
                    };
                    reply.await.unwrap_or_else(|problem| match problem.status {
                        _ if is_api(&request) => problem.to_json_response(),
                        StatusCode::UNAUTHORIZED if route.method == Method::GET => redirect_to_sign_in(&request),
                        _ => context.views.render_problem(&context, principal.as_ref(), &problem),
                    })
                }
            },
        )
    }
}

pub(crate) async fn handle_unknown_route(request: HttpRequest, context: web::Data<Context>) -> HttpResponse {
    let problem = Problem::new(StatusCode::NOT_FOUND, format!("no route matches {} for this path", request.method()));
    if is_api(&request) { problem.to_json_response() } else { context.views.render_problem(&context, None, &problem) }
}

type SchemaBuilder = fn(&mut SchemaGenerator) -> Schema;

/// What the OpenAPI document says about a route.
pub(crate) struct Description {
    pub summary: &'static str,
    pub inputs: Vec<SchemaBuilder>,
    pub output: SchemaBuilder,
}

impl Description {
    pub(crate) fn of<I: JsonSchema, O: JsonSchema>(summary: &'static str) -> Self {
        Self { summary, inputs: vec![I::json_schema], output: SchemaGenerator::subschema_for::<O> }
    }

    /// Adds the fields of `I` to the operation's inputs.
    pub(crate) fn with_input<I: JsonSchema>(mut self) -> Self {
        self.inputs.push(I::json_schema);
        self
    }
}

impl Route {
    pub(crate) fn with_description(mut self, description: Description) -> Self {
        self.description = Some(description);
        self
    }
}
