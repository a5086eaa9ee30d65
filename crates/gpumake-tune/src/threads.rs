//! Joins scoped threads.

use std::thread::ScopedJoinHandle;

/// A thread's result. Its panic becomes this thread's.
pub(crate) fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
