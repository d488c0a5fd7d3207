//! Runs a service's binary as a child process, and captures its log.

use std::collections::BTreeMap;
use std::fs::File;
use std::net::SocketAddr;
use std::path::Path;

use billhook_testkit::allocate_port;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::{TestEnvironment, get, wait_until};

pub(crate) fn build_command(name: &str) -> Command {
    let directory = std::env::var_os("TEST_PROGRAMS").expect("run the tests with `make test`");
    let mut command = Command::new(std::path::Path::new(&directory).join(name));
    command.env_clear().kill_on_drop(true);
    command
}

pub(crate) struct Pod {
    pub health: SocketAddr,
    /// The HTTP listen address. Only ingress and the console have one.
    pub address: Option<SocketAddr>,
    child: Child,
    directory: TempDir,
}

impl Pod {
    /// Runs `name` in `directory`, and waits until it is ready.
    pub(crate) async fn start(name: &str, directory: TempDir, variables: &BTreeMap<String, String>) -> Self {
        let address = |section: &str| {
            Some(variables.get(&format!("BILLHOOK_{}__LISTEN", section.to_uppercase()))?.parse().unwrap())
        };
        let log = File::create(directory.path().join("log")).unwrap();
        let child = build_command(name).current_dir(&directory).envs(variables).stderr(log).spawn().unwrap();
        let (health, address) = (address("health").unwrap(), address(name.trim_start_matches("billhook-")));
        let mut pod = Self { health, address, child, directory };
        wait_until(&format!("{name} is ready"), async || {
            assert!(pod.child.try_wait().unwrap().is_none(), "{name} has ended: {}", read_log(pod.directory.path()));
            get(health, "/readyz").await.0 == 200
        })
        .await;
        pod
    }

    pub(crate) fn get_peak_memory(&self) -> usize {
        billhook_testkit::get_peak_memory(self.child.id().unwrap()).unwrap()
    }

    pub(crate) fn terminate(&self) {
        kill(Pid::from_raw(self.child.id().unwrap().cast_signed()), Signal::SIGTERM).unwrap();
    }

    /// Stops the process gracefully, and returns its log.
    pub(crate) async fn stop(mut self) -> String {
        self.terminate();
        assert!(self.child.wait().await.unwrap().success(), "{}", read_log(self.directory.path()));
        read_log(self.directory.path())
    }
}

fn read_log(directory: &Path) -> String {
    std::fs::read_to_string(directory.join("log")).unwrap()
}

impl TestEnvironment {
    pub(crate) async fn start_pod(&mut self, service: &str) -> Pod {
        let (directory, mut variables) = (tempfile::tempdir().unwrap(), self.variables.clone());
        std::fs::write(directory.path().join("billhook.toml"), &self.text).unwrap();
        for listener in ["HEALTH", "INGRESS", "CONSOLE"] {
            variables.insert(format!("BILLHOOK_{listener}__LISTEN"), format!("127.0.0.1:{}", allocate_port()));
        }
        let pod = Pod::start(&format!("billhook-{service}"), directory, &variables).await;
        self.route_requests_to(service, &pod);
        pod
    }

    /// Starts ingress, an interpreter and a mailer.
    pub(crate) async fn start_pods(&mut self) -> [Pod; 3] {
        [self.start_pod("ingress").await, self.start_pod("interpreter").await, self.start_pod("mailer").await]
    }

    /// Runs a service that has to refuse to start, and returns its log.
    pub(crate) async fn get_start_error(&self, service: &str) -> String {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("billhook.toml"), &self.text).unwrap();
        let mut command = build_command(&format!("billhook-{service}"));
        let output = command.current_dir(&directory).envs(&self.variables).output();
        let output = tokio::time::timeout(std::time::Duration::from_secs(30), output)
            .await
            .expect("the service was expected to fail at start-up, but is still running after 30 seconds")
            .unwrap();
        assert!(!output.status.success());
        String::from_utf8(output.stderr).unwrap()
    }

    /// Sends this test environment's requests for a service to a pod.
    pub(crate) fn route_requests_to(&mut self, service: &str, pod: &Pod) {
        match service {
            "ingress" => self.ingress = pod.address,
            "console" => self.console = pod.address,
            _ => {}
        }
    }
}
