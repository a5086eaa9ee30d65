//! Runs work that depends on other work, the critical path first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

/// A node's place in its [`Graph`]: nodes are numbered from zero as they are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub usize);

/// What a node's end means for the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// Those that wait for it may run.
    Continue,
    /// Those that wait for it never run; others still do.
    Prune,
    /// Nothing more starts.
    Stop,
}

#[derive(Debug)]
struct Node {
    expected: Duration,
    prerequisites: usize,
    dependents: Vec<NodeId>,
}

/// The order of some work. A node can only wait for earlier ones, so there is never a cycle.
#[derive(Debug, Default)]
pub struct Graph {
    nodes: Vec<Node>,
}

struct Schedule {
    ready: BinaryHeap<(Duration, Reverse<NodeId>)>,
    unmet: Vec<usize>,
    running: usize,
    stopped: bool,
}

impl Graph {
    /// Adds a node that should take about `expected`, and runs once all of `after` have.
    pub fn add(&mut self, expected: Duration, after: impl IntoIterator<Item = NodeId>) -> NodeId {
        let id = NodeId(self.nodes.len());
        let mut prerequisites = 0;
        for earlier in after {
            self.nodes[earlier.0].dependents.push(id);
            prerequisites += 1;
        }
        self.nodes.push(Node {
            expected,
            prerequisites,
            dependents: Vec::new(),
        });
        id
    }

    /// Calls `work` for each node on up to `workers` threads, with the longest chain of work that
    /// waits for that node.
    pub fn run(&self, workers: NonZeroUsize, work: impl Fn(NodeId, Duration) -> Flow + Sync) {
        let chains = self.chains();
        let entry = |id: NodeId| (chains[id.0], Reverse(id));
        let roots = (0..self.nodes.len()).filter(|&index| self.nodes[index].prerequisites == 0);
        let schedule = Mutex::new(Schedule {
            ready: roots.map(NodeId).map(entry).collect(),
            unmet: self.nodes.iter().map(|node| node.prerequisites).collect(),
            running: 0,
            stopped: false,
        });
        let changed = Condvar::new();
        let lock = || schedule.lock().expect("no holder of this lock panics");

        let take = || {
            let starved = |now: &mut Schedule| now.ready.is_empty() && now.running > 0;
            let mut schedule = changed.wait_while(lock(), starved).ok()?;
            let (_, Reverse(id)) = schedule.ready.pop()?;
            schedule.running += 1;
            Some(id)
        };
        let finish = |id: NodeId, flow: Flow| {
            let mut schedule = lock();
            schedule.running -= 1;
            schedule.stopped |= flow == Flow::Stop;
            if schedule.stopped {
                schedule.ready.clear();
            } else if flow == Flow::Continue {
                for &dependent in &self.nodes[id.0].dependents {
                    schedule.unmet[dependent.0] -= 1;
                    if schedule.unmet[dependent.0] == 0 {
                        schedule.ready.push(entry(dependent));
                    }
                }
            }
            changed.notify_all();
        };
        let worker = || {
            while let Some(id) = take() {
                let followed_by = chains[id.0] - self.nodes[id.0].expected;
                // A panic must not leave the other workers waiting for this node.
                let flow = catch_unwind(AssertUnwindSafe(|| work(id, followed_by)));
                finish(id, *flow.as_ref().unwrap_or(&Flow::Stop));
                flow.unwrap_or_else(|panic| resume_unwind(panic));
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..workers.get().min(self.nodes.len()) {
                scope.spawn(worker);
            }
            worker();
        });
    }

    /// For each node, the longest chain of work that begins with it.
    fn chains(&self) -> Vec<Duration> {
        let mut chains = vec![Duration::ZERO; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            let longest = node.dependents.iter().map(|next| chains[next.0]).max();
            chains[index] = node.expected + longest.unwrap_or_default();
        }
        chains
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The order in which one worker takes the nodes, when node 1 ends with `flow`.
    fn order(flow: Flow) -> Vec<usize> {
        let mut graph = Graph::default();
        graph.add(Duration::from_secs(5), []);
        let short_but_followed = graph.add(Duration::from_secs(1), []);
        graph.add(Duration::from_secs(9), [short_but_followed]);
        let order = Mutex::new(Vec::new());
        graph.run(NonZeroUsize::MIN, |id, followed_by| {
            order.lock().unwrap().push(id.0);
            assert_eq!(followed_by.as_secs(), [0, 9, 0][id.0]);
            if id.0 == 1 { flow } else { Flow::Continue }
        });
        order.into_inner().unwrap()
    }

    #[test]
    fn the_critical_path_goes_first() {
        assert_eq!(order(Flow::Continue), [1, 2, 0]);
    }

    #[test]
    fn a_failure_prunes_its_dependents_or_stops_everything() {
        assert_eq!(order(Flow::Prune), [1, 0]);
        assert_eq!(order(Flow::Stop), [1]);
    }
}
