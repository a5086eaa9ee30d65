//! Hands runs to worker threads. No two runs share a GPU, and a run that needs none overtakes those
//! that wait for one.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard};

pub(super) struct Queue<'a> {
    state: Mutex<State<'a>>,
    gpu_freed: Condvar,
}

struct State<'a> {
    /// Each waiting run's index, and whether it waits for a GPU.
    waiting: VecDeque<(usize, bool)>,
    free_gpus: Vec<&'a str>,
}

/// One run that a worker has taken. Dropping it frees the GPU.
pub(super) struct Ticket<'q, 'a> {
    queue: &'q Queue<'a>,
    pub(super) index: usize,
    /// `None` for a run that needs a GPU means that the machine has none.
    pub(super) gpu: Option<&'a str>,
}

impl<'a> Queue<'a> {
    pub(super) fn new(needs_gpu: impl Iterator<Item = bool>, gpus: &'a [String]) -> Self {
        let state = State {
            waiting: needs_gpu
                .map(|needs| needs && !gpus.is_empty())
                .enumerate()
                .collect(),
            free_gpus: gpus.iter().rev().map(String::as_str).collect(),
        };
        Self {
            state: Mutex::new(state),
            gpu_freed: Condvar::new(),
        }
    }

    /// The first run that can start. It waits only if every run that is left needs a GPU.
    pub(super) fn take(&self) -> Option<Ticket<'_, 'a>> {
        let is_starved =
            |state: &mut State<'_>| !state.waiting.is_empty() && state.first_ready().is_none();
        let mut state = self.gpu_freed.wait_while(self.lock(), is_starved).ok()?;
        let position = state.first_ready()?;
        let (index, needs_gpu) = state.waiting.remove(position)?;
        let gpu = state.free_gpus.pop_if(|_| needs_gpu);
        Some(Ticket {
            queue: self,
            index,
            gpu,
        })
    }

    fn lock(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().expect("no holder of this lock panics")
    }
}

impl State<'_> {
    fn first_ready(&self) -> Option<usize> {
        self.waiting
            .iter()
            .position(|&(_, needs_gpu)| !needs_gpu || !self.free_gpus.is_empty())
    }
}

impl Drop for Ticket<'_, '_> {
    fn drop(&mut self) {
        self.queue.lock().free_gpus.extend(self.gpu);
        self.queue.gpu_freed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_gpu_serves_one_run_and_other_runs_overtake() {
        let gpus = ["0", "1"].map(String::from);
        let queue = Queue::new([true, true, true, false].into_iter(), &gpus);
        let [first, second, third] = [(); 3].map(|()| queue.take().unwrap());
        let seen = |ticket: &Ticket<'_, '_>| (ticket.index, ticket.gpu.map(str::to_owned));
        assert_eq!(seen(&first), (0, Some("0".into())));
        assert_eq!(seen(&second), (1, Some("1".into())));
        assert_eq!(seen(&third), (3, None));
        drop(second);
        assert_eq!(seen(&queue.take().unwrap()), (2, Some("1".into())));
        assert!(queue.take().is_none());
    }
}
