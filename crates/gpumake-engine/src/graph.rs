//! Which tasks wait for which, and which one is next: the critical path goes first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use crate::priority::Priority;

/// Names a task in its [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(usize);

/// What a task's end means for the rest.
pub enum Flow<T> {
    /// The tasks that wait for it may run.
    Continue,
    /// It has found more to do, and the tasks that wait for it wait for that too.
    Expand(Graph<T>),
    /// The tasks that wait for it never run; others still do.
    Prune,
    /// Nothing more starts.
    Stop,
}

/// Tasks and their order. A task can only wait for earlier ones, so there is never a cycle.
pub struct Graph<T> {
    nodes: Vec<Node<T>>,
}

struct Node<T> {
    /// Taken when it starts.
    task: Option<T>,
    expected: Duration,
    is_urgent: bool,
    /// How many tasks it still waits for.
    unmet: usize,
    dependents: Vec<NodeId>,
    /// The longest chain of work that waits for it.
    followed_by: Duration,
}

impl<T> Default for Graph<T> {
    fn default() -> Self {
        Self { nodes: Vec::new() }
    }
}

/// Tasks that wait for nothing, each with its expected duration.
impl<T> FromIterator<(T, Duration)> for Graph<T> {
    fn from_iter<I: IntoIterator<Item = (T, Duration)>>(tasks: I) -> Self {
        let mut graph = Self::default();
        for (task, expected) in tasks {
            graph.add(task, expected, []);
        }
        graph
    }
}

impl<T> Graph<T> {
    /// Adds a task that should take about `expected`, and starts once all of `after` have ended.
    pub fn add(
        &mut self,
        task: T,
        expected: Duration,
        after: impl IntoIterator<Item = NodeId>,
    ) -> NodeId {
        let id = NodeId(self.nodes.len());
        let mut unmet = 0;
        for earlier in after {
            self.nodes[earlier.0].dependents.push(id);
            unmet += 1;
        }
        self.nodes.push(Node {
            task: Some(task),
            expected,
            is_urgent: false,
            unmet,
            dependents: Vec::new(),
            followed_by: Duration::ZERO,
        });
        id
    }

    /// Puts a quick task ahead of every chain.
    pub fn mark_urgent(&mut self, id: NodeId) {
        self.nodes[id.0].is_urgent = true;
    }
}

/// A task that has left the schedule in order to run.
pub(crate) struct Started<T> {
    pub(crate) id: NodeId,
    pub(crate) task: T,
    pub(crate) expected: Duration,
    pub(crate) followed_by: Duration,
}

/// A graph while it runs.
pub(crate) struct Schedule<T> {
    nodes: Vec<Node<T>>,
    ready: BinaryHeap<(Priority, Reverse<NodeId>)>,
    is_stopped: bool,
}

impl<T> Schedule<T> {
    pub(crate) fn new(graph: Graph<T>) -> Self {
        let mut schedule = Self {
            nodes: Vec::new(),
            ready: BinaryHeap::new(),
            is_stopped: false,
        };
        schedule.append(graph, &[]);
        schedule
    }

    pub(crate) fn has_ready_task(&self) -> bool {
        !self.is_stopped && !self.ready.is_empty()
    }

    pub(crate) fn start_next(&mut self) -> Option<Started<T>> {
        let (_, Reverse(id)) = self.ready.pop()?;
        let node = &mut self.nodes[id.0];
        Some(Started {
            id,
            task: node.task.take()?,
            expected: node.expected,
            followed_by: node.followed_by,
        })
    }

    pub(crate) fn finish(&mut self, id: NodeId, flow: Flow<T>) {
        let dependents = std::mem::take(&mut self.nodes[id.0].dependents);
        match flow {
            Flow::Continue => {}
            Flow::Expand(graph) => self.append(graph, &dependents),
            Flow::Prune => return,
            Flow::Stop => return self.is_stopped = true,
        }
        for dependent in dependents {
            self.nodes[dependent.0].unmet -= 1;
            self.queue_if_ready(dependent);
        }
    }

    /// Takes in the tasks of `graph`, for all of which `dependents` then wait.
    fn append(&mut self, graph: Graph<T>, dependents: &[NodeId]) {
        let first = self.nodes.len();
        for mut node in graph.nodes {
            node.dependents.iter_mut().for_each(|id| id.0 += first);
            node.dependents.extend(dependents);
            (dependents.iter()).for_each(|id| self.nodes[id.0].unmet += 1);
            self.nodes.push(node);
        }
        for index in (first..self.nodes.len()).rev() {
            let chains = self.nodes[index]
                .dependents
                .iter()
                .map(|id| self.chain(*id));
            self.nodes[index].followed_by = chains.max().unwrap_or_default();
            self.queue_if_ready(NodeId(index));
        }
    }

    fn queue_if_ready(&mut self, id: NodeId) {
        let (node, chain) = (&self.nodes[id.0], self.chain(id));
        if node.unmet == 0 {
            let is_urgent = node.is_urgent;
            self.ready
                .push((Priority { is_urgent, chain }, Reverse(id)));
        }
    }

    fn chain(&self, id: NodeId) -> Duration {
        self.nodes[id.0].expected + self.nodes[id.0].followed_by
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Name = &'static str;

    fn example() -> (Graph<Name>, NodeId) {
        let mut graph = Graph::default();
        let lone = graph.add("lone", Duration::from_secs(5), []);
        let short = graph.add("short", Duration::from_secs(1), []);
        graph.add("long", Duration::from_secs(9), [short]);
        (graph, lone)
    }

    /// Each task in its turn, with the seconds that follow it, when `short` ends with `flow`.
    fn order(graph: Graph<Name>, flow: Flow<Name>) -> String {
        let (mut schedule, mut flow, mut order) = (Schedule::new(graph), Some(flow), Vec::new());
        while schedule.has_ready_task() {
            let started = schedule.start_next().unwrap();
            order.push(format!(
                "{} {}",
                started.task,
                started.followed_by.as_secs()
            ));
            let flow = flow.take_if(|_| started.task == "short");
            schedule.finish(started.id, flow.unwrap_or(Flow::Continue));
        }
        order.join(", ")
    }

    #[test]
    fn the_critical_path_goes_first_but_for_urgent_tasks() {
        assert_eq!(
            order(example().0, Flow::Continue),
            "short 9, long 0, lone 0"
        );
        let (mut graph, lone) = example();
        graph.mark_urgent(lone);
        assert_eq!(order(graph, Flow::Continue), "lone 0, short 9, long 0");
    }

    #[test]
    fn a_failure_prunes_its_dependents_or_stops_everything() {
        assert_eq!(order(example().0, Flow::Prune), "short 9, lone 0");
        assert_eq!(order(example().0, Flow::Stop), "short 9");
    }

    #[test]
    fn added_tasks_come_before_the_dependents_of_the_task_that_added_them() {
        let mut added = Graph::default();
        let first = added.add("first", Duration::ZERO, []);
        added.add("second", Duration::from_secs(2), [first]);
        assert_eq!(
            order(example().0, Flow::Expand(added)),
            "short 9, first 11, second 9, long 0, lone 0"
        );
    }
}
