//! A headless Chromium, driven over WebDriver. It can reach only the loopback address.

use std::path::Path;

use billhook_testkit::servers::Child;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{get, get_http_client, wait_until};

pub(crate) struct Browser {
    session: String,
    _driver: Child,
    _directory: TempDir,
}

async fn post(url: String, body: Value) -> Value {
    get_http_client().post(url).json(&body).send().await.unwrap().json::<Value>().await.unwrap()["value"].take()
}

impl Browser {
    pub(crate) async fn start() -> Self {
        let (directory, address) =
            (tempfile::tempdir().unwrap(), billhook_testkit::bind_listener(0).unwrap().local_addr().unwrap());
        let mut command = Child::command(Path::new("chromedriver"), "TERM");
        let mut driver =
            Child::spawn(command.arg(format!("--port={}", address.port())), &directory.path().join("log")).unwrap();
        driver.wait_until(async || get(address, "/status").await.0 == 200).await.unwrap();
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1280,1000";
        let mut flags: Vec<&str> = flags.split_whitespace().collect();
        // With a pipe, the browser ends when its driver does.
        flags.extend(["--remote-debugging-pipe", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]);
        // Chromium does not start as root with its sandbox on.
        flags.extend(nix::unistd::Uid::effective().is_root().then_some("--no-sandbox"));
        let capabilities = json!({"goog:chromeOptions": {"args": flags}, "timeouts": {"implicit": 20_000}});
        let response =
            post(format!("http://{address}/session"), json!({"capabilities": {"alwaysMatch": capabilities}})).await;
        let id = response["sessionId"].as_str().unwrap_or_else(|| panic!("{response}"));
        Self { session: format!("http://{address}/session/{id}"), _driver: driver, _directory: directory }
    }

    async fn send_command(&self, path: &str, body: Value) -> Value {
        let value = post(format!("{}{path}", self.session), body.clone()).await;
        assert!(value.get("error").is_none(), "{path} {body}: {}", value["message"]);
        value
    }

    async fn find_element(&self, xpath: &str) -> String {
        let found = self.send_command("/element", json!({"using": "xpath", "value": xpath})).await;
        format!("/element/{}", found.as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    pub(crate) async fn open(&self, url: &str) {
        self.send_command("/url", json!({"url": url})).await;
    }

    pub(crate) async fn click(&self, xpath: &str) {
        self.send_command(&format!("{}/click", self.find_element(xpath).await), json!({})).await;
    }

    /// Types into a field, and presses Enter.
    pub(crate) async fn enter(&self, xpath: &str, text: &str) {
        self.send_command(
            &format!("{}/value", self.find_element(xpath).await),
            json!({"text": format!("{text}\u{e007}")}),
        )
        .await;
    }

    /// Waits until the page contains `text`.
    pub(crate) async fn wait_for_text(&self, text: &str) {
        let script = json!({"script": "return document.body.innerText", "args": []});
        let read = async || post(format!("{}/execute/sync", self.session), script.clone()).await;
        wait_until(&format!("the page shows {text:?}"), async || {
            read().await.as_str().is_some_and(|page| page.contains(text))
        })
        .await;
    }

    /// Waits until the page's first frame contains `text`.
    pub(crate) async fn wait_for_frame_text(&self, text: &str) {
        self.send_command("/frame", json!({"id": 0})).await;
        self.find_element(&format!("//*[contains(text(), '{text}')]")).await;
        self.send_command("/frame/parent", json!({})).await;
    }

    pub(crate) async fn quit(self) {
        get_http_client().delete(&self.session).send().await.unwrap();
    }
}
