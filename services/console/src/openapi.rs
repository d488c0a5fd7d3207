//! The API's OpenAPI document, generated from the route table and the handlers' input and output types.

use actix_web::http::Method;
use billhook_admin::roles::Operation;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::problem::Body;
use crate::route::{Description, Route};

fn build_operation(route: &Route, description: &Description, generator: &mut SchemaGenerator) -> Value {
    let (mut parameters, mut properties, mut required) = (Vec::new(), Map::new(), Vec::new());
    for input in description.inputs.iter().map(|describe| describe(generator).to_value()) {
        for (name, schema) in input["properties"].as_object().into_iter().flatten() {
            let is_required = input["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            let is_in_path = route.path.contains(&format!("{{{name}}}"));
            if is_in_path || route.method == Method::GET {
                let location = if is_in_path { "path" } else { "query" };
                parameters.push(json!({"name": name, "in": location, "required": is_required, "schema": schema}));
            } else {
                properties.insert(name.clone(), schema.clone());
                required.extend(is_required.then(|| name.clone()));
            }
        }
    }
    let name = route.path.trim_start_matches("/api/v1").replace(['{', '}'], "").replace(['/', '.'], "_");
    let media = if route.path.ends_with(".csv") { "text/csv" } else { "application/json" };
    let mut operation = json!({
        "operationId": format!("{}{name}", route.method.as_str().to_lowercase()),
        "summary": description.summary,
        "description": format!("Takes the role `{}` or a higher one{}.", route.operation.map_or("", |operation| operation.required_role().into()), if route.operation.is_some_and(Operation::is_for_apps) { ", or `app`" } else { "" }),
        "parameters": parameters,
        "responses": {
            "200": {"description": "Done", "content": {media: {"schema": (description.output)(generator)}}},
            "default": {"description": "Refused or failed", "content": {"application/problem+json": {"schema": generator.subschema_for::<Body<'_>>()}}},
        },
    });
    if route.method != Method::GET {
        let schema =
            json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
        operation["requestBody"] = json!({"required": true, "content": {"application/json": {"schema": schema}}});
    }
    operation
}

pub(crate) fn build_document(routes: &[Route]) -> Value {
    let mut generator =
        SchemaSettings::draft2020_12().with(|s| s.definitions_path = "/components/schemas".into()).into_generator();
    let mut paths = json!({});
    for (route, description) in routes.iter().filter_map(|route| Some((route, route.description.as_ref()?))) {
        paths[route.path][route.method.as_str().to_lowercase()] = build_operation(route, description, &mut generator);
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "billhook", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": generator.take_definitions(true), "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    })
}
