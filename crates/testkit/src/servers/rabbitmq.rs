//! A private RabbitMQ.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::net::TcpStream;

use super::{Child, find_directory_of};
use crate::allocate_port;

const NODE: &str = "billhook@localhost";

pub struct RabbitMq {
    pub url: String,
    port: u16,
    epmd_port: u16,
    directory: PathBuf,
    /// The broker, and then epmd (Erlang's name server), which would otherwise keep running as a daemon.
    processes: Vec<Child>,
}

impl RabbitMq {
    /// Starts an empty broker in `directory`. RABBITMQ_HOME picks an installation other than the system's.
    pub async fn start(directory: &Path) -> anyhow::Result<Self> {
        let port = allocate_port();
        let url = format!("amqp://guest:guest@127.0.0.1:{port}/%2f");
        let mut broker =
            Self { url, port, epmd_port: 0, directory: std::path::absolute(directory)?, processes: Vec::new() };
        broker.start_empty().await?;
        Ok(broker)
    }

    pub fn stop(&mut self) {
        self.processes.clear();
    }

    /// Stops the broker, deletes its data, and restarts it on the same port.
    pub async fn start_empty(&mut self) -> anyhow::Result<()> {
        self.stop();
        let directory = &self.directory;
        if directory.exists() {
            std::fs::remove_dir_all(directory)?;
        }
        std::fs::create_dir_all(directory)?;
        std::fs::write(directory.join("rabbitmq.conf"), format!("listeners.tcp.1 = 127.0.0.1:{}\n", self.port))?;
        std::fs::write(directory.join("enabled_plugins"), "[].\n")?;
        std::fs::write(directory.join("rabbitmq-env.conf"), "")?;
        self.launch().await
    }

    pub fn kill(&mut self) -> anyhow::Result<()> {
        let process = std::fs::read_to_string(self.directory.join(format!("data/{NODE}.pid")))?.trim().parse()?;
        kill(Pid::from_raw(process), Signal::SIGKILL)?;
        self.stop();
        Ok(())
    }

    /// Sets or clears a memory alarm, which blocks every connection that publishes.
    pub async fn set_alarm(&self, is_on: bool) -> anyhow::Result<()> {
        let mut command = tokio::process::Command::new(find_program("rabbitmqctl")?);
        self.configure(command.as_std_mut());
        let output =
            command.args(["set_vm_memory_high_watermark", if is_on { "0.00001" } else { "0.6" }]).output().await?;
        ensure!(output.status.success(), "rabbitmqctl failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    }

    /// Starts the broker with its existing data.
    pub async fn launch(&mut self) -> anyhow::Result<()> {
        self.epmd_port = allocate_port();
        let (epmd_port, log) = (self.epmd_port, self.directory.join("rabbitmq.log"));
        let mut epmd = Child::command(&find_directory_of("epmd", [])?.join("epmd"), "TERM");
        let mut epmd = Child::spawn(epmd.args(["-address", "127.0.0.1", "-port", &epmd_port.to_string()]), &log)?;
        epmd.wait_until(async || TcpStream::connect(("127.0.0.1", epmd_port)).await.is_ok())
            .await
            .context("cannot start epmd")?;

        let mut command = Child::command(&find_program("rabbitmq-server")?, "TERM");
        self.configure(command.env("RABBITMQ_DIST_PORT", allocate_port().to_string()));
        let mut broker = Child::spawn(&mut command, &log)?;
        let started = broker.wait_until(async || TcpStream::connect(("127.0.0.1", self.port)).await.is_ok()).await;
        self.processes = vec![broker, epmd];
        started.context("cannot start RabbitMQ")
    }

    fn configure(&self, command: &mut std::process::Command) {
        let directory = &self.directory;
        command.current_dir(directory).env("HOME", directory).envs([
            ("RABBITMQ_CONF_ENV_FILE", directory.join("rabbitmq-env.conf")),
            ("RABBITMQ_CONFIG_FILE", directory.join("rabbitmq.conf")),
            ("RABBITMQ_ADVANCED_CONFIG_FILE", directory.join("advanced.config")),
            ("RABBITMQ_ENABLED_PLUGINS_FILE", directory.join("enabled_plugins")),
            ("RABBITMQ_MNESIA_BASE", directory.join("data")),
            ("RABBITMQ_LOG_BASE", directory.clone()),
        ]);
        command.envs([
            ("RABBITMQ_NODENAME", NODE),
            ("RABBITMQ_LOGS", "-"),
            ("ERL_EPMD_PORT", &self.epmd_port.to_string()),
            ("ERL_EPMD_ADDRESS", "127.0.0.1"),
            // Bind Erlang's distribution port to loopback, and make idle schedulers sleep instead of spinning.
            ("ERL_FLAGS", "-kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none"),
        ]);
    }
}

fn find_program(name: &str) -> anyhow::Result<PathBuf> {
    // Debian's programs in /usr/sbin switch to the system's user and directories, so they come last.
    let custom_directory = std::env::var_os("RABBITMQ_HOME").map(|home| PathBuf::from(home).join("sbin"));
    let default_directories =
        ["/usr/lib/rabbitmq/bin", "/opt/homebrew/opt/rabbitmq/sbin", "/usr/local/opt/rabbitmq/sbin"];
    Ok(find_directory_of(name, custom_directory.into_iter().chain(default_directories.map(PathBuf::from)))?.join(name))
}
