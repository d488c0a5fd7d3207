//! Authenticates requests: by bearer token for the API, and by session cookie or trusted proxy header for pages.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use actix_web::HttpRequest;
use actix_web::cookie::{Cookie, SameSite};
use actix_web::http::StatusCode;
use billhook_admin::Admin;
use billhook_admin::roles::{Actor, Operation, Role};
use billhook_admin::tokens::{ADMIN, hash_token};
use billhook_config::{Secret, Settings};
use moka::sync::Cache;

use crate::http::is_api;
use crate::problem::Problem;

const SECURE_COOKIE: &str = "__Host-billhook";
const PROXY_SECRET: &str = "x-billhook-proxy-secret";
/// The number of invalid tokens allowed per IP address in each `FAILED_ATTEMPT_WINDOW`.
const MAX_FAILED_ATTEMPTS: u32 = 10;
const FAILED_ATTEMPT_WINDOW: Duration = crate::problem::RETRY_DELAY;
/// The number of IP addresses tracked per `FAILED_ATTEMPT_WINDOW`. Further addresses share one count.
const MAX_TRACKED_ADDRESSES: u64 = 1000;

pub(crate) struct Authenticator {
    /// The hash of BILLHOOK_ADMIN_TOKEN.
    admin_token_digest: Option<Vec<u8>>,
    proxy: Option<SsoProxy>,
    pub session_life: Duration,
    /// The number of invalid tokens from each address in its current `FAILED_ATTEMPT_WINDOW`.
    failed_attempts: Cache<Option<IpAddr>, Arc<AtomicU32>>,
}

struct SsoProxy {
    secret: Vec<u8>,
    user_header: String,
    support: Vec<String>,
    operators: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Principal {
    pub actor: Actor,
    /// The value that CSRF tokens are bound to: the session id, or the user name from the proxy.
    pub csrf_subject: String,
    pub has_session: bool,
}

impl Principal {
    pub(crate) fn authorize(&self, operation: Operation) -> Result<(), Problem> {
        if operation.is_allowed_for(self.actor.role) {
            return Ok(());
        }
        let (required_role, actual_role) = (<&str>::from(operation.required_role()), <&str>::from(self.actor.role));
        Err(Problem::new(
            StatusCode::FORBIDDEN,
            format!("this operation requires the role `{required_role}`, and yours is `{actual_role}`"),
        ))
    }
}

pub(crate) fn get_header<'a>(request: &'a HttpRequest, name: &str) -> Option<&'a str> {
    request.headers().get(name)?.to_str().ok()
}

/// Builds the session cookie. `Secure` is omitted only for direct HTTP access on localhost,
/// where some browsers would drop the cookie.
pub(crate) fn build_session_cookie(request: &HttpRequest, session: String, lifetime: Duration) -> Cookie<'static> {
    let host = get_header(request, "host").unwrap_or_default();
    let host = host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(host, |(host, _)| host);
    let is_proxied =
        ["x-forwarded-proto", "x-forwarded-for", "forwarded"].iter().any(|name| get_header(request, name).is_some());
    // A proxy that rewrites `Host` still forwards the browser's `Origin` header.
    let is_https = get_header(request, "origin").is_some_and(|origin| origin.starts_with("https:"));
    let is_secure = !matches!(host, "localhost" | "127.0.0.1" | "[::1]") || is_proxied || is_https;
    Cookie::build(if is_secure { SECURE_COOKIE } else { "billhook" }, session)
        .path("/")
        .secure(is_secure)
        .http_only(true)
        .same_site(SameSite::Lax)
        .max_age(lifetime.try_into().unwrap_or_default())
        .finish()
}

fn get_session(request: &HttpRequest) -> Option<String> {
    let expected = build_session_cookie(request, String::new(), Duration::ZERO);
    Some(request.cookie(SECURE_COOKIE).or_else(|| request.cookie(expected.name()))?.value().to_owned())
}

impl Authenticator {
    pub(crate) fn new(settings: &Settings) -> Self {
        let (console, hash) = (&settings.console, |secret: &Secret| hash_token(secret.expose()));
        let proxy = console.proxy_secret.as_ref().map(|secret| SsoProxy {
            secret: hash(secret),
            user_header: console.proxy_user_header.clone(),
            support: console.proxy_support.clone(),
            operators: console.proxy_operators.clone(),
        });
        Self {
            admin_token_digest: settings.secrets.admin_token.as_ref().map(hash),
            proxy,
            session_life: console.session_life,
            failed_attempts: Cache::builder().time_to_live(FAILED_ATTEMPT_WINDOW).build(),
        }
    }

