//! Request and response helpers that the routes and the authentication share.

use actix_web::{HttpRequest, HttpResponse};

pub(crate) fn is_api(request: &HttpRequest) -> bool {
    request.match_pattern().as_deref().unwrap_or(request.path()).starts_with("/api/")
}

pub(crate) fn see_other(path: &str) -> actix_web::HttpResponseBuilder {
    // Redirect only to a local path. Browsers treat a leading `//` or `/\` as the start of another host's URL.
    let is_local_path = path.starts_with('/')
        && !path[1..].starts_with(['/', '\\'])
        && path.bytes().all(|byte| byte.is_ascii_graphic());
    let mut response = HttpResponse::SeeOther();
    response.insert_header(("Location", if is_local_path { path } else { "/" }));
    response
}

pub(crate) fn redirect_to_sign_in(request: &HttpRequest) -> HttpResponse {
    let back = request.uri().path_and_query().map_or("/", |target| target.as_str());
    see_other(&format!("/sign-in?{}", serde_urlencoded::to_string([("back", back)]).unwrap_or_default())).finish()
}
