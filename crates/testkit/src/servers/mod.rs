//! Private PostgreSQL and RabbitMQ servers, run from the system's installed binaries.

mod child;
mod postgres;
mod rabbitmq;

use std::path::PathBuf;

use anyhow::Context;

pub use self::child::Child;
pub use self::postgres::Postgres;
pub use self::rabbitmq::RabbitMq;

/// Returns the first directory that contains `program`, searching `directories` and then PATH.
fn find_directory_of(program: &str, directories: impl IntoIterator<Item = PathBuf>) -> anyhow::Result<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut directories = directories.into_iter().chain(std::env::split_paths(&path));
    directories
        .find(|directory| directory.join(program).is_file())
        .with_context(|| format!("`{program}` is not installed; run `make install`"))
}

/// Returns the entries of `parent` that are named `prefix` plus a version number, newest first.
fn list_versions(parent: &str, prefix: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(parent).into_iter().flatten().flatten();
    let version = |entry: std::fs::DirEntry| {
        Some((entry.file_name().to_str()?.strip_prefix(prefix)?.parse::<u32>().ok()?, entry.path()))
    };
    let mut found: Vec<_> = entries.filter_map(version).collect();
    found.sort();
    found.into_iter().rev().map(|(_, path)| path).collect()
}

/// Reads a secret from `file`. If `file` is missing, first creates it with mode 0600 and the output of `make`.
pub fn load_or_create_secret(file: &std::path::Path, make: impl FnOnce() -> String) -> std::io::Result<String> {
    use std::io::Write;
    use std::os::unix::fs::OpenOptionsExt;
    if !file.exists() {
        std::fs::OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(file)?
            .write_all(make().as_bytes())?;
    }
    std::fs::read_to_string(file)
}
