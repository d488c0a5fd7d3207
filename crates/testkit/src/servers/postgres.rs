//! A private PostgreSQL.

use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};
use nix::unistd::{Uid, User};

use super::{Child, find_directory_of, list_versions, load_or_create_secret};
use crate::allocate_port;

pub struct Postgres {
    pub url: String,
    pub directory: PathBuf,
    _server: Child,
}

impl Postgres {
    /// Starts a server on the data in `directory`, which is created if it is missing.
    pub async fn start(directory: &Path) -> anyhow::Result<Self> {
        Self::launch(directory, None).await
    }

    /// Copies this server to `directory`, and starts the copy as a streaming standby.
    pub async fn start_standby(&self, directory: &Path) -> anyhow::Result<Self> {
        Self::launch(directory, Some(self)).await
    }

    /// Returns the directory of `initdb`, `pg_dump` and PostgreSQL's other programs.
    pub fn find_program_directory() -> anyhow::Result<PathBuf> {
        let installs =
            [("/usr/lib/postgresql", ""), ("/opt/homebrew/opt", "postgresql@"), ("/usr/local/opt", "postgresql@")];
        let installs = installs.into_iter().flat_map(|(parent, prefix)| list_versions(parent, prefix));
        find_directory_of("initdb", installs.map(|install| install.join("bin")))
    }

    /// Runs each of `statements` in a transaction of its own, as the superuser.
    pub async fn execute(&self, statements: &[&str]) -> anyhow::Result<()> {
        let mut psql = tokio::process::Command::new(Self::find_program_directory()?.join("psql"));
        psql.args(["-X", "-v", "ON_ERROR_STOP=1", &self.url]).args(statements.iter().flat_map(|sql| ["-c", sql]));
        let output = psql.output().await?;
        ensure!(output.status.success(), "psql failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    }

    /// Disconnects a standby from its primary, so that it lacks every later commit.
    pub async fn stop_replication(&self) -> anyhow::Result<()> {
        let wait =
            "DO $$ BEGIN WHILE EXISTS (SELECT FROM pg_stat_wal_receiver) LOOP PERFORM pg_sleep(0.01); END LOOP; END $$";
        self.execute(&["ALTER SYSTEM SET primary_conninfo = ''", "SELECT pg_reload_conf()", wait]).await
    }

    /// Makes a primary read-only, and leaves its sessions open.
    pub async fn demote(&self) -> anyhow::Result<()> {
        self.execute(&["ALTER SYSTEM SET default_transaction_read_only = on", "SELECT pg_reload_conf()"]).await
    }

    pub async fn promote(&self) -> anyhow::Result<()> {
        self.execute(&["SELECT pg_promote()"]).await
    }

    async fn launch(directory: &Path, primary: Option<&Self>) -> anyhow::Result<Self> {
        let programs = Self::find_program_directory()?;
        // PostgreSQL refuses to run as root.
        let user = Uid::effective().is_root().then(find_unprivileged_user).transpose()?;
        let directory = create_data_directory(&std::path::absolute(directory)?, user.as_ref())?;
        let as_user = |mut command: Command| {
            if let Some(user) = &user {
                command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
            }
            command.current_dir(&directory).env("LC_ALL", "C");
            command
        };

        if let Some(primary) = primary {
            let mut backup = as_user(Command::new(programs.join("pg_basebackup")));
            backup.args(["-D", "data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync", "-d", &primary.url]);
            let output = tokio::process::Command::from(backup).output().await?;
            ensure!(output.status.success(), "pg_basebackup failed: {}", String::from_utf8_lossy(&output.stderr));
            std::fs::copy(primary.directory.join("password"), directory.join("password"))?;
        }

        // Every local user can connect over loopback, so the server still requires a password.
        let password = load_or_create_secret(&directory.join("password"), || hex::encode(rand::random::<[u8; 16]>()))?;
        chown(directory.join("password"), user.as_ref().map(|user| user.uid.as_raw()), None)?;
        if !directory.join("data/PG_VERSION").exists() {
            let mut initdb = as_user(Command::new(programs.join("initdb")));
            let created =
                initdb.args("-D data -U billhook --pwfile password -A md5 -E UTF8 --no-sync".split(' ')).output()?;
            ensure!(created.status.success(), "initdb failed: {}", String::from_utf8_lossy(&created.stderr));
        }

        let port = allocate_port().to_string();
        let mut command = as_user(Child::command(&programs.join("postgres"), "INT"));
        command.args(["-D", "data", "-p", &port, "-h", "127.0.0.1", "-k", "", "-N", "300"]);
        // The buffers use memory only once touched. With the default sizes, checkpoints would dominate a benchmark.
        command.args(["-c", "shared_buffers=1GB", "-c", "max_wal_size=8GB"]);
        let mut server = Child::spawn(&mut command, &directory.join("postgres.log"))?;
        let is_ready = async || {
            let probe = tokio::process::Command::new(programs.join("pg_isready"))
                .args(["-q", "-h", "127.0.0.1", "-p", &port])
                .status();
            probe.await.is_ok_and(|status| status.success())
        };
        server.wait_until(is_ready).await.context("cannot start PostgreSQL")?;
        Ok(Self {
            url: format!("postgres://billhook:{password}@127.0.0.1:{port}/postgres?sslmode=disable"),
            directory,
            _server: server,
        })
    }
}

fn find_unprivileged_user() -> anyhow::Result<User> {
    let mut users = ["postgres", "nobody"].into_iter().filter_map(|name| User::from_name(name).ok()?);
    users.next().context("PostgreSQL does not run as root, and there is no user `postgres` or `nobody`")
}

/// Creates `requested_path`, owned by `user` if given. If `user` cannot access that path, as under /root, the directory
/// is created in /var/tmp and `requested_path` is a symlink to it.
fn create_data_directory(requested_path: &Path, user: Option<&User>) -> anyhow::Result<PathBuf> {
    let parent = requested_path.parent().context("the directory has no parent")?;
    std::fs::create_dir_all(parent)?;
    let is_inaccessible = |directory: &Path| directory.metadata().is_ok_and(|metadata| metadata.mode() & 0o001 == 0);
    if !requested_path.exists() {
        // Remove a dangling symlink whose target was deleted.
        let _ = std::fs::remove_file(requested_path);
        if user.is_some() && parent.canonicalize()?.ancestors().any(is_inaccessible) {
            let fallback_directory =
                tempfile::Builder::new().prefix("billhook-postgres-").tempdir_in("/var/tmp")?.keep();
            std::os::unix::fs::symlink(fallback_directory, requested_path)?;
        } else {
            std::fs::create_dir(requested_path)?;
        }
    }
    chown(requested_path, user.map(|user| user.uid.as_raw()), user.map(|user| user.gid.as_raw()))?;
    Ok(requested_path.canonicalize()?)
}
