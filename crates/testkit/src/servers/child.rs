//! A child process that cannot outlive this process.

use std::fs::OpenOptions;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

/// A shell script that `exec`s the program, and starts a watcher that signals the program when stdin closes. The kernel
/// closes that pipe however this process ends, `kill -9` included.
const SUPERVISOR_SCRIPT: &str =
    r#"signal=$1; shift; exec 3<&0; (read -r _ <&3; kill -s "$signal" $$ 2>/dev/null) & exec "$@" 3<&- </dev/null"#;

pub struct Child {
    process: std::process::Child,
    log: PathBuf,
}

impl Child {
    /// Returns a command that runs `program`, and stops it with `signal`, such as `TERM`.
    pub fn command(program: &Path, signal: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        // Use a new process group, so that Ctrl-C reaches only this process, which then stops its children in order.
        command.args(["-c", SUPERVISOR_SCRIPT, "sh", signal]).arg(program).process_group(0);
        command
    }

    /// Spawns a command built by [`Self::command`], with its output appended to `log`.
    pub fn spawn(command: &mut Command, log: &Path) -> anyhow::Result<Self> {
        let file = OpenOptions::new()
            .create(true)
            .append(true)
            .open(log)
            .with_context(|| format!("cannot write {}", log.display()))?;
        let process = command.stdin(Stdio::piped()).stdout(file.try_clone()?).stderr(file).spawn()?;
        Ok(Self { process, log: log.to_owned() })
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Polls until `is_ready` returns `true`. Fails with the tail of the log if the process exits or 3 minutes pass.
    /// RabbitMQ can take over a minute to start while other processes keep every core busy.
    pub async fn wait_until(&mut self, mut is_ready: impl AsyncFnMut() -> bool) -> anyhow::Result<()> {
        let deadline = Instant::now() + Duration::from_mins(3);
        while !is_ready().await {
            self.require_running()?;
            ensure!(
                Instant::now() < deadline,
                "the child process was not ready within 3 minutes. {}",
                self.read_log_tail()
            );
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        Ok(())
    }

    pub fn require_running(&mut self) -> anyhow::Result<()> {
        ensure!(self.process.try_wait()?.is_none(), "the child process has exited. {}", self.read_log_tail());
        Ok(())
    }

    fn read_log_tail(&self) -> String {
        let log = std::fs::read_to_string(&self.log).unwrap_or_default();
        let tail: Vec<&str> = log.lines().skip(log.lines().count().saturating_sub(8)).collect();
        format!("The last lines of {}:\n{}", self.log.display(), tail.join("\n"))
    }

    /// Sends the process its stop signal, and waits for it to exit.
    pub fn stop(&mut self) -> std::io::Result<ExitStatus> {
        // `wait` closes stdin first, which makes the watcher send the signal.
        self.process.wait()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}
