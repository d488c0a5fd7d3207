//! Tests of the console's authentication, pages and API.

use billhook_admin::roles::Role;
use billhook_testkit::providers::{Fault, Report};
use billhook_testkit::story::{DAY, HOUR};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::deliveries::build_report;
use crate::harness::*;

/// Sends `request`, and returns the status and the `Location` header, or the body if there is no redirect.
async fn send(request: RequestBuilder) -> (u16, String) {
    let reply = request.send().await.unwrap();
    let policy = reply.headers()["content-security-policy"].to_str().unwrap();
    assert!(policy.contains("default-src 'none'") && !policy.contains("script-src"), "{policy}");
    let (status, location) =
        (reply.status().as_u16(), reply.headers().get("location").map(|to| to.to_str().unwrap().to_owned()));
    (status, location.unwrap_or(reply.text().await.unwrap()))
}

fn build_form_request(env: &TestEnvironment, path: &str, body: &str) -> RequestBuilder {
    env.build_console_request(Method::POST, path)
        .header("Content-Type", "application/x-www-form-urlencoded")
        .body(body.to_owned())
}

fn find_csrf_token(page: &str) -> &str {
    page.split(r#"name="csrf" value=""#).nth(1).unwrap().split('"').next().unwrap()
}

/// Signs in with `token`, and returns the session cookie and CSRF token. Returns `None` if the sign-in is rejected.
pub(crate) async fn sign_in(env: &TestEnvironment, token: &str) -> Option<(String, String)> {
    let reply = build_form_request(env, "/sign-in", &format!("token={token}")).send().await.unwrap();
    let cookie = reply.headers().get("set-cookie")?.to_str().unwrap().split(';').next().unwrap().to_owned();
    let page = send(env.build_console_request(Method::GET, "/kinds").header("Cookie", &cookie)).await.1;
    Some((cookie, find_csrf_token(&page).to_owned()))
}

async fn new_token(env: &TestEnvironment, role: &str) -> String {
    env.post("/tokens", json!({"name": role, "role": role})).await["token"].as_str().unwrap().to_owned()
}

/// Returns the minimum role for a route, defined independently of the console's route table.
fn get_required_role(method: &str, path: &str) -> Option<Role> {
    let path = path.trim_start_matches("/api/v1");
    let single =
        ["/actions", "/customers/{id}/mute", "/customers/{id}/unmute", "/links/{id}/revoke", "/suppressions/lift"];
    Some(match (method, path) {
        (_, "/sign-in" | "/assets/{name}") => return None,
        ("GET", "/me" | "/openapi.json" | "/customers/{id}/access" | "/customers/{id}/contacts") => Role::App,
        ("GET", "/tokens" | "/bulk") => Role::Operator,
        ("GET", _) | (_, "/sign-out") => Role::Viewer,
        _ if single.contains(&path) => Role::Support,
        _ => Role::Operator,
    })
}

#[tokio::test]
async fn every_route_requires_a_credential_with_the_minimum_role() {
    let env = TestEnvironment::new("resend", "").await.with_console().await;
    let mut tokens = vec![(None, None)];
    for role in [Role::App, Role::Viewer, Role::Support, Role::Operator] {
        tokens.push((Some(role), Some(new_token(&env, role.into()).await)));
    }
    let mut routes = billhook_console::list_routes();
    routes.sort_by_key(|route| route.path == "/sign-out");
    assert!(routes.len() > 50);
    for (role, token) in tokens {
        let session = match &token {
            Some(token) => sign_in(&env, token).await,
            None => None,
        };
        assert_eq!(session.is_some(), role.is_some_and(|role| role != Role::App));
        for route in &routes {
            let (method, is_api) = (route.method.as_str(), route.path.starts_with("/api/"));
            let Some(required_role) = get_required_role(method, route.path) else { continue };
            // API routes must reject the session cookie, and HTML routes must reject the bearer token.
            let request = || env.build_console_request(method.parse().unwrap(), &route.path.replace("{id}", "cus_1"));
            let bearer = request().bearer_auth(token.as_deref().unwrap_or_default()).body("{}");
            let bearer = if token.is_some() { bearer } else { request() };
            let cookie = session
                .as_ref()
                .map_or(request(), |(cookie, csrf)| request().header("Cookie", cookie).body(format!("csrf={csrf}")));
            let (own, other) = if is_api { (bearer, cookie) } else { (cookie, bearer) };
            let outcome = async |request| match send(request).await {
                (303, to) if to.starts_with("/sign-in?") => "unknown",
                (401, _) => "unknown",
                (403, _) => "forbidden",
                (200 | 303 | 404, _) => "let in",
                (400, cause) if cause.to_lowercase().contains("missing field") => "let in",
                other => panic!("{method} {}: {other:?}", route.path),
            };
            let expected = match role.filter(|_| is_api || session.is_some()) {
                None => "unknown",
                Some(Role::App) if route.path.ends_with("/contacts") || route.path.ends_with("/provisioned") => {
                    "let in"
                }
                Some(role) if !role.includes(required_role) => "forbidden",
                Some(_) => "let in",
            };
            assert_eq!(
                (outcome(other).await, outcome(own).await),
                ("unknown", expected),
                "{role:?} {method} {}",
                route.path
            );
        }
    }
    assert_eq!(env.query_column("SELECT DISTINCT verb FROM actions ORDER BY 1").await, ["create_token", "provisioned"]);
}

#[tokio::test]
async fn session_ends_on_revocation_or_expiry_and_requires_its_own_csrf_token() {
    let env = TestEnvironment::new("resend", "").await.with_console().await;
    let token = new_token(&env, "operator").await;
    let ((cookie, own), (admins, others)) =
        (sign_in(&env, &token).await.unwrap(), sign_in(&env, ADMIN_TOKEN).await.unwrap());
    let pause = |csrf: &str| {
        build_form_request(&env, "/sending/pause", &format!("reason=x&back=//evil.example&csrf={csrf}"))
            .header("Cookie", &cookie)
    };
    for request in [pause(""), pause(&others), pause(&own).header("Sec-Fetch-Site", "cross-site")] {
        assert_eq!(send(request).await.0, 403);
    }
    assert_eq!(send(pause(&own)).await, (303, "/".into()));
    assert_eq!(env.query_column("SELECT actor FROM actions WHERE verb = 'pause'").await, ["operator"]);
    let stored = env
        .query_column(
            "SELECT encode(digest, 'escape') FROM tokens UNION ALL SELECT encode(digest, 'escape') FROM sessions",
        )
        .await;
    assert!(stored.iter().all(|digest| !digest.contains(&token[3..]) && !cookie.contains(digest)));

    let public = build_form_request(&env, "/sign-in", &format!("token={token}"))
        .header("Host", "console.acme.example")
        .send()
        .await
        .unwrap();
    let set = public.headers()["set-cookie"].to_str().unwrap();
    assert!(
        set.starts_with("__Host-")
            && set.contains("; HttpOnly; SameSite=Lax; Secure; Path=/;")
            && !set.contains("Domain"),
        "{set}"
    );

    let status =
        async |cookie: &str| send(env.build_console_request(Method::GET, "/queue").header("Cookie", cookie)).await.0;
    env.post("/tokens/operator/revoke", json!({})).await;
    assert_eq!((status(&cookie).await, status(&admins).await), (303, 200));
    assert_eq!(send(env.build_console_request(Method::GET, "/api/v1/me").bearer_auth(&token)).await.0, 401);
    env.set_clock(time(13 * HOUR)).await;
    assert_eq!(status(&admins).await, 303);
}

#[tokio::test]
async fn failed_sign_ins_lock_out_the_admin_token_but_not_named_tokens() {
    let env = TestEnvironment::new("resend", "").await.with_console().await;
    let token = new_token(&env, "viewer").await;
    for guess in 0..10 {
        assert_eq!(send(build_form_request(&env, "/sign-in", &format!("token=guess{guess}"))).await.0, 401);
    }
    assert_eq!(send(build_form_request(&env, "/sign-in", &format!("token={ADMIN_TOKEN}"))).await.0, 429);
    assert_eq!(send(env.build_console_request(Method::GET, "/api/v1/me").bearer_auth(ADMIN_TOKEN)).await.0, 429);
    assert!(sign_in(&env, &token).await.is_some());
}

#[tokio::test]
async fn proxy_identity_header_is_trusted_only_with_the_proxy_secret() {
    const SECRET: &str = "0123456789abcdef0123456789abcdef";
    let mut env =
        TestEnvironment::new("resend", "console.proxy_operators = ['ops@acme.example']").await.with_console().await;
    let from = |request: RequestBuilder, user: &str, secret: &str| {
        request.header("X-Forwarded-Email", user).header("X-Billhook-Proxy-Secret", secret)
    };
    assert_eq!(send(from(env.build_console_request(Method::GET, "/tokens"), "ops@acme.example", SECRET)).await.0, 303);
    env.set("BILLHOOK_CONSOLE__PROXY_SECRET", SECRET);
    env.restart("console").await;
    let tokens = |user, secret| from(env.build_console_request(Method::GET, "/tokens"), user, secret);
    assert_eq!(send(tokens("ops@acme.example", "")).await.0, 303);
    assert_eq!(send(tokens("ops@acme.example", SECRET).header("X-Forwarded-Email", "dev@acme.example")).await.0, 303);
    assert_eq!(send(tokens("dev@acme.example", SECRET)).await.0, 403);
    let page = send(tokens("OPS@acme.example", SECRET)).await.1;
    let pause = build_form_request(&env, "/sending/pause", &format!("reason=x&csrf={}", find_csrf_token(&page)));
    assert_eq!(send(from(pause, "OPS@acme.example", SECRET)).await.0, 303);
    assert_eq!(env.query_column("SELECT actor FROM actions").await, ["sso:OPS@acme.example"]);
}

#[tokio::test]
async fn injected_markup_is_escaped_on_every_page() {
    const INJECTION: &str = r#""'><script>evil()</script>{{7*191}}"#;
    let (env, mut s) = (
        TestEnvironment::new("resend", "")
            .await
            .with("STRIPE_API_KEY", "rk_live_1")
            .with_pipeline_services()
            .await
            .with_console()
            .await,
        new_story(),
    );
    let [customer, fake] =
        [(); 2].map(|()| s.add_customer_without_event("kim'{{7*191}}@example.com", json!({"name": INJECTION})));
    for id in [&customer, &fake] {
        s.emit("customer.created", id, json!({"email": format!("{INJECTION}@example.com")}));
        s.emit("customer.updated", id, json!({"email": "kim'{{7*191}}@example.com"}));
    }
    let price = s.add_price(INJECTION, 4900);
    let subscription = s.add_subscription(&customer, &price, json!({}));
    let [paid, open] = [(); 2].map(|()| s.add_invoice(&subscription, json!({"number": INJECTION})));
    s.pay_invoice(&paid);
    s.fail_invoice(&open, 1, None);
    env.deliver_story(&mut s, HOUR).await;
    build_report(&env, &env.list_emails()[1], Report::HardBounce, HOUR).await;
    let broken = json!({"id": INJECTION, "customer": customer, "total": INJECTION});
    env.deliver(&json!({"id": format!("evt_{INJECTION}"), "type": "invoice.paid", "created": START, "livemode": true, "data": {"object": broken}})).await;
    env.deliver(
        &json!({"id": "evt_odd", "type": INJECTION, "created": START, "account": INJECTION, "data": {"object": {"id": INJECTION}}}),
    )
    .await;
    env.wait_until_idle().await;
    env.post(&format!("/customers/{customer}/mute"), json!({"until": "1d", "reason": INJECTION})).await;

    let ((cookie, _), message) = (sign_in(&env, ADMIN_TOKEN).await.unwrap(), env.list_emails().remove(0).message_id);
    let build_injection_request =
        |path: &str, name: &str| env.build_console_request(Method::GET, path).query(&[(name, INJECTION)]);
    let paths = [
        "/events",
        "/messages",
        "/queue",
        "/actions",
        &format!("/customers/{customer}?live=true"),
        &format!("/messages/{message}"),
        &format!("/messages/{message}/email"),
    ];
    let mut requests = Vec::from(paths.map(|path| env.build_console_request(Method::GET, path)));
    requests.extend(
        [
            ("/search", "q"),
            ("/events", "type"),
            ("/messages", "since"),
            ("/bulk?action=replay", "object"),
            ("/sign-in", "back"),
        ]
        .map(|(path, name)| build_injection_request(path, name)),
    );
    requests.push(env.build_console_request(Method::GET, "/events").query(&[("id", format!("evt_{INJECTION}"))]));
    requests.push(env.build_console_request(Method::GET, "/customers/%3Cscript%3E%7B%7B7*191%7D%7D"));
    requests.push(env.build_console_request(Method::GET, "/events?%3Cscript%3E%7B%7B7*191%7D%7D=1"));
    let mut paths_without_echo = Vec::new();
    for request in requests {
        let path = request.try_clone().unwrap().build().unwrap().url().path().to_owned();
        let (status, page) = send(request.header("Cookie", &cookie)).await;
        assert!(
            status < 500 && !page.contains("<script") && !page.contains("\"'>") && !page.contains(">1337"),
            "{page}"
        );
        paths_without_echo.extend((!page.contains("{{7*191}}")).then_some(path));
    }
    // The error for an invalid `since` does not echo the value, and the bulk preview includes it only in a link.
    assert_eq!(paths_without_echo, ["/messages", "/bulk"]);
}

#[tokio::test]
async fn search_finds_a_customer_by_address_name_or_related_id() {
    let (env, mut s) = (TestEnvironment::started("").await.with_console().await, new_story());
    let [customer, subscription, invoice] = add_subscriber(&mut s);
    let event = s.pay_invoice(&invoice).event["id"].as_str().unwrap().to_owned();
    s.at(5).emit("customer.updated", &customer, json!({"email": "jose@new.example", "name": "José van O'Neill"}));
    let intent = s.add_payment_intent(Some(&customer), None, json!({}));
    let charge = s.add_charge(&intent, json!({}));
    s.emit("charge.succeeded", &charge, json!({}));
    let dispute = s.add(
        "dp",
        json!({"object": "dispute", "charge": charge, "amount": 1, "currency": "usd", "status": "needs_response"}),
        json!({}),
    );
    s.emit("charge.dispute.created", &dispute, json!({}));
    let session = s.add_checkout_session("guest@example.org", json!({}));
    let guests = s.add_charge(
        &s.get_field(&session, "/payment_intent"),
        json!({"billing_details": {"email": "guest@example.org"}}),
    );
    s.emit("checkout.session.completed", &session, json!({}));
    s.emit("charge.succeeded", &guests, json!({}));
    env.deliver_story(&mut s, HOUR).await;

    let found = async |text: &str| {
        let request =
            env.build_console_request(Method::GET, "/api/v1/search").query(&[("q", text)]).bearer_auth(ADMIN_TOKEN);
        let reply: Value = request.send().await.unwrap().json().await.unwrap();
        Vec::from_iter(
            reply["people"].as_array().unwrap().iter().map(|person| person["id"].as_str().unwrap().to_owned()),
        )
    };
    let (number, message) = (s.get_field(&invoice, "/number").to_lowercase(), env.list_emails().remove(0).message_id);
    let words = ["Kim <KIM@example.com>", " jose@new.example ", "o’neill jose", "JOS"];
    for text in words
        .into_iter()
        .chain([&number, &message, &customer, &subscription, &invoice, &event, &intent, &dispute].map(String::as_str))
    {
        assert_eq!(found(text).await, [&*customer], "{text}");
    }
    for text in ["guest@example.org", "sample guest", &guests] {
        assert_eq!(found(text).await, [&*session], "{text}");
    }
    for text in ["", "kim@example", "cus_nobody", "' | !\\ :* & %", "_"] {
        assert_eq!(found(text).await, [""; 0], "{text}");
    }
    let out = env.run_command("explain kim@example.com").await;
    assert!(out.contains("invoice.paid → invoice_paid") && out.contains("accepted, delivery unknown"), "{out}");
}

#[tokio::test]
async fn lists_filter_and_page_without_a_gap_or_a_repeat() {
    let (env, mut s) = (TestEnvironment::started("").await.with_console().await, new_story());
    let [customer, subscription, first] = add_subscriber(&mut s);
    s.pay_invoice(&first);
    for number in 1..120 {
        let invoice = s.at(number / 60 * DAY).add_invoice(&subscription, json!({}));
        s.pay_invoice(&invoice);
    }
    env.provider.state().faults.push_back(Fault::Busy);
    env.deliver_story(&mut s, 2 * DAY).await;
    let count = async |path: &str, items: &str| {
        let (mut seen, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(next) = cursor {
            let page = env.get_json(&format!("{path}&cursor={next}")).await;
            seen.extend(page[items].as_array().unwrap().iter().map(Value::to_string));
            cursor = page["next"].as_str().map(str::to_owned);
        }
        assert_eq!(seen.iter().collect::<std::collections::HashSet<_>>().len(), seen.len());
        seen.len()
    };
    for (path, expected) in [
        ("/events?limit=7", 123),
        ("/events?type=invoice.paid&since=2026-03-03", 60),
        (&format!("/events?customer={customer}"), 122),
        (&format!("/events?object={first}&state=processed"), 1),
        ("/messages?limit=7&account=main&mode=live&type=receipt", 120),
        ("/messages?until=2026-03-02&state=sent,held", 60),
        ("/messages?attempts=1&state=sent", 120),
        ("/messages?attempts=2", 1),
        ("/messages?attempts=2&state=sent", 1),
        ("/messages?attempts=3", 0),
        ("/messages?account=acct_other", 0),
        (&format!("/messages?object={first}&customer=cus_other"), 0),
    ] {
        assert_eq!(count(path, "items").await, expected, "{path}");
    }
    assert_eq!(count(&format!("/customers/{customer}?"), "entries").await, 242);

    for (query, cause) in [
        ("stat=held", "unknown field `stat`"),
        ("state=hold", "held"),
        ("limit=501", "500"),
        ("cursor=x", "`next`"),
        ("type=%00", "NUL"),
    ] {
        let reply = env
            .build_console_request(Method::GET, &format!("/api/v1/messages?{query}"))
            .bearer_auth(ADMIN_TOKEN)
            .send()
            .await
            .unwrap();
        assert_eq!(
            (reply.status().as_u16(), reply.headers()["content-type"].to_str().unwrap()),
            (400, "application/problem+json")
        );
        assert!(reply.text().await.unwrap().contains(cause), "{query}");
    }
}

#[tokio::test]
async fn overview_and_queue_report_amounts_and_match_the_openapi_document() {
    let (env, mut s) = (
        TestEnvironment::new("resend", "")
            .await
            .with("STRIPE_API_KEY", "rk_live_1")
            .with_pipeline_services()
            .await
            .with_console()
            .await,
        new_story(),
    );
    let mut invoices = Vec::new();
    for (name, amount, currency) in [("a", 1000, "usd"), ("b", 9000, "usd"), ("c", 5000, "usd"), ("d", 700, "jpy")] {
        let (customer, price) = (s.add_customer(&format!("{name}@example.com")), s.add_price("Pro", amount));
        let subscription = s.add_subscription(&customer, &price, json!({}));
        invoices.push(s.add_invoice(&subscription, json!({"currency": currency})));
        s.fail_invoice(invoices.last().unwrap(), 1, None);
    }
    env.deliver_story(&mut s, HOUR).await;
    for email in env.list_emails() {
        build_report(&env, &email, Report::SoftBounce, HOUR).await;
    }
    s.at(HOUR).pay_invoice(&invoices[2]);
    env.deliver_story(&mut s, HOUR).await;
    s.emit("invoice.voided", &invoices[0], json!({"status": "void"}));
    env.stripe.put(s.object(&invoices[0]));

    let (overview, queue) = (env.get_json("/overview?period=day").await, env.get_json("/queue").await);
    let usd = &overview["recovery"][1];
    assert_eq!(
        json!([usd["failed"]["amount"], usd["recovered"]["amount"], usd["open"]["amount"]]),
        json!(["150.00", "50.00", "100.00"])
    );
    assert_eq!(
        overview["points"][22],
        json!({"at": "2026-03-02T10:00:00Z", "events": 16, "emails": 4, "mean_delay": 120.0, "longest_delay": 120.0})
    );
    let at_risk = queue["unreached"].as_array().unwrap().iter().map(|row| json!([row["amount"], row["recipient"]]));
    assert_eq!(
        at_risk.collect::<Value>(),
        json!([["700", "d@example.com"], ["90.00", "b@example.com"], ["10.00", "a@example.com"]])
    );
    let state = env.get_json(&format!("/customers/{}/state?live=true", invoices[0])).await;
    assert_eq!(state["objects"][2]["fields"][1], json!({"name": "status", "local": "open", "live": "void"}));

    let document = env.get_json("/openapi.json").await;
    for (path, item) in document["paths"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(path, item)| item.get("get").is_some() && !path.ends_with(".csv"))
    {
        let id = if path.contains("messages") {
            env.list_emails().remove(0).message_id
        } else {
            s.get_field(&invoices[2], "/customer")
        };
        let mut schema = item["get"]["responses"]["200"]["content"]["application/json"]["schema"].clone();
        schema["components"] = document["components"].clone();
        let reply = env.get_json(&path.trim_start_matches("/api/v1").replace("{id}", &id)).await;
        assert_eq!(jsonschema::validate(&schema, &reply).map_err(|error| error.to_string()), Ok(()), "{path}");
        assert!(!jsonschema::is_valid(&schema, &json!({})), "{path}");
    }
}