    pub(crate) async fn authenticate(&self, admin: &Admin, request: &HttpRequest) -> Result<Principal, Problem> {
        let unauthorized = |detail| Problem::new(StatusCode::UNAUTHORIZED, detail);
        // The API ignores cookies, which rules out cross-site request forgery.
        if is_api(request) {
            let token = get_header(request, "authorization").and_then(|value| value.split_once(' '));
            let token = token.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
            let (_, token) = token.ok_or_else(|| unauthorized("send a token as `Authorization: Bearer ...`"))?;
            return Ok(Principal {
                actor: self.authenticate_token(admin, request, token).await?,
                csrf_subject: String::new(),
                has_session: false,
            });
        }
        if let Some(actor) = self.proxy.as_ref().and_then(|proxy| proxy.authenticate_proxy_user(request)) {
            return Ok(Principal { csrf_subject: actor.name.clone(), actor, has_session: false });
        }
        let session = get_session(request).ok_or_else(|| unauthorized("sign in first"))?;
        let actor = match admin.store.find_session(&hash_token(&session)).await? {
            Some(token) => self.build_admin_actor(&token).or(admin.find_token_holder(&token).await?),
            None => None,
        };
        let actor = actor.ok_or_else(|| unauthorized("your session has ended; sign in again"))?;
        Ok(Principal { actor, csrf_subject: session, has_session: true })
    }

    fn build_admin_actor(&self, token: &[u8]) -> Option<Actor> {
        (self.admin_token_digest.as_deref() == Some(token)).then(|| Actor { name: ADMIN.into(), role: Role::Operator })
    }

    /// Returns the `Actor` that `token` belongs to. After `MAX_FAILED_ATTEMPTS` invalid tokens, an IP address is blocked from using
    /// the admin token, which a person chose. Named tokens cannot be guessed and are never blocked, so an attacker
    /// cannot lock their holders out.
    pub(crate) async fn authenticate_token(
        &self,
        admin: &Admin,
        request: &HttpRequest,
        token: &str,
    ) -> Result<Actor, Problem> {
        let token = hash_token(token.trim());
        if let Some(actor) = admin.find_token_holder(&token).await? {
            return Ok(actor);
        }
        let has_capacity = self.failed_attempts.entry_count() < MAX_TRACKED_ADDRESSES;
        let address = request
            .peer_addr()
            .map(|peer| peer.ip())
            .filter(|ip| has_capacity || self.failed_attempts.contains_key(&Some(*ip)));
        if self.failed_attempts.get(&address).is_some_and(|count| count.load(Ordering::Relaxed) >= MAX_FAILED_ATTEMPTS)
        {
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, "too many wrong tokens; try again in 5 minutes"));
        }
        self.build_admin_actor(&token).ok_or_else(|| {
            self.failed_attempts.get_with(address, Arc::default).fetch_add(1, Ordering::Relaxed);
            tracing::warn!(?address, "rejected an unknown or revoked token");
            Problem::new(StatusCode::UNAUTHORIZED, "that token is not known, or has been revoked")
        })
    }
}

impl SsoProxy {
    fn authenticate_proxy_user(&self, request: &HttpRequest) -> Option<Actor> {
        get_header(request, PROXY_SECRET).filter(|secret| hash_token(secret) == self.secret)?;
        // Two values mean that the proxy appended its header to one that the browser sent, so trust neither.
        let [user] = request.headers().get_all(&self.user_header).collect::<Vec<_>>()[..] else { return None };
        let user = user.to_str().ok().map(str::trim).filter(|user| (1..=254).contains(&user.len()))?;
        let is_listed_in = |users: &[String]| users.iter().any(|listed| listed.eq_ignore_ascii_case(user));
        let role = match () {
            () if is_listed_in(&self.operators) => Role::Operator,
            () if is_listed_in(&self.support) => Role::Support,
            () => Role::Viewer,
        };
        Some(Actor { name: format!("sso:{user}"), role })
    }
}
