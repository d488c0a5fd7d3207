//! `billhook gmail`: obtains the refresh token for the mailbox that drafts go to.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::process::ExitCode;
use std::time::Duration;

use actix_web::{App, HttpServer, web};
use anyhow::Context;
use billhook_admin::tokens::new_secret;
use billhook_channels::gmail::OAuth;
use billhook_config::Settings;
use tokio::sync::mpsc;

type Query = HashMap<String, String>;

pub(crate) async fn run(settings: &Settings, port: u16) -> anyhow::Result<ExitCode> {
    let oauth = OAuth::new(&settings.gmail, Duration::from_secs(30))?;
    let listener =
        std::net::TcpListener::bind(("127.0.0.1", port)).with_context(|| format!("cannot listen on port {port}"))?;
    let (redirect, state, verifier) = (format!("http://{}", listener.local_addr()?), new_secret(""), new_secret(""));
    let url = oauth.build_consent_url(&redirect, &state, &verifier);

    let (responses, mut response_receiver) = mpsc::unbounded_channel();
    let handle_redirect = move |query: web::Query<Query>| {
        let is_expected_redirect = query.get("state") == Some(&state) && responses.send(query.into_inner()).is_ok();
        async move {
            if is_expected_redirect {
                "billhook has Google's answer. You can close this tab."
            } else {
                "This is not the answer that billhook waits for."
            }
        }
    };
    let server = HttpServer::new(move || App::new().route("/", web::get().to(handle_redirect.clone())));
    let server = server.workers(1).disable_signals().shutdown_timeout(1).listen(listener)?.run();
    let handle = server.handle();
    tokio::spawn(server);
    eprintln!(
        "Open this in a browser on this machine, and sign in to the mailbox that drafts are to go to:\n\n{url}\n"
    );
    if std::io::stderr().is_terminal() {
        // Ignore a failure to open a browser: the URL is printed above.
        let _ = open::that_detached(url.as_str());
    }
    let redirect_query: Query =
        response_receiver.recv().await.context("the OAuth redirect from Google was not received")?;
    handle.stop(true).await;
    let code = redirect_query.get("code").with_context(|| {
        format!("Google gave no consent ({:?})", redirect_query.get("error").map_or("", String::as_str))
    })?;
    let token = oauth
        .redeem_code(code, &redirect, &verifier)
        .await
        .context("Google returned no refresh token; check gmail.client_id and gmail.client_secret")?;
    eprintln!("Give the mailer this, and keep it secret:");
    println!("BILLHOOK_GMAIL__REFRESH_TOKEN={}", token.expose());
    Ok(ExitCode::SUCCESS)
}
