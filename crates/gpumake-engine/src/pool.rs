//! Runs a [`Graph`] on a bounded number of threads.
//!
//! The caller is the first worker. Another is started only when a task can start, and ends when
//! none can. If the system refuses a thread, the workers that exist run the task later.
//!
//! A *paced* pool starts no task while another still waits for the budget. A build may start
//! hundreds of launchers, and each then has one waiting thread, however many steps it has.

use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard};
use std::thread::{self, Scope};
use std::time::Duration;

use crate::graph::{Flow, Graph, NodeId, Schedule, Started};

/// A running task's link to its pool.
#[derive(Clone, Copy, Default)]
pub(crate) struct Turn<'a> {
    /// The longest chain of work that waits for the task, in this graph and those around it.
    pub(crate) followed_by: Duration,
    on_waiting: Option<&'a (dyn Fn(bool) + Sync)>,
}

impl Turn<'_> {
    /// Tells the pool that the task has begun, or ceased, to wait for the budget.
    pub(crate) fn set_waiting(&self, is_waiting: bool) {
        self.on_waiting.inspect(|tell| tell(is_waiting));
    }
}

impl<T: Send> Graph<T> {
    /// Calls `work` for each task on up to `workers` threads, with the longest chain of work that
    /// waits for that task.
    pub fn run(self, workers: NonZeroUsize, work: impl Fn(T, Duration) -> Flow<T> + Sync) {
        let work = |task, turn: Turn<'_>| work(task, turn.followed_by);
        self.run_within(Turn::default(), workers, false, &work);
    }

    /// Runs the graph as a part of the task that has the turn `outer`.
    pub(crate) fn run_within(
        self,
        outer: Turn<'_>,
        workers: NonZeroUsize,
        is_paced: bool,
        work: Work<'_, T>,
    ) {
        let state = Mutex::new(State {
            schedule: Schedule::new(self),
            running: Vec::new(),
        });
        let pool = Pool {
            outer,
            workers,
            is_paced,
            work,
            state,
        };
        thread::scope(|scope| pool.serve(scope));
    }
}

type Work<'a, T> = &'a (dyn Fn(T, Turn<'_>) -> Flow<T> + Sync);

struct Pool<'a, T> {
    outer: Turn<'a>,
    workers: NonZeroUsize,
    is_paced: bool,
    work: Work<'a, T>,
    state: Mutex<State<T>>,
}

struct State<T> {
    schedule: Schedule<T>,
    running: Vec<Running>,
}

struct Running {
    id: NodeId,
    followed_by: Duration,
    /// A task counts as waiting from its start until its first program is admitted.
    is_waiting: bool,
}

impl<T> State<T> {
    fn has_waiter(&self) -> bool {
        self.running.iter().any(|task| task.is_waiting)
    }
}

impl<T: Send> Pool<'_, T> {
    fn serve<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        while let Some(started) = self.start_next() {
            self.add_worker(scope);
            let on_waiting = |is_waiting| {
                self.set_waiting(started.id, is_waiting);
                self.add_worker(scope);
            };
            let turn = Turn {
                followed_by: started.followed_by + self.outer.followed_by,
                on_waiting: Some(&on_waiting),
            };
            let flow = (self.work)(started.task, turn);
            let mut state = self.state();
            state.running.retain(|task| task.id != started.id);
            state.schedule.finish(started.id, flow);
        }
    }

    fn add_worker<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        if self.can_start(&self.state())
            && let Err(error) = thread::Builder::new().spawn_scoped(scope, || self.serve(scope))
        {
            log::info!("going on with fewer threads: {error}");
        }
    }

    fn can_start(&self, state: &State<T>) -> bool {
        state.schedule.has_ready_task()
            && state.running.len() < self.workers.get()
            && !(self.is_paced && state.has_waiter())
    }

    fn start_next(&self) -> Option<Started<T>> {
        let mut state = self.state();
        let mut started = (self.can_start(&state)).then(|| state.schedule.start_next())??;
        state.running.push(Running {
            id: started.id,
            followed_by: started.followed_by,
            is_waiting: true,
        });
        if self.is_paced {
            // Whatever follows a running task may have to queue behind this one, which therefore
            // claims the longest of those chains.
            let held_up = state.running.iter().map(|task| task.followed_by).max();
            let inherited = held_up.unwrap_or_default().saturating_sub(started.expected);
            started.followed_by = started.followed_by.max(inherited);
        }
        Some(started)
    }

    fn set_waiting(&self, id: NodeId, is_waiting: bool) {
        let mut state = self.state();
        for task in state.running.iter_mut().filter(|task| task.id == id) {
            task.is_waiting = is_waiting;
        }
        self.outer.set_waiting(state.has_waiter());
    }

    fn state(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().expect("no holder of this lock panics")
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    const THREE: NonZeroUsize = NonZeroUsize::new(3).unwrap();

    fn six_tasks() -> Graph<()> {
        Graph::from_iter([((), Duration::ZERO); 6])
    }

    /// Counts the threads that are between two points, and the most that ever were.
    #[derive(Default)]
    struct Gauge(AtomicUsize, AtomicUsize);

    impl Gauge {
        fn around(&self, wait: impl FnOnce()) {
            self.1.fetch_max(self.0.fetch_add(1, SeqCst) + 1, SeqCst);
            wait();
            self.0.fetch_sub(1, SeqCst);
        }
    }

    #[test]
    fn runs_exactly_as_many_tasks_at_once_as_it_has_workers() {
        let (running, all_three) = (Gauge::default(), Barrier::new(3));
        six_tasks().run(THREE, |(), _| {
            running.around(|| _ = all_three.wait());
            Flow::Continue
        });
        assert_eq!(running.1.into_inner(), 3);
    }

    #[test]
    fn a_paced_pool_has_one_waiter_and_still_fills_its_workers() {
        let (waiting, all_three) = (Gauge::default(), Barrier::new(3));
        six_tasks().run_within(Turn::default(), THREE, true, &|(), turn| {
            waiting.around(|| thread::sleep(Duration::from_millis(5)));
            turn.set_waiting(false);
            all_three.wait();
            Flow::Continue
        });
        assert_eq!(waiting.1.into_inner(), 1);
    }

    #[test]
    fn a_task_s_priority_includes_the_chain_after_the_outer_task() {
        let outer = Turn {
            followed_by: Duration::from_secs(7),
            ..Turn::default()
        };
        let mut graph = Graph::default();
        let first = graph.add(9, Duration::ZERO, []);
        graph.add(7, Duration::from_secs(2), [first]);
        graph.run_within(outer, THREE, true, &|seconds, turn| {
            assert_eq!(turn.followed_by.as_secs(), seconds);
            Flow::Continue
        });
    }
}
