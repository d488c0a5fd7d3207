//! Whether a process is ready, and what it is waiting for.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The dependencies that a process is waiting for. The process is ready when there are none.
#[derive(Clone, Debug, Default)]
pub struct ReadinessState(Arc<Mutex<Vec<String>>>);

/// A guard that keeps the process unready until the guard is dropped.
pub struct ReadinessBlock {
    readiness: ReadinessState,
    dependency: &'static str,
}

impl Drop for ReadinessBlock {
    fn drop(&mut self) {
        let mut pending_dependencies = self.readiness.lock_pending_dependencies();
        if let Some(index) = pending_dependencies.iter().position(|dependency| dependency == self.dependency) {
            pending_dependencies.remove(index);
        }
    }
}

impl ReadinessState {
    pub fn set_status(&self, dependency: &str, is_ready: bool) {
        let mut pending_dependencies = self.lock_pending_dependencies();
        pending_dependencies.retain(|other| other != dependency);
        pending_dependencies.extend((!is_ready).then(|| dependency.to_owned()));
    }

    /// Marks the process as waiting for `dependency` until the returned guard is dropped. If several tasks block on the
    /// same `dependency`, all of them must drop their guard.
    pub fn block_until_dropped(&self, dependency: &'static str) -> ReadinessBlock {
        self.lock_pending_dependencies().push(dependency.to_owned());
        ReadinessBlock { readiness: self.clone(), dependency }
    }

    pub fn list_pending(&self) -> BTreeSet<String> {
        self.lock_pending_dependencies().iter().cloned().collect()
    }

    pub fn is_ready(&self) -> bool {
        self.lock_pending_dependencies().is_empty()
    }

    fn lock_pending_dependencies(&self) -> MutexGuard<'_, Vec<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
