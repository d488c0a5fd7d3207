//! Helpers that call the console's API and the CLI of a test environment.

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::{TestEnvironment, get_http_client};
use crate::commands::{build_cli_command, run};

pub(crate) const ADMIN_TOKEN: &str = "the-tests-admin-token";

impl TestEnvironment {
    pub(crate) async fn with_console(mut self) -> Self {
        self.start("console").await;
        self
    }

    pub(crate) fn console_url(&self, path: &str) -> String {
        format!("http://{}{path}", self.console.unwrap())
    }

    pub(crate) fn build_console_request(&self, method: Method, path: &str) -> RequestBuilder {
        get_http_client().request(method, self.console_url(path))
    }

    /// Sends a GET request to the API, asserts status 200, and returns the JSON body.
    pub(crate) async fn get_json(&self, path: &str) -> Value {
        let reply = self
            .build_console_request(Method::GET, &format!("/api/v1{path}"))
            .bearer_auth(ADMIN_TOKEN)
            .send()
            .await
            .unwrap();
        let (status, body) = (reply.status(), reply.json().await.unwrap());
        assert_eq!(status, 200, "{body}");
        body
    }

    /// Posts `body` to the API, and returns the status and JSON body. Adds a default `reason` except for previews.
    pub(crate) async fn try_post(&self, path: &str, mut body: Value) -> (u16, Value) {
        if !path.ends_with("preview") && body.get("reason").is_none() {
            body["reason"] = "a test".into();
        }
        let request = self.build_console_request(Method::POST, &format!("/api/v1{path}")).bearer_auth(ADMIN_TOKEN);
        let reply = request.json(&body).send().await.unwrap();
        (reply.status().as_u16(), reply.json().await.unwrap())
    }

    pub(crate) async fn post(&self, path: &str, body: Value) -> Value {
        let (status, body) = self.try_post(path, body).await;
        assert_eq!(status, 200, "{body}");
        body
    }

    pub(crate) async fn put_contacts(&self, customer: &str, body: Value) {
        let request = self
            .build_console_request(Method::PUT, &format!("/api/v1/customers/{customer}/contacts"))
            .bearer_auth(ADMIN_TOKEN);
        let reply = request.json(&body).send().await.unwrap();
        assert_eq!(reply.status(), 200, "{}", reply.text().await.unwrap());
    }

    /// Previews and executes a bulk action, waits until the services are idle, and returns the preview's row and email
    /// counts.
    pub(crate) async fn run_bulk(&self, action: &str, filter: Value) -> [u64; 2] {
        let plan = self.post("/bulk/preview", json!({"action": action, "filter": filter})).await;
        let done = self.post("/bulk", json!({"action": action, "filter": filter, "as_of": plan["as_of"]})).await;
        assert_eq!(done["changed"], plan["rows"]);
        self.wait_until_idle().await;
        ["rows", "emails"].map(|count| plan[count].as_u64().unwrap())
    }

    /// Returns the id of the only message in `state`.
    pub(crate) async fn find_message_in_state(&self, state: &str) -> String {
        let [id] = self
            .query_column(&format!("SELECT id::text FROM messages WHERE state = '{state}'"))
            .await
            .try_into()
            .unwrap();
        id
    }

    /// Runs `billhook` with `arguments`, asserts exit status 0, and returns its stdout.
    pub(crate) async fn run_command(&self, arguments: &str) -> String {
        let (status, out, errors) = self.try_run_command(arguments).await;
        assert_eq!(status, 0, "{out}{errors}");
        out
    }

    pub(crate) async fn try_run_command(&self, arguments: &str) -> (i32, String, String) {
        let directory = tempfile::tempdir().unwrap();
        run(build_cli_command(self, directory.path(), arguments)).await
    }
}
