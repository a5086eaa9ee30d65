//! Runs futures for blocking callers, with a bound on every wait.

use std::io;
use std::time::Duration;

pub(crate) struct Runtime(Option<tokio::runtime::Runtime>);

impl Runtime {
    pub(crate) fn new() -> io::Result<Self> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        Ok(Self(Some(builder.worker_threads(1).enable_all().build()?)))
    }

    /// Lets this thread start tasks on it, until the guard is dropped.
    pub(crate) fn enter(&self) -> Option<tokio::runtime::EnterGuard<'_>> {
        self.0.as_ref().map(tokio::runtime::Runtime::enter)
    }

    /// Runs `future` for at most `limit`.
    pub(crate) fn block_on_for<T>(
        &self,
        limit: Duration,
        future: impl Future<Output = T>,
    ) -> Option<T> {
        let limited = async { tokio::time::timeout(limit, future).await };
        self.0.as_ref()?.block_on(limited).ok()
    }
}

/// Dropping it would wait for a name lookup that hangs.
impl Drop for Runtime {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
