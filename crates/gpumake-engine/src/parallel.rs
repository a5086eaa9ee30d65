//! Spreads independent work over threads.

use std::sync::Mutex;
use std::thread::{Builder, scope};

/// Calls `work` for each item on up to `threads` threads, this one included, and returns the
/// results in the items' order. If the system refuses a thread, the others do its share.
pub fn map<T, R: Send>(
    items: impl Iterator<Item = T> + Send,
    threads: usize,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let threads = threads.min(items.size_hint().1.unwrap_or(usize::MAX));
    let items = Mutex::new(items.enumerate());
    let next = || items.lock().expect("no holder of this lock panics").next();
    let drain = || Vec::from_iter(std::iter::from_fn(next).map(|(at, item)| (at, work(item))));
    let mut results = scope(|scope| {
        let spawn = |_| Builder::new().spawn_scoped(scope, drain).ok();
        let helpers = Vec::from_iter((1..threads).map_while(spawn));
        let mut results = drain();
        for helper in helpers {
            results.extend(
                helper
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            );
        }
        results
    });
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    #[test]
    fn items_run_side_by_side_and_results_keep_their_order() {
        let all_running = Barrier::new(3);
        let squares = super::map(0..6, 3, |number| {
            all_running.wait();
            number * number
        });
        assert_eq!(squares, [0, 1, 4, 9, 16, 25]);
    }
}
