//! Sign-in and sign-out. Only the sign-in page and its assets are served without authentication.

use actix_web::HttpResponse;
use actix_web::http::{Method, StatusCode};
use billhook_admin::roles::Operation;
use billhook_admin::tokens::hash_token;
use minijinja::context;

use crate::authentication::{Principal, build_session_cookie};
use crate::http::see_other;
use crate::problem::Problem;
use crate::request::ParsedRequest;
use crate::route::{Reply, Route};

pub(crate) fn list_routes() -> Vec<Route> {
    vec![
        Route::new(Method::GET, "/sign-in", None, async |call| show_form(&call, None)),
        Route::new(Method::POST, "/sign-in", None, async |call| {
            sign_in(&call).await.or_else(|problem| show_form(&call, Some(problem)))
        }),
        Route::new(Method::POST, "/sign-out", Operation::SignIn, sign_out),
        Route::new(Method::GET, "/assets/{name}", None, serve_asset),
    ]
}

fn show_form(call: &ParsedRequest, problem: Option<Problem>) -> Reply {
    let (status, error) = problem.map_or((StatusCode::OK, None), |problem| (problem.status, Some(problem.detail)));
    call.context.views.render(status, "sign-in.html", context! { back => call.fields.get("back").cloned(), error })
}

async fn sign_in(call: &ParsedRequest) -> Reply {
    let (authenticator, token) =
        (&call.context.authenticator, call.fields.get("token").map_or("", |token| token.trim()));
    let actor = authenticator.authenticate_token(call.get_admin(), &call.request, token).await?;
    Principal { actor, csrf_subject: String::new(), has_session: false }.authorize(Operation::SignIn)?;
    let session = call.get_admin().open_session(&hash_token(token), authenticator.session_life).await?;
    let cookie = build_session_cookie(&call.request, session, authenticator.session_life);
    Ok(see_other(call.fields.get("back").map_or("/", String::as_str)).cookie(cookie).finish())
}

async fn sign_out(call: ParsedRequest) -> Reply {
    if let Some(principal) = &call.principal {
        call.get_admin().store.close_session(&hash_token(&principal.csrf_subject)).await?;
    }
    Ok(see_other("/sign-in").cookie(build_session_cookie(&call.request, String::new(), Default::default())).finish())
}

async fn serve_asset(call: ParsedRequest) -> Reply {
    let (kind, text) = match call.fields.get("name").map(String::as_str) {
        Some("console.css") => ("text/css; charset=utf-8", include_str!("../assets/console.css")),
        Some("icon.svg") => ("image/svg+xml", include_str!("../assets/icon.svg")),
        _ => return Err(Problem::new(StatusCode::NOT_FOUND, "there is no asset with this name")),
    };
    Ok(HttpResponse::Ok().content_type(kind).insert_header(("Cache-Control", "max-age=600")).body(text))
}
