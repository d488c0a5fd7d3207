//! An authorized request, with its path parameters, query and body merged into one input.

use std::collections::BTreeMap;

use actix_web::http::{Method, StatusCode};
use actix_web::{FromRequest, HttpRequest, web};
use billhook_admin::Admin;
use billhook_admin::roles::Actor;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::Context;
use crate::authentication::{Principal, get_header};
use crate::http::is_api;
use crate::problem::Problem;

const MAX_BODY_SIZE: usize = 256 << 10;

pub(crate) type Fields = BTreeMap<String, String>;

pub(crate) struct ParsedRequest {
    pub context: web::Data<Context>,
    pub request: HttpRequest,
    pub principal: Option<Principal>,
    /// The path, query and form parameters. Empty values are omitted, and repeated ones are joined by commas.
    pub fields: Fields,
    /// The body of a POST or PUT to the API.
    json: Option<Map<String, Value>>,
}

/// Returns whether a string in `value` contains NUL, which PostgreSQL's `text` type cannot store.
fn has_nul(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains('\0'),
        Value::Array(items) => items.iter().any(has_nul),
        Value::Object(fields) => fields.values().any(has_nul),
        _ => false,
    }
}

pub(crate) fn parse<T: DeserializeOwned>(fields: &Fields) -> Result<T, Problem> {
    let encoded = serde_urlencoded::to_string(fields).map_err(Problem::invalid)?;
    let pairs = serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(encoded.as_bytes()));
    serde_path_to_error::deserialize(pairs).map_err(Problem::invalid)
}

impl ParsedRequest {
    pub(crate) async fn read(
        context: web::Data<Context>,
        request: HttpRequest,
        payload: web::Payload,
        principal: Option<Principal>,
    ) -> Result<Self, Problem> {
        let body = payload.to_bytes_limited(MAX_BODY_SIZE).await;
        let body = body
            .map_err(|_| Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "the body is over 256 KiB"))?
            .map_err(Problem::invalid)?;
        let (is_post, is_api) = (request.method() != Method::GET, is_api(&request));
        let json = (is_post && is_api)
            .then(|| serde_json::from_slice::<Map<String, Value>>(if body.is_empty() { b"{}" } else { &body }))
            .transpose();
        let json = json.map_err(|error| Problem::invalid(format!("the body must be a JSON object: {error}")))?;

        let form = if is_post && !is_api { &body[..] } else { &[] };
        let mut fields = Fields::new();
        for (name, value) in [request.query_string().as_bytes(), form].into_iter().flat_map(url::form_urlencoded::parse)
        {
            if !value.trim().is_empty() {
                fields
                    .entry(name.into())
                    .and_modify(|known| *known = format!("{known},{value}"))
                    .or_insert(value.into());
            }
        }
        // No route has more than one path parameter.
        if let Some((name, _)) = request.match_info().iter().next() {
            fields.insert(
                name.into(),
                web::Path::<String>::extract(&request).await.map_err(Problem::invalid)?.into_inner(),
            );
        }
        if fields.values().any(|value| value.contains('\0')) || json.iter().flat_map(Map::values).any(has_nul) {
            return Err(Problem::invalid("a request parameter contains a NUL character"));
        }
        let mut call = Self { context, request, principal, fields, json };
        if is_post && !is_api {
            call.verify_csrf()?;
        }
        Ok(call)
    }

    fn verify_csrf(&mut self) -> Result<(), Problem> {
        let token = self.fields.remove("csrf").unwrap_or_default();
        // The sign-in form has no session to bind a CSRF token to, so only `Sec-Fetch-Site` protects it.
        let is_cross_site =
            get_header(&self.request, "sec-fetch-site").is_some_and(|site| !matches!(site, "same-origin" | "none"));
        if is_cross_site
            || self
                .principal
                .as_ref()
                .is_some_and(|principal| !self.context.keyring.is_form_token(&token, &principal.csrf_subject))
        {
            return Err(Problem::new(
                StatusCode::FORBIDDEN,
                "this form is not from your session; go back, reload and try again",
            ));
        }
        Ok(())
    }

    pub(crate) fn get_admin(&self) -> &Admin {
        &self.context.admin
    }

    pub(crate) fn actor(&self) -> Result<&Actor, Problem> {
        self.principal
            .as_ref()
            .map(|principal| &principal.actor)
            .ok_or_else(|| Problem::new(StatusCode::UNAUTHORIZED, "sign in first"))
    }

    pub(crate) fn parse_input<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        let Some(mut json) = self.json.clone() else { return parse(&self.fields) };
        json.extend(self.fields.iter().map(|(name, value)| (name.clone(), Value::from(&**value))));
        serde_path_to_error::deserialize(Value::Object(json)).map_err(Problem::invalid)
    }

    /// Removes the fields in `names` from `self.fields`, and deserializes them as `T`.
    pub(crate) fn take_parameter<T: DeserializeOwned>(&mut self, names: &[&str]) -> Result<T, Problem> {
        parse(&names.iter().filter_map(|name| self.fields.remove_entry(*name)).collect())
    }
}
