//! Lets `billhook dev` open the console already signed in, without a sign-in bypass in the console itself.

use actix_web::{HttpResponse, web};

use crate::TestServer;

/// Serves a secret URL that sets `cookie` and redirects to `to`. This works because cookies ignore the host's port.
pub fn start_auto_login(cookie: &str, to: &str) -> std::io::Result<(TestServer, String)> {
    let path = format!("/{}", hex::encode(rand::random::<[u8; 16]>()));
    let (secret, headers) = (
        path.clone(),
        [("Set-Cookie", format!("{cookie}; Path=/; HttpOnly; SameSite=Lax")), ("Location", to.to_owned())],
    );
    let site = TestServer::serve(0, move |routes| {
        let headers = headers.clone();
        let redirect = move || {
            let [cookie, location] = headers.clone();
            async { HttpResponse::SeeOther().insert_header(cookie).insert_header(location).finish() }
        };
        routes.route(&secret, web::get().to(redirect));
    })?;
    let url = site.url() + &path;
    Ok((site, url))
}
